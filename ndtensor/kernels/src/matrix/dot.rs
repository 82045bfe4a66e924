//! The inner kernel of narrow products: dot products, with vectors along the shared axis.

#![allow(unsafe_code)]

use super::RowTable;
use crate::epilogue::Target;
use crate::simd::{MAX_LANES, Vector, dispatch, sum_each};
use crate::{Cpu, Level};

/// Whether dot products beat tiles for rows made of pieces of `piece_len` elements.
#[inline]
pub(crate) fn prefers_dots(level: Level, depth: usize, piece_len: usize, columns: usize) -> bool {
    const HORIZONTAL_SUM_COST: usize = 5;
    let lanes = level.lanes();
    if columns >= lanes || depth == 0 {
        return false;
    }
    let vectors = depth / piece_len * piece_len.div_ceil(lanes);
    columns * (vectors + vectors / 4 + HORIZONTAL_SUM_COST) < depth
}

/// The right operand, with each column contiguous.
#[derive(Clone, Copy)]
pub(crate) struct Columns {
    pub start: *const f32,
    pub stride: usize,
    pub count: usize,
}

/// Multiplies each row of `left` by each column, and applies the whole epilogue.
///
/// # Safety
/// The table's pieces and columns of the same depth must be readable, and `left.rows` rows of
/// `right.count` outputs must be the caller's to write.
pub(crate) unsafe fn multiply_columns(
    cpu: &Cpu,
    left: &RowTable,
    right: &Columns,
    target: &Target,
) {
    // SAFETY: passed on to the caller.
    unsafe {
        dispatch!(cpu, V => match (left.rows, right.count) {
            (1, _) => cover::<V, 1, 4>(left, right, target),
            (_, 1) => cover::<V, 8, 1>(left, right, target),
            (4.., 3..) if const { V::LEVEL.tile_vectors() > 2 } => {
                cover::<V, 4, 4>(left, right, target);
            }
            _ => cover::<V, 4, 2>(left, right, target),
        });
        target.activate(cpu, left.rows, right.count);
    }
}

/// A tile that overhangs the edge repeats the last row or column, and drops those results.
#[inline(always)]
unsafe fn cover<V: Vector, const ROWS: usize, const COLUMNS: usize>(
    left: &RowTable,
    right: &Columns,
    target: &Target,
) {
    let (left, target) = (*left, *target);
    for column in (0..right.count).step_by(COLUMNS) {
        let (mut columns, mut biases) = ([right.start; COLUMNS], [0.0; COLUMNS]);
        for c in 0..COLUMNS {
            let column = (column + c).min(right.count - 1);
            columns[c] = right.start.wrapping_add(column * right.stride);
            // SAFETY: the bias has a value for each column.
            biases[c] = *unsafe { target.at(0, column).bias.as_ref() }.unwrap_or(&0.0);
        }
        let count = COLUMNS.min(right.count - column);
        for row in (0..left.rows).step_by(ROWS) {
            // SAFETY: only rows and columns that exist are read or written.
            unsafe {
                let totals = totals(dot_tile::<V, ROWS, COLUMNS>(&left, row, columns));
                store(totals, biases, [left.rows - row, count], &target.at(row, column));
            }
        }
    }
}

#[inline(always)]
unsafe fn dot_tile<V: Vector, const ROWS: usize, const COLUMNS: usize>(
    left: &RowTable,
    row: usize,
    mut columns: [*const f32; COLUMNS],
) -> [[V; COLUMNS]; ROWS] {
    let mut sums = [[V::zero(); COLUMNS]; ROWS];
    let (vectors, rest) = (left.piece_len / V::LANES, left.piece_len % V::LANES);
    let mut piece = row;
    while piece < left.pointers.len() {
        // SAFETY: the table has an entry for each row of the piece, and the loads cover that piece
        // of each row, and as much of each column.
        unsafe {
            let entries = left.pointers.as_ptr().add(piece);
            let mut rows = [std::ptr::null(); ROWS];
            if row + ROWS <= left.rows {
                rows = entries.cast::<[*const f32; ROWS]>().read();
            } else {
                for r in 0..ROWS {
                    rows[r] = *entries.add(r.min(left.rows - 1 - row));
                }
            }
            let shifted = columns.map(|column| column.wrapping_sub(left.shift));
            for vector in 0..vectors {
                add_products(&mut sums, rows, shifted, left.shift + vector * V::LANES, None);
            }
            if rest > 0 {
                add_products(&mut sums, rows, shifted, left.shift + vectors * V::LANES, Some(rest));
            }
        }
        for c in 0..COLUMNS {
            columns[c] = columns[c].wrapping_add(left.piece_len);
        }
        piece += left.rows;
    }
    sums
}

/// Adds up the lanes of each vector.
#[inline(always)]
fn totals<V: Vector, const ROWS: usize, const COLUMNS: usize>(
    sums: [[V; COLUMNS]; ROWS],
) -> [[f32; COLUMNS]; ROWS] {
    let mut totals = [[0.0; COLUMNS]; ROWS];
    let count = V::LANES.min(ROWS * COLUMNS);
    for group in 0..ROWS * COLUMNS / count {
        let mut vectors = [V::zero(); MAX_LANES];
        for i in 0..count {
            vectors[i] = sums.as_flattened()[group * count + i];
        }
        // Read through memory, which is cheaper than taking lanes out of a register.
        let lanes = sum_each(vectors, count).to_array();
        let lanes = std::hint::black_box(&lanes);
        for i in 0..count {
            totals.as_flattened_mut()[group * count + i] = lanes[i * V::LANES / count];
        }
    }
    totals
}

#[inline(always)]
unsafe fn add_products<V: Vector, const ROWS: usize, const COLUMNS: usize>(
    sums: &mut [[V; COLUMNS]; ROWS],
    rows: [*const f32; ROWS],
    columns: [*const f32; COLUMNS],
    at: usize,
    lanes: Option<usize>,
) {
    // SAFETY: passed on to the caller.
    unsafe {
        let mut weights = [V::zero(); COLUMNS];
        for c in 0..COLUMNS {
            weights[c] = V::load_some(columns[c].wrapping_add(at), lanes);
        }
        for r in 0..ROWS {
            let factors = V::load_some(rows[r].add(at), lanes);
            for c in 0..COLUMNS {
                sums[r][c] = factors.mul_add(weights[c], sums[r][c]);
            }
        }
    }
}

/// Stores the totals that lie within a number of rows and columns.
#[inline(always)]
unsafe fn store<const ROWS: usize, const COLUMNS: usize>(
    totals: [[f32; COLUMNS]; ROWS],
    biases: [f32; COLUMNS],
    [rows, columns]: [usize; 2],
    target: &Target,
) {
    let is_plain = !target.accumulate && target.residual.is_null();
    if is_plain && rows >= ROWS {
        for c in 0..COLUMNS {
            for r in 0..if c < columns { ROWS } else { 0 } {
                // SAFETY: the caller vouches for these outputs.
                unsafe { *target.output.add(r * target.stride + c) = totals[r][c] + biases[c] };
            }
        }
        return;
    }
    for r in 0..ROWS.min(rows) {
        for c in 0..columns {
            let (mut sum, target) = (totals[r][c] + biases[c], target.at(r, c));
            // SAFETY: the caller vouches for this output, and so for its residual.
            unsafe {
                if target.accumulate {
                    sum += *target.output;
                }
                *target.output = target.residual.as_ref().map_or(sum, |residual| sum + residual);
            }
        }
    }
}
