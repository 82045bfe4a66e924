//! Products in integers, for which each group of the left operand's values is rounded to bytes.

use std::ops::Range;

use super::{FETCH_DISTANCE, NarrowMatrix, finish, with_width};
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::Split;
use crate::memory::Scratch;
use crate::simd::{Integers, LINE, Vector, dispatch, prefetch};
use crate::{Cpu, Level, Matrix};

/// How many values of the left operand share a scale.
pub(super) const GROUP: usize = 32;
/// A rounded group is its scale, minus the sum of its bytes, and its bytes.
const GROUP_WORDS: usize = 2 + GROUP / 4;
const TILE_ROWS: usize = 4;

/// # Safety
/// `left` must have as many columns as the matrix has rows, the target the shape of the product,
/// and the level products of bytes.
pub(super) unsafe fn gemm(cpu: &Cpu, left: &Matrix, right: &NarrowMatrix, target: &Target) {
    let layout = &right.layout;
    let stride = layout.rows.div_ceil(GROUP) * GROUP_WORDS;
    let mut rounded = Scratch::new(left.rows * stride);
    cpu.for_each_rows(&mut rounded, stride, 2 * layout.rows, |rows, rounded| {
        dispatch!(cpu, V => for (row, groups) in rows.zip(rounded.chunks_exact_mut(stride)) {
            let values = left.data[row * left.row_stride..][..left.columns].chunks(GROUP);
            for (values, group) in values.zip(groups.as_chunks_mut().0) {
                round::<V>(values, group);
            }
        });
    });
    // Bytes take a quarter of the cache that floats do.
    let split = Split::by_panels(cpu, left.rows, layout.rows / 4, layout.columns, layout.panels());
    cpu.for_each(split.tasks(), |task| {
        let (rows, panels) = split.task(task);
        for rows in blocks(rows, split.block_rows) {
            let (left, target) = (&rounded[rows.start * stride..rows.end * stride], &target.at(rows.start, 0));
            let block = Block { left, stride, right, target };
            // SAFETY: tasks have disjoint rows or panels, and the caller vouches for the rest.
            unsafe {
                dispatch!(cpu, V => with_width!(V, W => match layout.number.bits() {
                    _ if const { matches!(V::LEVEL, Level::Portable) } => unreachable!("it has no products of bytes"),
                    2 => block.multiply::<V, W, 2>(panels.clone()),
                    8 if const { matches!(V::LEVEL, Level::Avx512) } => block.multiply::<V, W, 8>(panels.clone()),
                    _ => block.multiply::<V, W, 4>(panels.clone()),
                }));
                if target.activation.needs_pass() {
                    let columns = layout.columns_of(panels.start).start..layout.columns_of(panels.end - 1).end;
                    target.at(0, columns.start).activate(cpu, rows.len(), columns.len());
                }
            }
        }
    });
}

/// The largest magnitude becomes 127. A group with a NaN or an infinity gets NaN for its scale.
#[inline(always)]
fn round<V: Integers>(values: &[f32], group: &mut [f32; GROUP_WORDS]) {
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
    left: &'a [f32],
    stride: usize,
    right: &'a NarrowMatrix,
    target: &'a Target<'a>,
}

impl Block<'_> {
    #[inline(always)]
    unsafe fn multiply<V: Integers, const W: usize, const BITS: u32>(&self, panels: Range<usize>) {
        let rows = self.left.len() / self.stride;
        let whole = rows - rows % TILE_ROWS;
        for index in panels {
            // SAFETY: passed on to the caller.
            unsafe {
                self.tiles::<V, W, BITS, TILE_ROWS>(0..whole, index);
                self.tiles::<V, W, BITS, 1>(whole..rows, index);
            }
        }
    }

    #[inline(always)]
    unsafe fn tiles<V: Integers, const W: usize, const BITS: u32, const ROWS: usize>(
        &self,
        rows: Range<usize>,
        index: usize,
    ) {
        let (layout, (columns, panel)) = (&self.right.layout, self.right.panel(index));
        let (width, middle) = (W * V::LANES, V::splat((1 << (BITS - 1)) as f32));
        for row in rows.step_by(ROWS) {
            let mut totals = [[V::zero(); W]; ROWS];
            let mut group = self.left[row * self.stride..][..ROWS * self.stride].as_ptr();
            let end = group.wrapping_add(self.stride);
            for block in panel.chunks_exact(layout.block_len()) {
                let (header, words) = block.split_at(layout.header() * width);
                prefetch(header.as_ptr().wrapping_add(FETCH_DISTANCE));
                for words in words.chunks_exact(BITS as usize * width) {
                    if group == end {
                        break;
                    }
                    // SAFETY: each row has this group, and the header a vector for each `v`.
                    unsafe {
                        let sums = self.dot_products::<V, W, BITS, ROWS>(group, words);
                        for v in 0..W {
                            let (scales, mut zero_points) =
                                (V::load(header.as_ptr().add(v * V::LANES)), middle);
                            if layout.has_zero_points {
                                zero_points =
                                    middle + V::load(header.as_ptr().add(width + v * V::LANES));
                            }
                            for r in 0..ROWS {
                                let [scale, minus_sum] =
                                    group.add(r * self.stride).cast::<[f32; 2]>().read();
                                let sum = sums[r][v].total_small_products().integers_to_floats();
                                let centered = zero_points.mul_add(V::splat(minus_sum), sum);
                                totals[r][v] =
                                    centered.mul_add(scales * V::splat(scale), totals[r][v]);
                            }
                        }
                    }
                    group = group.wrapping_add(GROUP_WORDS);
                }
            }
            // SAFETY: passed on to the caller.
            unsafe { finish(&totals, &self.target.at(row, columns.start), columns.len()) }
        }
    }

    /// Multiplies one group of each row by the `BITS` words of each column that go with it.
    #[inline(always)]
    unsafe fn dot_products<V: Integers, const W: usize, const BITS: u32, const ROWS: usize>(
        &self,
        group: *const f32,
        words: &[f32],
    ) -> [[V; W]; ROWS] {
        let (mut sums, parts) = ([[V::zero(); W]; ROWS], 8 / BITS as usize);
        let mask = V::from_bits(0x0101_0101 * ((1 << BITS) - 1));
        for (index, words) in words.chunks_exact(W * V::LANES).enumerate() {
            for line in 0..(W * V::LANES).div_ceil(LINE) {
                prefetch(words.as_ptr().wrapping_add(FETCH_DISTANCE + line * LINE));
            }
            for part in 0..parts {
                let mut weights = [V::zero(); W];
                for v in 0..W {
                    weights[v] =
                        V::read(&words[v * V::LANES..]).shift_right(part as u32 * BITS) & mask;
                }
                for r in 0..ROWS {
                    // SAFETY: passed on to the caller.
                    unsafe {
                        let bytes =
                            V::splat(*group.add(r * self.stride + 2 + index * parts + part))
                                .opaque();
                        for v in 0..W {
                            sums[r][v] = sums[r][v].add_small_products(weights[v], bytes).opaque();
                        }
                    }
                }
            }
        }
        sums
    }
}
