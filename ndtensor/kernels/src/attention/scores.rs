//! From a row's products to its weights.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use super::block::Block;
use super::{Heads, Selection};
use crate::math;
use crate::simd::{Integers, MAX_LANES, Several, Vector};

/// What a softmax has seen of its scores so far.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Softmax {
    pub largest: f32,
    /// The sum of `exp(score - largest)`.
    pub total: f32,
}

// SAFETY: it is two floats and no padding.
unsafe impl bytemuck::Zeroable for Softmax {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Softmax {}

impl Softmax {
    pub const EMPTY: Self = Self { largest: f32::NEG_INFINITY, total: 0.0 };

    /// Takes in other scores, and gives the factors for the old weights and for theirs.
    #[inline(always)]
    pub fn merge(&mut self, other: Self) -> [f32; 2] {
        let largest = self.largest.max(other.largest);
        let factors = [self.largest, other.largest]
            .map(|own| if own == largest { 1.0 } else { (own - largest).exp() });
        *self = Self { largest, total: self.total * factors[0] + other.total * factors[1] };
        factors
    }

    /// Turns whole vectors of scores into weights, and gives the factor for the earlier weights.
    #[inline(always)]
    pub fn exponentiate<V: Vector>(&mut self, scores: &mut [f32], largest: f32) -> f32 {
        let factor = if self.total == 0.0 {
            self.largest = largest;
            1.0
        } else {
            self.merge(Self { largest, total: 0.0 })[0]
        };
        // Minus infinity less itself would be NaN, where a later chunk may yet have a key to see.
        let (base, mut total) = (V::splat(self.largest.max(f32::MIN)), V::zero());
        let mut fours = scores.chunks_exact_mut(4 * V::LANES);
        for part in &mut fours {
            let mut vectors = [base; 4];
            for at in 0..4 {
                vectors[at] = (V::read(&part[at * V::LANES..]) - base) * V::splat(LOG2_E);
            }
            let Several(weights) = math::exp2_of_negative(Several(vectors));
            for at in 0..4 {
                weights[at].write(&mut part[at * V::LANES..]);
            }
            total = total + ((weights[0] + weights[1]) + (weights[2] + weights[3]));
        }
        for part in fours.into_remainder().chunks_exact_mut(V::LANES) {
            let weight = math::exp2_of_negative((V::read(part) - base) * V::splat(LOG2_E));
            weight.write(part);
            total = total + weight;
        }
        self.total += total.sum();
        factor
    }
}

impl Block<'_> {
    /// Makes scores of a row's products with `keys`, pads them to whole vectors with minus infinity,
    /// and gives the largest.
    #[inline(always)]
    pub fn finish_scores<V: Integers>(
        &self,
        row: usize,
        keys: Range<usize>,
        scores: &mut [f32],
    ) -> f32 {
        let (of, (head, query)) = (self.operands, self.place(row));
        let (scores, index) = (
            &mut scores[..keys.len().next_multiple_of(V::LANES)],
            [self.sequence, head, query, keys.start],
        );
        let (scoring, mut scale) = (&of.scoring, V::splat(of.scale));
        macro_rules! update {
            ($score:ident, $at:pat => $value:expr) => {
                for ($at, part) in (0..).step_by(V::LANES).zip(scores.chunks_exact_mut(V::LANES)) {
                    let $score = V::read(part) * scale;
                    $value.write(part);
                }
                scale = V::splat(1.0);
            };
        }
        if let Some(cap) = scoring.cap {
            update!(score, _ => math::tanh(score / V::splat(cap)) * V::splat(cap));
        }
        for follows_mask in [false, true] {
            if let Some(mask) = scoring.mask.filter(|_| follows_mask) {
                let addends = mask.row(index, keys.len());
                update!(score, at => score + addends.floats(at));
            }
            if let Some(selection) = scoring.selection.filter(|x| x.follows_mask == follows_mask) {
                let flags = selection.flags.row(index, keys.len());
                update!(score, at => selection.apply(flags.flags(at), score));
            }
        }

        let seen = scoring
            .visible
            .map_or(0..of.keys, |all| all[self.sequence * of.queries + query].clone());
        let [start, end] =
            [seen.start, seen.end].map(|key| key.clamp(keys.start, keys.end) - keys.start);
        let lowest = V::splat(f32::NEG_INFINITY);
        let (whole, edge) = scores.split_at_mut(end - end % V::LANES);
        let (mut largest, mut rest) = ([lowest; 2], end % V::LANES);
        for part in edge.chunks_exact_mut(V::LANES) {
            (V::read(part) * scale).first_or(std::mem::take(&mut rest), lowest).write(part);
        }
        for part in whole.chunks_exact_mut(V::LANES) {
            (V::read(part) * scale).write(part);
        }
        if start > 0 {
            scores[..start].fill(f32::NEG_INFINITY);
        }
        for part in scores.chunks_exact(V::LANES) {
            largest = [largest[1], largest[0].at_least(V::read(part))];
        }
        largest[0].at_least(largest[1]).fold(
            #[inline(always)]
            |a, b| a.at_least(b),
        )
    }
}

impl Selection<'_> {
    #[inline(always)]
    fn apply<V: Vector>(&self, flags: V, scores: V) -> V {
        flags.if_equal(V::splat(f32::from(u8::from(self.keeps))), scores, V::splat(self.fill))
    }
}

/// Part of a row of a mask.
struct Row<'a, T> {
    data: &'a [T],
    stride: usize,
    len: usize,
}

impl<'a, T: Copy + Default> Heads<'a, T> {
    #[inline(always)]
    fn row(&self, first: [usize; 4], len: usize) -> Row<'a, T> {
        Row { data: &self.data[self.offset(first)..], stride: self.strides[3], len }
    }
}

impl<T: Copy + Default> Row<'_, T> {
    #[cold]
    fn gather(&self, at: usize) -> [T; MAX_LANES] {
        std::array::from_fn(|lane| {
            if at + lane < self.len { self.data[(at + lane) * self.stride] } else { T::default() }
        })
    }
}

impl Row<'_, f32> {
    #[inline(always)]
    fn floats<V: Vector>(&self, at: usize) -> V {
        if self.stride == 1 { V::read(&self.data[at..]) } else { V::read(&self.gather(at)) }
    }
}

impl Row<'_, u8> {
    #[inline(always)]
    fn flags<V: Integers>(&self, at: usize) -> V {
        let bytes = if self.stride == 1 {
            V::read_bytes(&self.data[at..])
        } else {
            V::read_bytes(&self.gather(at))
        };
        bytes.integers_to_floats()
    }
}
