//! The inner kernel of narrow products: dot products, with vectors along the shared axis.

use super::RowTable;
use crate::epilogue::Target;
use crate::simd::{Vector, dispatch};
use crate::{Cpu, Level};

/// Whether dot products beat tiles for rows made of pieces of `piece_len` elements.
#[inline]
pub(crate) fn prefers_dots(level: Level, depth: usize, piece_len: usize, columns: usize) -> bool {
    const HORIZONTAL_SUM_COST: usize = 6;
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
            (_, 1) => cover::<V, 4, 1>(left, right, target),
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
    for column in (0..right.count).step_by(COLUMNS) {
        let mut columns = [right.start; COLUMNS];
        for c in 0..COLUMNS {
            columns[c] = right.start.wrapping_add((column + c).min(right.count - 1) * right.stride);
        }
        for row in (0..left.rows).step_by(ROWS) {
            // SAFETY: only rows and columns that exist are read or written.
            unsafe {
                let sums = dot_tile::<V, ROWS, COLUMNS>(left, row, columns);
                for r in 0..ROWS.min(left.rows - row) {
                    for c in 0..COLUMNS.min(right.count - column) {
                        store(sums[r][c], &target.at(row + r, column + c));
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn dot_tile<V: Vector, const ROWS: usize, const COLUMNS: usize>(
    left: &RowTable,
    row: usize,
    mut columns: [*const f32; COLUMNS],
) -> [[f32; COLUMNS]; ROWS] {
    let mut sums = [[V::zero(); COLUMNS]; ROWS];
    let (vectors, rest) = (left.piece_len / V::LANES, left.piece_len % V::LANES);
    let mut piece = 0;
    while piece < left.pointers.len() {
        let mut rows = [std::ptr::null(); ROWS];
        for r in 0..ROWS {
            rows[r] = left.pointers[piece + (row + r).min(left.rows - 1)].wrapping_add(left.shift);
        }
        // SAFETY: the loads cover one piece of each row, and as much of each column.
        unsafe {
            for vector in 0..vectors {
                add_products(&mut sums, rows, columns, vector * V::LANES, None);
            }
            if rest > 0 {
                add_products(&mut sums, rows, columns, vectors * V::LANES, Some(rest));
            }
        }
        for c in 0..COLUMNS {
            columns[c] = columns[c].wrapping_add(left.piece_len);
        }
        piece += left.rows;
    }
    let mut totals = [[0.0; COLUMNS]; ROWS];
    for r in 0..ROWS {
        for c in 0..COLUMNS {
            totals[r][c] = sums[r][c].sum();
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
            weights[c] = V::load_some(columns[c].add(at), lanes);
        }
        for r in 0..ROWS {
            let factors = V::load_some(rows[r].add(at), lanes);
            for c in 0..COLUMNS {
                sums[r][c] = factors.mul_add(weights[c], sums[r][c]);
            }
        }
    }
}

#[inline(always)]
unsafe fn store(mut sum: f32, target: &Target) {
    // SAFETY: the caller vouches for this one output, and so for its bias and residual.
    unsafe {
        if target.accumulate {
            sum += *target.output;
        }
        sum += target.bias.as_ref().unwrap_or(&0.0);
        *target.output = sum + target.residual.as_ref().unwrap_or(&0.0);
    }
}
