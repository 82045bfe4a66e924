//! Products in integers, for which each group of the left operand's values is rounded to bytes.

mod gemm;
mod gemv;

use std::ops::Range;

use super::{NarrowMatrix, with_width};
use crate::cpu::even_part;
use crate::epilogue::Target;
use crate::memory::{Scratch, SharedMut};
use crate::simd::{Integers, Vector, dispatch};
use crate::{Cpu, Level, Matrix};

/// How many values of the left operand share a scale.
pub(super) const GROUP: usize = 32;
/// The most rows that meet a group of weights while it is in registers.
const BLOCK_ROWS: usize = 48;
/// Fewer rows than this are multiplied one by one.
const MIN_GEMM_ROWS: usize = 4;

/// A rounded group: its scale, minus the sum of its bytes, and its bytes.
type Group = [f32; 2 + GROUP / 4];

/// # Safety
/// `left` must have as many columns as the matrix has rows, the target the shape of the product,
/// and the level products of bytes.
pub(super) unsafe fn multiply(cpu: &Cpu, left: &Matrix, right: &NarrowMatrix, target: &Target) {
    let (layout, is_gemm) = (&right.layout, left.rows >= MIN_GEMM_ROWS);
    let (groups, panels) = (layout.rows.div_ceil(GROUP), layout.panels());
    // Blocks have whole pairs of rows, and all threads get as many blocks.
    let (unit, mut blocks) =
        if is_gemm { (2, left.rows.div_ceil(BLOCK_ROWS)) } else { (1, left.rows) };
    if is_gemm && blocks > cpu.threads() {
        blocks = blocks.next_multiple_of(cpu.threads());
    }
    let units = left.rows.div_ceil(unit);
    let rows_of = |block| {
        let part = even_part(units, blocks, block);
        part.start * unit..part.end * unit
    };
    let mut scratch = Scratch::new(units * unit * groups * size_of::<Group>() / 4);
    let rounded: &mut [Group] = scratch.as_chunks_mut().0;
    let shared = SharedMut::new(rounded);
    cpu.for_each_range(blocks, 2 * layout.rows * units * unit / blocks, |blocks| {
        for rows in blocks.map(rows_of) {
            // SAFETY: blocks have disjoint rows.
            let block = unsafe { shared.slice(rows.start * groups..rows.end * groups) };
            dispatch!(cpu, V => round_block::<V>(left, rows, block));
        }
    });

    // Reading a weight costs about as much as using it for three rows.
    let tasks = cpu.tasks_for((left.rows + 2).saturating_mul(layout.rows * layout.columns) / 24);
    let parts = if tasks == 1 { 1 } else { (tasks * blocks.min(2)).div_ceil(blocks).min(panels) };
    let run = |task: usize| {
        let (rows, panels) = (rows_of(task / parts), even_part(panels, parts, task % parts));
        let (count, target) = (left.rows.min(rows.end) - rows.start, &target.at(rows.start, 0));
        let block = Block {
            left: &rounded[rows.start * groups..rows.end * groups],
            rows: count,
            right,
            target,
        };
        // SAFETY: tasks have disjoint rows or panels, and the caller vouches for the rest.
        unsafe {
            dispatch!(cpu, V => with_width!(V, W => match layout.number.bits() {
                _ if const { matches!(V::LEVEL, Level::Portable | Level::Simd128) } => unreachable!("it has no products of bytes"),
                2 => block.multiply::<V, W, 2>(panels.clone(), is_gemm),
                8 if const { matches!(V::LEVEL, Level::Avx512) } => block.multiply::<V, W, 8>(panels.clone(), is_gemm),
                _ => block.multiply::<V, W, 4>(panels.clone(), is_gemm),
            }));
            if target.activation.needs_pass() {
                let columns =
                    layout.columns_of(panels.start).start..layout.columns_of(panels.end - 1).end;
                target.at(0, columns.start).activate(cpu, count, columns.len());
            }
        }
    };
    if tasks == 1 { (0..blocks).for_each(run) } else { cpu.for_each(blocks * parts, run) }
}

/// Rounds rows to `[group][row]`. A row past the matrix's last becomes zeros.
#[inline(always)]
fn round_block<V: Integers>(left: &Matrix, rows: Range<usize>, block: &mut [Group]) {
    for (place, row) in rows.clone().enumerate() {
        let groups = block[place..].iter_mut().step_by(rows.len());
        if row >= left.rows {
            groups.for_each(|group| group.fill(0.0));
            continue;
        }
        for (values, group) in
            left.data[row * left.row_stride..][..left.columns].chunks(GROUP).zip(groups)
        {
            round::<V>(values, group);
        }
    }
}

/// The largest magnitude becomes 127. A group with a NaN or an infinity gets NaN for its scale.
#[inline(always)]
fn round<V: Integers>(values: &[f32], group: &mut Group) {
    let mut padded = [0.0; GROUP];
    let values = values.first_chunk().unwrap_or_else(|| {
        padded[..values.len()].copy_from_slice(values);
        &padded
    });
    let (mut largest, mut poison) = (V::zero(), V::zero());
    for part in values.chunks_exact(V::LANES) {
        largest = largest.at_least(V::read(part).abs());
        poison = V::read(part).mul_add(V::zero(), poison);
    }
    let largest = largest.fold(
        #[inline(always)]
        |a, b| a.at_least(b),
    );
    let (factor, mut sum) = (V::splat((127.0 / largest).min(f32::MAX)), V::zero());
    let bytes = bytemuck::cast_slice_mut(&mut group[2..]);
    for (part, bytes) in values.chunks_exact(V::LANES).zip(bytes.chunks_exact_mut(V::LANES)) {
        let steps = (V::read(part) * factor).round();
        steps.floats_to_integers().write_bytes(bytes);
        sum = sum - steps;
    }
    (group[0], group[1]) = ((largest / 127.0).max(f32::MAX.recip()) + poison.sum(), sum.sum());
}

/// Some rounded rows, and where their products go.
struct Block<'a> {
    left: &'a [Group],
    rows: usize,
    right: &'a NarrowMatrix,
    target: &'a Target<'a>,
}

impl Block<'_> {
    #[inline(always)]
    unsafe fn multiply<V: Integers, const W: usize, const BITS: u32>(
        &self,
        panels: Range<usize>,
        is_gemm: bool,
    ) {
        for index in panels {
            // SAFETY: passed on to the caller.
            unsafe {
                match is_gemm {
                    false => self.gemv::<V, W, BITS>(index),
                    true if const { W == 2 } => self.gemm::<V, W, BITS, 1>(index),
                    true => self.gemm::<V, W, BITS, 2>(index),
                }
            }
        }
    }
}

/// The scales and the zero points of one vector of a block's columns.
#[derive(Clone, Copy)]
struct Scaling<V> {
    scales: V,
    zero_points: V,
}

impl<V: Integers> Scaling<V> {
    /// # Safety
    /// `header` must be a block's, and `v` one of its `W` vectors.
    #[inline(always)]
    unsafe fn read<const W: usize, const BITS: u32>(
        right: &NarrowMatrix,
        header: *const f32,
        v: usize,
    ) -> Self {
        let (layout, middle) = (&right.layout, V::splat((1 << (BITS - 1)) as f32));
        // SAFETY: passed on to the caller.
        unsafe {
            if layout.has_short_scales {
                let pair = V::load(header.add(v / 2 * V::LANES));
                let scales = if v.is_multiple_of(2) {
                    pair.shift_left(16)
                } else {
                    pair & V::from_bits(0xffff_0000)
                };
                return Self { scales, zero_points: middle };
            }
            let (scales, mut zero_points) = (V::load(header.add(v * V::LANES)), middle);
            if layout.has_zero_points {
                zero_points = middle + V::load(header.add((W + v) * V::LANES));
            }
            Self { scales, zero_points }
        }
    }

    /// Adds what a group's sums of products stand for to `total`.
    #[inline(always)]
    fn add(self, sums: V, &[scale, minus_sum, ..]: &Group, total: V) -> V {
        let sums = sums.total_small_products().integers_to_floats();
        self.zero_points
            .mul_add(V::splat(minus_sum), sums)
            .mul_add(self.scales * V::splat(scale), total)
    }
}

/// The weights that go with one word of a group's bytes, from a group's words of one vector of columns.
///
/// # Safety
/// There must be `BITS` vectors, `W` vectors apart, and `word` must be below 8.
#[inline(always)]
unsafe fn unpack<V: Integers, const W: usize, const BITS: u32>(
    words: *const f32,
    word: usize,
) -> V {
    let parts = 8 / BITS as usize;
    // SAFETY: passed on to the caller.
    let fields = unsafe { V::load(words.add(word / parts * W * V::LANES)) };
    fields.shift_right((word % parts) as u32 * BITS) & V::from_bits(0x0101_0101 * ((1 << BITS) - 1))
}
