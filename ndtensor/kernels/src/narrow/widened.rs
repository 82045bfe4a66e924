//! Products in floats. A GEMV widens each weight in a register, and a GEMM a part of a panel at a
//! time, for the tiles of the f32 product.

use std::ops::Range;

use super::{FETCH_DISTANCE, Narrow, NarrowMatrix, finish, position, with_width};
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::{Panel, RowTable, Split, Upcoming, multiply_panel};
use crate::memory::Scratch;
use crate::simd::{Integers, LINE, Vector, dispatch, prefetch};
use crate::{Cpu, Matrix};

/// The floats of a widened part. They fill whole words of any panel.
const PART_FLOATS: usize = 32 * 1024;

/// How the fields of a word become floats.
trait Fields: Copy {
    const BITS: u32;
    const COUNT: usize = 32 / Self::BITS as usize;

    /// Widens the field in the highest bits of each lane.
    fn widen<V: Integers>(self, lanes: V, zero_points: V) -> V;

    #[inline(always)]
    fn nth<V: Integers>(self, word: V, index: usize, zero_points: V) -> V {
        self.widen(
            word.shift_left(32 - Self::BITS - position(index as u32, Self::BITS)),
            zero_points,
        )
    }
}

#[derive(Clone, Copy)]
struct Ints<const BITS: u32, const HAS_ZERO_POINTS: bool>;

impl<const BITS: u32, const HAS_ZERO_POINTS: bool> Fields for Ints<BITS, HAS_ZERO_POINTS> {
    const BITS: u32 = BITS;

    #[inline(always)]
    fn widen<V: Integers>(self, lanes: V, zero_points: V) -> V {
        let numbers = lanes.shift_right(32 - BITS).integers_to_floats();
        if HAS_ZERO_POINTS { numbers - zero_points } else { numbers }
    }
}

#[derive(Clone, Copy)]
struct Floats<const BITS: u32>(super::Minifloat);

impl<const BITS: u32> Fields for Floats<BITS> {
    const BITS: u32 = BITS;

    #[inline(always)]
    fn widen<V: Integers>(self, lanes: V, _: V) -> V {
        self.0.widen(lanes, BITS)
    }
}

#[derive(Clone, Copy)]
struct Brain;

impl Fields for Brain {
    const BITS: u32 = 16;

    #[inline(always)]
    fn widen<V: Integers>(self, lanes: V, _: V) -> V {
        lanes & V::from_bits(0xffff_0000)
    }
}

/// Calls a function that is generic over the vector type, the panel's width and the [`Fields`].
macro_rules! with_fields {
    ($cpu:expr, $right:expr, $function:ident($($argument:expr),*)) => {{
        macro_rules! call {
            ($fields:expr) => {
                dispatch!($cpu, V => with_width!(V, W => $function::<V, W, _>($fields, $($argument),*)))
            };
        }
        let number = $right.layout.number;
        match (number, number.bits(), $right.layout.has_zero_points) {
            (Narrow::BF16, ..) => call!(Brain),
            (Narrow::Float(format), 4, _) => call!(Floats::<4>(format)),
            (Narrow::Float(format), 8, _) => call!(Floats::<8>(format)),
            (Narrow::Float(format), ..) => call!(Floats::<16>(format)),
            (_, 2, _) => call!(Ints::<2, true>),
            (_, 4, false) => call!(Ints::<4, false>),
            (_, 4, true) => call!(Ints::<4, true>),
            _ => call!(Ints::<8, true>),
        }
    }};
}

/// # Safety
/// The row must be as long as the matrix has rows, and the target have one row of its columns.
pub(super) unsafe fn gemv(cpu: &Cpu, row: &[f32], right: &NarrowMatrix, target: &Target) {
    let layout = &right.layout;
    let (len, mut padded) = (layout.rows.next_multiple_of(layout.block), None);
    if len > row.len() {
        let copy = padded.insert(Scratch::new(len));
        copy[..row.len()].copy_from_slice(row);
        copy[row.len()..].fill(0.0);
    }
    let row = padded.as_deref().unwrap_or(row);
    cpu.for_each_range(layout.panels(), len * layout.width() / 2, |panels| {
        let columns = layout.columns_of(panels.start).start..layout.columns_of(panels.end - 1).end;
        // SAFETY: tasks have disjoint columns, and the caller vouches for the rest.
        unsafe {
            with_fields!(cpu, right, multiply_row(row, right, panels.clone(), target));
            if target.activation.needs_pass() {
                target.at(0, columns.start).activate(cpu, 1, columns.len());
            }
        }
    });
}

/// The scales and the zero points at the start of a block, and its words.
#[inline(always)]
fn open<'a, V: Vector, const W: usize>(
    right: &NarrowMatrix,
    block: &'a [f32],
) -> ([V; W], [V; W], &'a [f32]) {
    let (header, words) =
        block.split_at((W * V::LANES) << usize::from(right.layout.has_zero_points));
    let zero_points =
        if right.layout.has_zero_points { read(&header[W * V::LANES..]) } else { [V::zero(); W] };
    (read(header), zero_points, words)
}

#[inline(always)]
fn read<V: Vector, const W: usize>(words: &[f32]) -> [V; W] {
    let (words, mut vectors) = (&words[..W * V::LANES], [V::zero(); W]);
    for v in 0..W {
        vectors[v] = V::read(&words[v * V::LANES..]);
    }
    vectors
}

#[inline(always)]
unsafe fn multiply_row<V: Integers, const W: usize, F: Fields>(
    fields: F,
    row: &[f32],
    right: &NarrowMatrix,
    panels: Range<usize>,
    target: &Target,
) {
    for index in panels {
        let ((columns, panel), mut totals) = (right.panel(index), [V::zero(); W]);
        let blocks = panel.chunks_exact(right.layout.block_len());
        for (block, factors) in blocks.zip(row.chunks(right.layout.block)) {
            let (scales, zero_points, words) = open::<V, W>(right, block);
            // Two sets of sums, so that an addition need not wait for the one before.
            let mut sums = [[V::zero(); W]; 2];
            prefetch(block.as_ptr().wrapping_add(FETCH_DISTANCE));
            for (words, factors) in
                words.chunks_exact(W * V::LANES).zip(factors.chunks_exact(F::COUNT))
            {
                for line in 0..(W * V::LANES).div_ceil(LINE) {
                    prefetch(words.as_ptr().wrapping_add(FETCH_DISTANCE + line * LINE));
                }
                let words = read::<V, W>(words);
                for k in 0..F::COUNT {
                    for v in 0..W {
                        let weights = fields.nth(words[v], k, zero_points[v]);
                        sums[k % 2][v] = weights.mul_add(V::splat(factors[k]), sums[k % 2][v]);
                    }
                }
            }
            for v in 0..W {
                totals[v] = (sums[0][v] + sums[1][v]).mul_add(scales[v], totals[v]);
            }
        }
        // SAFETY: passed on to the caller.
        unsafe { finish(&[totals], &target.at(0, columns.start), columns.len()) }
    }
}

/// # Safety
/// `left` must have as many columns as the matrix has rows, and the target the shape of the product.
pub(super) unsafe fn gemm(cpu: &Cpu, left: &Matrix, right: &NarrowMatrix, target: &Target) {
    let layout = &right.layout;
    let (width, depth) = (layout.width(), layout.rows);
    let part_depth = depth.div_ceil(depth.div_ceil(PART_FLOATS / width)).next_multiple_of(16);
    let split = Split::by_panels(cpu, left.rows, depth, layout.columns, layout.panels());
    cpu.for_each(split.tasks(), |task| {
        let ((rows, panels), mut floats) = (split.task(task), Scratch::new(part_depth * width));
        RowTable::for_blocks(cpu, left, rows, split.block_rows, |row, table| {
            for (columns, data) in panels.clone().map(|index| right.panel(index)) {
                for part in blocks(0..depth, part_depth) {
                    with_fields!(cpu, right, widen(right, data, part.clone(), &mut floats));
                    let at = |row| data.len() * row / depth;
                    let start = data.as_ptr().wrapping_add(at(part.end));
                    let upcoming = Upcoming { start, len: at(part.len()) };
                    let panel = Panel {
                        start: floats.as_ptr(),
                        stride: width,
                        columns: columns.len(),
                        upcoming,
                    };
                    let pass =
                        target.at(row, columns.start).for_pass(part.start == 0, part.end == depth);
                    // SAFETY: the part has been widened, and tasks have disjoint rows or panels.
                    unsafe { multiply_panel(cpu, table, part, &panel, &pass) };
                }
            }
        });
    });
}

/// Widens some rows of a panel, from the start of a word to the end of one.
#[inline(always)]
fn widen<V: Integers, const W: usize, F: Fields>(
    fields: F,
    right: &NarrowMatrix,
    panel: &[f32],
    rows: Range<usize>,
    floats: &mut [f32],
) {
    let (layout, width) = (&right.layout, W * V::LANES);
    let mut targets =
        floats[..rows.len().next_multiple_of(F::COUNT) * width].chunks_exact_mut(F::COUNT * width);
    let mut skipped = rows.start % layout.block / F::COUNT;
    let blocks = panel.chunks_exact(layout.block_len()).take(rows.end.div_ceil(layout.block));
    for block in blocks.skip(rows.start / layout.block) {
        let (scales, zero_points, words) = open::<V, W>(right, block);
        let words = words[std::mem::take(&mut skipped) * width..].chunks_exact(width);
        for (words, target) in words.zip(&mut targets) {
            let words = read::<V, W>(words);
            for k in 0..F::COUNT {
                for v in 0..W {
                    let weights = fields.nth(words[v], k, zero_points[v]) * scales[v];
                    weights.write(&mut target[k * width + v * V::LANES..]);
                }
            }
        }
    }
}
