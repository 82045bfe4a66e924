//! Keeps AVX2's products of bytes exact.
//!
//! It adds two products in 16 bits, which saturate if both weights are large and of one sign. That is
//! rare in trained weights. Packing takes the second weight of each such pair out of its panel, and
//! its products are added afterwards.

#![allow(unsafe_code)]

use super::Encoding;
use crate::matrix::RowTable;
use crate::simd::{Integers, Vector, dispatch};
use crate::window::volume;
use crate::{Cpu, Filter, Level};

const LANES: usize = Level::Avx2.lanes();
/// The rows that are added to side by side.
const ROWS: usize = 8;
/// 255 times this just fits.
const MAX_PAIR: i32 = 128;

/// What was taken out of each vector of a panel's columns.
#[derive(Clone, Debug, Default)]
pub(super) struct Spills([Vec<Spill>; Level::Avx2.tile_vectors()]);

#[derive(Clone, Debug)]
struct Spill {
    row: usize,
    words: [u32; LANES],
}

impl Spills {
    /// Whether so many rows of a panel would spill that products of `i16` are faster, as they are
    /// for weights that fill their range evenly. A sample tells.
    pub fn are_frequent(filter: &Filter<u8>, encoding: &Encoding) -> bool {
        const SAMPLES: usize = 4096;
        /// A vector holds sixteen pairs, so at this rate a quarter of the vectors have a spill.
        const PAIRS_FOR_SPILL: usize = 56;
        let (taps, pairs) = (filter.taps(), filter.group_inputs() / 2);
        let count = volume(&[taps, pairs, filter.output_channels]);
        let spills = |index: &usize| {
            let (pair, tap, output) = (index % pairs, index / pairs % taps, index / pairs / taps);
            let start = tap * filter.tap_stride + output * filter.output_stride;
            let weight = |input: usize| {
                i32::from(filter.weights[start + input * filter.input_stride] ^ encoding.flip())
                    - 128
            };
            (weight(2 * pair) + weight(2 * pair + 1)).abs() > MAX_PAIR
        };
        // An odd step meets every input of the usual widths.
        let samples = (0..count).step_by((count / SAMPLES) | 1);
        samples.clone().filter(spills).count() * PAIRS_FOR_SPILL > samples.len()
    }

    pub fn take_from(panel: &mut [u32], stride: usize) -> Self {
        let spilt = |pair: u32| {
            let sum = i32::from(pair as i8) + i32::from((pair >> 8) as i8);
            if sum.abs() > MAX_PAIR { pair & 0xff00 } else { 0 }
        };
        let mut spills = Self::default();
        for (row, vectors) in panel.chunks_exact_mut(stride).enumerate() {
            for (vector, list) in vectors.as_chunks_mut::<LANES>().0.iter_mut().zip(&mut spills.0) {
                let words = vector.map(|word| spilt(word) | spilt(word >> 16) << 16);
                if words != [0; LANES] {
                    vector.iter_mut().zip(words).for_each(|(word, taken)| *word ^= taken);
                    list.push(Spill { row, words });
                }
            }
        }
        spills
    }

    /// # Safety
    /// As for the panel's own product.
    pub unsafe fn add_products(&self, cpu: &Cpu, left: &RowTable, sums: &mut [f32], stride: usize) {
        let whole = left.rows - left.rows % ROWS;
        for (index, list) in self.0.iter().enumerate().filter(|(_, list)| !list.is_empty()) {
            let sums = &mut sums[index * LANES..];
            // SAFETY: passed on to the caller.
            dispatch!(cpu, V => if const { V::LANES == LANES } { unsafe {
                for first in (0..whole).step_by(ROWS) {
                    add::<V, ROWS>(list, left, first, sums, stride);
                }
                for first in whole..left.rows {
                    add::<V, 1>(list, left, first, sums, stride);
                }
            }});
        }
    }
}

#[inline(always)]
unsafe fn add<V: Integers, const N: usize>(
    list: &[Spill],
    left: &RowTable,
    first: usize,
    sums: &mut [f32],
    stride: usize,
) {
    let (mut own, mut start, mut pointers) = ([V::zero(); N], 0, &left.pointers[first..]);
    for r in 0..N {
        own[r] = V::read(&sums[(first + r) * stride..][..LANES]);
    }
    for spill in list {
        while spill.row >= start + left.piece_len {
            (start, pointers) = (start + left.piece_len, &pointers[left.rows..]);
        }
        let (weights, pointers) = (V::read(bytemuck::cast_slice(&spill.words)), &pointers[..N]);
        for r in 0..N {
            // SAFETY: the word lies in this piece of the row.
            own[r] = unsafe {
                own[r].add_dot_products(
                    V::splat(*pointers[r].add(left.shift + spill.row - start)),
                    weights,
                )
            };
        }
    }
    for r in 0..N {
        own[r].write(&mut sums[(first + r) * stride..][..LANES]);
    }
}
