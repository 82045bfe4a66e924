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

/// What a lane of a tile's operands holds: a float, [the level's word](Integers::add_dot_products),
/// or [two `i16`](Integers::add_half_products).
const FLOATS: u8 = 0;
const WORDS: u8 = 1;
const HALVES: u8 = 2;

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
    // Middling tiles are faster than full ones and a sliver, whose few sums wait for each other.
    let (full, rest) = match (left.rows / TILE_ROWS, left.rows % TILE_ROWS) {
        (full @ 2.., 1) => (full - 2, [(5, 1), (4, 2)]),
        (full @ 1.., rest @ 1..=3) => {
            (full - 1, [((TILE_ROWS + rest).div_ceil(2), 1), ((TILE_ROWS + rest) / 2, 1)])
        }
        (full, rest) => (full, [(rest, 1), (0, 0)]),
    };
    // SAFETY: the tiles cover the rows that the caller vouches for.
    unsafe {
        tile.run::<FLOATS>(cpu, [(TILE_ROWS, full), rest[0], rest[1]]);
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
pub(crate) unsafe fn multiply_words(
    cpu: &Cpu,
    left: &RowTable,
    panel: &Panel,
    are_halves: bool,
    sums: &mut [f32],
) {
    let target = Target::plain(sums[..left.rows * panel.stride].as_mut_ptr(), panel.stride);
    let mut tile =
        Tile::new(left, 0..left.pointers.len() / left.rows * left.piece_len, panel, &target);
    // At the other levels that have halves, those are the words.
    let are_halves = are_halves && cpu.level() == Level::Avx2;
    let rows = if are_halves { TILE_ROWS } else { word_rows(cpu.level()) };
    let (full, rest) = (left.rows / rows, left.rows % rows);
    let runs = [(rows, full), (2, rest / 2), (1, rest % 2)];
    // SAFETY: the sums have these rows, and the caller vouches for the rest.
    unsafe { if are_halves { tile.run::<HALVES>(cpu, runs) } else { tile.run::<WORDS>(cpu, runs) } }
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
    fn advance(&mut self, tile_rows: usize, tiles: usize) {
        let rows = tile_rows * tiles;
        self.pointers = self.pointers.wrapping_add(rows);
        self.upcoming = self.upcoming.wrapping_add(tiles * self.fetch_step * self.depth);
        self.target = self.target.at(rows, 0);
    }

    /// Computes runs of tiles, each given by its tiles' rows and their number.
    #[inline(always)]
    unsafe fn run<const LANE: u8>(&mut self, cpu: &Cpu, runs: [(usize, usize); 3]) {
        // SAFETY: passed on to the caller.
        dispatch!(cpu, V => unsafe {
            for (rows, count) in runs {
                match self.panel.columns.div_ceil(V::LANES) {
                    _ if const { LANE == HALVES && !matches!(V::LEVEL, Level::Avx2) } => {}
                    _ if rows == 0 || count == 0 => {}
                    1 => self.run_with_width::<V, LANE, 1>(rows, count),
                    2 => self.run_with_width::<V, LANE, 2>(rows, count),
                    _ if const { V::LEVEL.tile_vectors() == 2 } => unreachable!("the panel is too wide"),
                    3 => self.run_with_width::<V, LANE, 3>(rows, count),
                    _ => self.run_with_width::<V, LANE, 4>(rows, count),
                }
            }
        })
    }

    #[inline(always)]
    unsafe fn run_with_width<V: Integers, const LANE: u8, const WIDTH: usize>(
        &mut self,
        rows: usize,
        count: usize,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            match rows {
                1 => self.compute::<V, LANE, 1, WIDTH>(count),
                2 => self.compute::<V, LANE, 2, WIDTH>(count),
                3 if LANE == FLOATS => self.compute::<V, FLOATS, 3, WIDTH>(count),
                4 if LANE == FLOATS => self.compute::<V, FLOATS, 4, WIDTH>(count),
                _ if const { LANE == WORDS && word_rows(V::LEVEL) == 4 } => {
                    self.compute::<V, LANE, 4, WIDTH>(count)
                }
                5 if LANE == FLOATS => self.compute::<V, FLOATS, 5, WIDTH>(count),
                _ => self.compute::<V, LANE, TILE_ROWS, WIDTH>(count),
            }
        }
    }

    #[inline(always)]
    unsafe fn compute<V: Integers, const LANE: u8, const ROWS: usize, const WIDTH: usize>(
        &mut self,
        count: usize,
    ) {
        let Target { residual, accumulate, .. } = self.target;
        let is_one_piece = self.depth > 0 && self.skip + self.depth <= self.left.piece_len;
        let is_plain = is_one_piece
            && residual.is_null()
            && !accumulate
            && self.panel.columns == WIDTH * V::LANES;
        // SAFETY: passed on to the caller.
        unsafe {
            if const { LANE == FLOATS && ROWS == TILE_ROWS && WIDTH > 1 } && is_plain {
                self.repeat::<V, LANE, ROWS, WIDTH, true>(count);
            } else {
                self.repeat::<V, LANE, ROWS, WIDTH, false>(count);
            }
        }
        self.advance(ROWS, count);
    }

    /// A shallow tile spends much of its time between its loops. That is less if it is known to be
    /// `PLAIN`: of whole vectors, over one piece of each row, and with no addend but a bias.
    #[inline(always)]
    unsafe fn repeat<
        V: Integers,
        const LANE: u8,
        const ROWS: usize,
        const WIDTH: usize,
        const PLAIN: bool,
    >(
        &self,
        count: usize,
    ) {
        V::enter(
            #[inline(always)]
            || {
                // Copies, which no store to the outputs can change.
                let (left, panel) = (*self.left, *self.panel);
                let mut tile = Tile { left: &left, panel: &panel, ..*self };
                let is_whole = PLAIN || LANE != FLOATS;
                let columns = if is_whole { WIDTH * V::LANES } else { panel.columns };
                if LANE != FLOATS {
                    tile.target = Target::plain(tile.target.output, tile.target.stride);
                } else if PLAIN {
                    (tile.target.residual, tile.target.accumulate) = (std::ptr::null(), false);
                }
                for _ in 0..count {
                    if ROWS > 1 && LANE == FLOATS {
                        tile.target.at(tile.ahead, 0).prefetch(ROWS, WIDTH * V::LANES);
                    }
                    // The steps of a narrow tile have no load to spare.
                    if ROWS > 1 && WIDTH == 1 && tile.fetch_step < LINE {
                        for line in 0..(tile.fetch_step * tile.depth).div_ceil(LINE) {
                            prefetch_far(tile.upcoming.wrapping_add(line * LINE));
                        }
                    }
                    let mut sums = [[V::zero(); WIDTH]; ROWS];
                    // SAFETY: passed on to the caller.
                    unsafe {
                        tile.add_products::<V, LANE, ROWS, WIDTH, PLAIN>(&mut sums);
                        Sums::finish_all(sums, &tile.target, columns);
                    }
                    tile.advance(ROWS, 1);
                }
            },
        )
    }

    #[inline(always)]
    unsafe fn add_products<
        V: Integers,
        const LANE: u8,
        const ROWS: usize,
        const WIDTH: usize,
        const PLAIN: bool,
    >(
        &self,
        sums: &mut [[V; WIDTH]; ROWS],
    ) {
        let (mut pointers, mut skip, mut remaining) = (self.pointers, self.skip, self.depth);
        let (mut right, mut upcoming) = (self.panel.start, self.upcoming);
        while PLAIN || remaining > 0 {
            let steps = if PLAIN { remaining } else { remaining.min(self.left.piece_len - skip) };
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
                            sums[r][v] = match LANE {
                                FLOATS => factor.mul_add(weights[v], sums[r][v]),
                                WORDS => sums[r][v].add_dot_products(factor, weights[v]),
                                _ => sums[r][v].add_half_products(factor, weights[v]),
                            };
                        }
                    }
                    right = right.wrapping_add(self.panel.stride);
                    upcoming = upcoming.wrapping_add(self.fetch_step);
                }
            }
            if PLAIN {
                return;
            }
            (pointers, skip) = (pointers.wrapping_add(self.left.rows), 0);
            remaining -= steps;
        }
    }
}
