//! Where Winograd's rounding would show.
//!
//! An output's error is in proportion to the largest input of its whole tile and the largest weight
//! of its whole filter. That is harmless if the output's own products are of that size too. It is not
//! for a window of zeros beside data, for an outlier, or for sums that would have been exact.

#![allow(unsafe_code)]

use crate::simd::{Vector, dispatch};
use crate::window::Axis;
use crate::{Cpu, PackedMatrix};

/// How many times larger a tile's largest input may be than that of one of its windows.
const MAX_INPUT_SPREAD: f32 = 128.0;
/// How many times larger a filter's largest weight may be than that of one of its taps.
const MAX_WEIGHT_SPREAD: f32 = 1024.0;
/// Larger inputs could overflow in the transforms.
const MAX_INPUT: f32 = 1e30;
/// Training leaves some filters with no weight above this. They give nothing either way.
const DEAD_WEIGHT: f32 = 1e-20;
/// Sums of multiples of its inverse are often exact, and later ops may rely on that.
const ROUND_WEIGHT_STEPS: f32 = 256.0;

/// Whether no window lies wholly in the padding.
pub(super) fn always_reads_input(axis: &Axis) -> bool {
    axis.output > 0 && [0, axis.output - 1].iter().all(|&end| !axis.taps_inside(end).is_empty())
}

/// Two places along a tile's axis, of which each window reads at least one.
#[inline(always)]
pub(super) const fn anchors(points: usize, window: usize) -> [usize; 2] {
    [window - 1, points - window]
}

/// The input at an anchor of the tile that starts at `first`. A window that reads an anchor in the
/// padding also reads the nearest input that its dilation reaches, so that stands in for it.
#[inline(always)]
pub(super) fn nearest_input(axis: &Axis, first: usize, anchor: usize) -> usize {
    let (place, gap) = (first.wrapping_add(anchor * axis.dilation), axis.dilation);
    match place {
        _ if place < axis.input => place,
        _ if (place as isize) < 0 => (place as isize).rem_euclid(gap as isize) as usize,
        _ => place - (place + 1 - axis.input).next_multiple_of(gap),
    }
}

/// Takes the largest magnitude in a tile, and the least of those in each of its anchor pixels.
#[inline(always)]
pub(super) fn is_even(largest: f32, weakest_anchor: f32) -> bool {
    largest <= MAX_INPUT && largest <= weakest_anchor * MAX_INPUT_SPREAD
}

/// Whether each filter is like a trained one: finite, dense, of one size at all taps, and not round.
pub(in crate::conv) fn suits_weights(cpu: &Cpu, weights: &PackedMatrix, taps: usize) -> bool {
    (0..weights.panels()).all(|index| {
        let (columns, panel) = weights.panel(index);
        // SAFETY: a panel has this many rows of this length.
        let rows =
            unsafe { std::slice::from_raw_parts(panel.start, weights.rows() * panel.stride) };
        dispatch!(cpu, V => (0..columns.len()).step_by(V::LANES).all(
            #[inline(always)]
            |first| suits_filters::<V>(&rows[first..], panel.stride, [taps, weights.rows() / taps]),
        ))
    })
}

/// Looks at the filters in the first vector of each row. The columns that pad a panel are zero.
#[inline(always)]
fn suits_filters<V: Vector>(rows: &[f32], stride: usize, [taps, channels]: [usize; 2]) -> bool {
    let (zero, one) = (V::zero(), V::splat(1.0));
    let (mut largest, mut weakest_tap) = (zero, V::splat(f32::INFINITY));
    let (mut zeros, mut fractions) = (zero, zero);
    for tap in 0..taps {
        let mut in_tap = zero;
        for row in tap * channels..(tap + 1) * channels {
            let weight = V::read(&rows[row * stride..]);
            let steps = weight * V::splat(ROUND_WEIGHT_STEPS);
            in_tap = in_tap.at_least(weight.abs());
            zeros = zeros + weight.if_equal(zero, one, zero);
            // NaN for a weight that is not finite.
            fractions = fractions + (steps - steps.round()).abs();
        }
        (largest, weakest_tap) = (largest.at_least(in_tap), weakest_tap.at_most(in_tap));
    }
    let [largest, weakest_tap] = [largest.to_array(), weakest_tap.to_array()];
    let [zeros, fractions] = [zeros.to_array(), fractions.to_array()];
    (0..V::LANES).all(|lane| {
        let is_like_trained = fractions[lane] > 0.0
            && 2.0 * zeros[lane] <= (taps * channels) as f32
            && largest[lane] <= weakest_tap[lane] * MAX_WEIGHT_SPREAD;
        fractions[lane].is_finite() && (is_like_trained || largest[lane] < DEAD_WEIGHT)
    })
}
