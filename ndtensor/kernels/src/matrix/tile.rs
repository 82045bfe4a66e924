//! The inner kernel of wide products: a tile of outputs that stays in registers.
//!
//! At each step it loads one row of a panel of the right operand, and multiplies it by one
//! broadcast element from each of the tile's rows of the left operand.

use std::ops::Range;

use super::{RowTable, Sums};
use crate::Cpu;
use crate::epilogue::Target;
use crate::simd::{Vector, dispatch, prefetch_far};

pub(crate) const TILE_ROWS: usize = 6;

/// Some rows of the right operand, at most one tile wide.
#[derive(Clone, Copy)]
pub(crate) struct Panel {
    /// Each row must be readable up to a whole number of vectors.
    pub start: *const f32,
    pub stride: usize,
    pub columns: usize,
    /// What the next call will read, which is fetched meanwhile; null if nothing needs fetching.
    pub upcoming: *const f32,
}

/// Multiplies the elements `depth` of each row of `left` by as many rows of `panel`.
///
/// # Safety
/// The table's pieces and the panel must be readable, and `left.rows` rows of `panel.columns`
/// outputs must be the caller's to write.
pub(crate) unsafe fn multiply_panel(
    cpu: &Cpu,
    left: &RowTable,
    depth: Range<usize>,
    panel: &Panel,
    target: &Target,
) {
    let (piece, skip) = match depth.start {
        0 => (0, 0),
        start => (start / left.piece_len, start % left.piece_len),
    };
    // Each tile fetches its share of the upcoming weights, at most a cache line a step.
    let (upcoming, fetch_step) = if panel.upcoming.is_null() {
        (panel.start, 0)
    } else {
        (panel.upcoming, panel.stride.div_ceil(left.rows.div_ceil(TILE_ROWS)).min(16))
    };
    let mut tile = Tile {
        pointers: left.pointers[piece * left.rows..].as_ptr(),
        left,
        skip,
        depth: depth.len(),
        panel,
        upcoming,
        fetch_step,
        target: *target,
    };
    let mut remaining = left.rows;
    while remaining > 0 {
        // Two middling tiles are faster than a full one and a sliver.
        let rows = match remaining {
            ..=TILE_ROWS => remaining,
            _ => TILE_ROWS.min(remaining.div_ceil(2)),
        };
        // SAFETY: the tile's rows are among those that the caller vouches for.
        unsafe {
            dispatch!(cpu, V => tile.run::<V>(rows));
            if target.activation.needs_pass() {
                tile.target.activate(cpu, rows, panel.columns);
            }
        }
        remaining -= rows;
        tile.pointers = tile.pointers.wrapping_add(rows);
        tile.upcoming = tile.upcoming.wrapping_add(fetch_step * tile.depth);
        tile.target = tile.target.at(rows, 0);
    }
}

struct Tile<'a> {
    /// The table's entry for the first piece of the first row.
    pointers: *const *const f32,
    left: &'a RowTable<'a>,
    /// Elements of the first piece that an earlier pass has used.
    skip: usize,
    depth: usize,
    panel: &'a Panel,
    upcoming: *const f32,
    fetch_step: usize,
    target: Target,
}

impl Tile<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(&self, rows: usize) {
        // SAFETY: passed on to the caller.
        unsafe {
            match self.panel.columns.div_ceil(V::LANES) {
                1 => self.run_with_width::<V, 1>(rows),
                3 if const { V::LEVEL.tile_vectors() > 2 } => self.run_with_width::<V, 3>(rows),
                4 if const { V::LEVEL.tile_vectors() > 2 } => self.run_with_width::<V, 4>(rows),
                _ => self.run_with_width::<V, 2>(rows),
            }
        }
    }

    #[inline(always)]
    unsafe fn run_with_width<V: Vector, const WIDTH: usize>(&self, rows: usize) {
        // SAFETY: passed on to the caller.
        unsafe {
            match rows {
                1 => self.compute::<V, 1, WIDTH>(),
                2 => self.compute::<V, 2, WIDTH>(),
                3 => self.compute::<V, 3, WIDTH>(),
                4 => self.compute::<V, 4, WIDTH>(),
                5 => self.compute::<V, 5, WIDTH>(),
                _ => self.compute::<V, TILE_ROWS, WIDTH>(),
            }
        }
    }

    #[inline(always)]
    unsafe fn compute<V: Vector, const ROWS: usize, const WIDTH: usize>(&self) {
        V::enter(
            #[inline(always)]
            // SAFETY: passed on to the caller.
            || unsafe {
                let mut sums = Sums::<V, ROWS, WIDTH>::start(&self.target, self.panel.columns);
                self.add_products(&mut sums.vectors);
                sums.finish(&self.target);
            },
        )
    }

    #[inline(always)]
    unsafe fn add_products<V: Vector, const ROWS: usize, const WIDTH: usize>(
        &self,
        sums: &mut [[V; WIDTH]; ROWS],
    ) {
        let (mut pointers, mut skip, mut remaining) = (self.pointers, self.skip, self.depth);
        let (mut right, mut upcoming) = (self.panel.start, self.upcoming);
        while remaining > 0 {
            let steps = remaining.min(self.left.piece_len - skip);
            let first = self.left.shift + skip;
            // SAFETY: the steps stay inside one piece of each row, and inside the panel.
            unsafe {
                let rows = pointers.cast::<[*const f32; ROWS]>().read();
                for step in first..first + steps {
                    let mut weights = [V::zero(); WIDTH];
                    for v in 0..WIDTH {
                        weights[v] = V::load(right.add(v * V::LANES));
                    }
                    if ROWS > 1 && WIDTH > 1 {
                        prefetch_far(upcoming);
                    }
                    for r in 0..ROWS {
                        let factor = V::splat(*rows[r].add(step));
                        for v in 0..WIDTH {
                            sums[r][v] = factor.mul_add(weights[v], sums[r][v]);
                        }
                    }
                    right = right.wrapping_add(self.panel.stride);
                    upcoming = upcoming.wrapping_add(self.fetch_step);
                }
            }
            (pointers, skip) = (pointers.wrapping_add(self.left.rows), 0);
            remaining -= steps;
        }
    }
}
