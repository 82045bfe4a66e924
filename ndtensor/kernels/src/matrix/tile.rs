//! The inner kernel of wide products: a tile of outputs that stays in registers.
//!
//! At each step it loads one row of a panel of the right operand, and multiplies it by one
//! broadcast element from each of the tile's rows of the left operand.

#![allow(unsafe_code)]

use std::ops::Range;

use super::{RowTable, Sums};
use crate::epilogue::Target;
use crate::simd::{Integers, LINE, Vector, dispatch, prefetch_far};
use crate::{Cpu, Level};

pub(crate) const TILE_ROWS: usize = 6;
/// A tile of up to this many steps may end before outputs that it asks for have arrived.
const SHORT_DEPTH: usize = 128;

/// Some rows of the right operand, at most one tile wide.
#[derive(Clone, Copy)]
pub(crate) struct Panel {
    /// Each row must be readable up to a whole number of vectors.
    pub start: *const f32,
    pub stride: usize,
    pub columns: usize,
    pub upcoming: Upcoming,
}

/// Floats that will be read soon, and are fetched meanwhile. They need not exist.
#[derive(Clone, Copy)]
pub(crate) struct Upcoming {
    pub start: *const f32,
    pub len: usize,
}

impl Upcoming {
    pub const NONE: Self = Self { start: std::ptr::null(), len: 0 };

    /// Has the addresses of all the pages translated side by side. Met one by one, each page
    /// holds the tile up for as long as two reads from memory take.
    #[inline]
    pub fn translate(&self) {
        const PAGE: usize = 1024;
        for page in 1..=self.len / PAGE {
            prefetch_far(self.start.wrapping_add(page * PAGE));
        }
    }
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
    let mut tile = Tile::new(left, depth, panel, target);
    // Two middling tiles are faster than a full one and a sliver.
    let (full, rest) = match (left.rows / TILE_ROWS, left.rows % TILE_ROWS) {
        (full @ 1.., rest @ 1..=3) => {
            (full - 1, [(TILE_ROWS + rest).div_ceil(2), (TILE_ROWS + rest) / 2])
        }
        (full, rest) => (full, [rest, 0]),
    };
    // SAFETY: the tiles cover the rows that the caller vouches for.
    unsafe {
        tile.run::<false>(cpu, [(TILE_ROWS, full), (rest[0], 1), (rest[1], 1)]);
        if target.activation.needs_pass() {
            target.activate(cpu, left.rows, panel.columns);
        }
    }
}

/// Like [`multiply_panel`] over whole rows of [words of integers](Integers::add_dot_products),
/// into rows of `i32` that are as far apart as the panel's.
///
/// # Safety
/// The table's pieces and the panel must be readable, and with AVX-512 there must be VNNI.
pub(crate) unsafe fn multiply_words(cpu: &Cpu, left: &RowTable, panel: &Panel, sums: &mut [f32]) {
    let target = Target::plain(sums[..left.rows * panel.stride].as_mut_ptr(), panel.stride);
    let mut tile =
        Tile::new(left, 0..left.pointers.len() / left.rows * left.piece_len, panel, &target);
    let rows = word_rows(cpu.level());
    let (full, rest) = (left.rows / rows, left.rows % rows);
    // SAFETY: the sums have these rows, and the caller vouches for the rest.
    unsafe { tile.run::<true>(cpu, [(rows, full), (2, rest / 2), (1, rest % 2)]) }
}

/// AVX2 multiplies bytes in two steps, which leaves fewer registers for sums.
const fn word_rows(level: Level) -> usize {
    if matches!(level, Level::Avx2) { 4 } else { TILE_ROWS }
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
    /// By how many rows the fetching of outputs runs ahead.
    ahead: usize,
    target: Target<'a>,
}

impl<'a> Tile<'a> {
    #[inline(always)]
    fn new(left: &'a RowTable, depth: Range<usize>, panel: &'a Panel, target: &Target<'a>) -> Self {
        let (piece, skip) = match depth.start {
            0 => (0, 0),
            start => (start / left.piece_len, start % left.piece_len),
        };
        // Each step of each tile fetches its share, at most two cache lines.
        let (upcoming, fetch_step) = match panel.upcoming.len {
            0 => (panel.start, 0),
            len => {
                let steps = left.rows.div_ceil(TILE_ROWS) * depth.len().max(1);
                (
                    panel.upcoming.start,
                    len.div_ceil(steps).min(if panel.stride > 2 * LINE { 2 * LINE } else { LINE }),
                )
            }
        };
        let pointers = left.pointers[piece * left.rows..].as_ptr();
        Self {
            pointers,
            left,
            skip,
            depth: depth.len(),
            panel,
            upcoming,
            fetch_step,
            ahead: if depth.len() <= SHORT_DEPTH { 2 * TILE_ROWS } else { 0 },
            target: *target,
        }
    }

    #[inline(always)]
    fn advance(&mut self, rows: usize) {
        self.pointers = self.pointers.wrapping_add(rows);
        self.upcoming = self.upcoming.wrapping_add(self.fetch_step * self.depth);
        self.target = self.target.at(rows, 0);
    }

    /// Computes runs of tiles, each given by its tiles' rows and their number.
    #[inline(always)]
    unsafe fn run<const WORDS: bool>(&mut self, cpu: &Cpu, runs: [(usize, usize); 3]) {
        // SAFETY: passed on to the caller.
        dispatch!(cpu, V => unsafe {
            for (rows, count) in runs {
                match self.panel.columns.div_ceil(V::LANES) {
                    _ if rows == 0 || count == 0 => {}
                    1 => self.run_with_width::<V, WORDS, 1>(rows, count),
                    2 => self.run_with_width::<V, WORDS, 2>(rows, count),
                    _ if const { V::LEVEL.tile_vectors() == 2 } => unreachable!("the panel is too wide"),
                    3 => self.run_with_width::<V, WORDS, 3>(rows, count),
                    _ => self.run_with_width::<V, WORDS, 4>(rows, count),
                }
            }
        })
    }

    #[inline(always)]
    unsafe fn run_with_width<V: Integers, const WORDS: bool, const WIDTH: usize>(
        &mut self,
        rows: usize,
        count: usize,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            match rows {
                1 => self.compute::<V, WORDS, 1, WIDTH>(count),
                2 => self.compute::<V, WORDS, 2, WIDTH>(count),
                3 if !WORDS => self.compute::<V, false, 3, WIDTH>(count),
                4 if !WORDS => self.compute::<V, false, 4, WIDTH>(count),
                _ if const { WORDS && word_rows(V::LEVEL) == 4 } => {
                    self.compute::<V, WORDS, 4, WIDTH>(count)
                }
                5 if !WORDS => self.compute::<V, false, 5, WIDTH>(count),
                _ => self.compute::<V, WORDS, TILE_ROWS, WIDTH>(count),
            }
        }
    }

    #[inline(always)]
    unsafe fn compute<V: Integers, const WORDS: bool, const ROWS: usize, const WIDTH: usize>(
        &mut self,
        count: usize,
    ) {
        V::enter(
            #[inline(always)]
            || {
                for _ in 0..count {
                    let target = if WORDS {
                        &Target::plain(self.target.output, self.target.stride)
                    } else {
                        &self.target
                    };
                    if ROWS > 1 {
                        target.at(self.ahead, 0).prefetch(ROWS, WIDTH * V::LANES);
                    }
                    // The steps of a narrow tile have no load to spare.
                    if ROWS > 1 && WIDTH == 1 && self.fetch_step < LINE {
                        for line in 0..(self.fetch_step * self.depth).div_ceil(LINE) {
                            prefetch_far(self.upcoming.wrapping_add(line * LINE));
                        }
                    }
                    let mut sums = [[V::zero(); WIDTH]; ROWS];
                    // SAFETY: passed on to the caller.
                    unsafe {
                        self.add_products::<V, WORDS, ROWS, WIDTH>(&mut sums);
                        Sums::finish_all(sums, target, self.panel.columns);
                    }
                    self.advance(ROWS);
                }
            },
        )
    }

    #[inline(always)]
    unsafe fn add_products<
        V: Integers,
        const WORDS: bool,
        const ROWS: usize,
        const WIDTH: usize,
    >(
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
                    if ROWS > 1 && WIDTH * V::LANES > 2 * LINE {
                        prefetch_far(upcoming.wrapping_add(LINE));
                    }
                    for r in 0..ROWS {
                        let factor = V::splat(*rows[r].add(step));
                        for v in 0..WIDTH {
                            sums[r][v] = if WORDS {
                                sums[r][v].add_dot_products(factor, weights[v])
                            } else {
                                factor.mul_add(weights[v], sums[r][v])
                            };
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
