//! The gradient of max pooling.

use crate::cpu::blocks;
use crate::simd::{Vector, dispatch};
use crate::window::Geometry;
use crate::{Cpu, Extent, Window};

/// Gives each value of `cotangent`, which has the shape of [`pool`](crate::pool)'s output, to the
/// first of the largest inputs in its window. `gradient` has the input's shape.
///
/// # Panics
/// If a length disagrees with the extents.
pub fn max_pool_gradient(
    cpu: &Cpu,
    [batch, channels]: [usize; 2],
    windows: &[Window],
    extents: &[Extent],
    [input, cotangent]: [&[f32]; 2],
    gradient: &mut [f32],
) {
    let all = Geometry::new(batch, windows, extents);
    all.check_lengths([input.len(), cotangent.len()], [channels; 2]);
    assert_eq!(gradient.len(), input.len(), "wrong gradient length");
    if input.is_empty() || cotangent.is_empty() {
        return gradient.fill(0.0);
    }
    let (one, len, pooled) =
        (Geometry { batch: 1, ..all }, input.len() / batch, cotangent.len() / batch);
    cpu.for_each_rows(gradient, len, len, |images, gradients| {
        for (image, sums) in images.zip(gradients.chunks_exact_mut(len)) {
            sums.fill(0.0);
            let operands = [&input[image * len..][..len], &cotangent[image * pooled..][..pooled]];
            dispatch!(cpu, V => of_image::<V>(&one, channels, operands, sums));
        }
    });
}

#[inline(always)]
fn of_image<V: Vector>(
    geometry: &Geometry,
    channels: usize,
    [input, cotangent]: [&[f32]; 2],
    sums: &mut [f32],
) {
    let Geometry { depth, height, width, .. } = geometry;
    let (mut lines, mut places) = (Vec::new(), Vec::new());
    for (index, slopes) in cotangent.chunks_exact(width.output * channels).enumerate() {
        let line = geometry.line(index);
        lines.clear();
        for z in depth.taps_inside(line.z) {
            lines
                .extend(height.taps_inside(line.y).filter_map(|y| geometry.input_line(line, z, y)));
        }
        for (x, slopes) in slopes.chunks_exact(channels).enumerate() {
            places.clear();
            for line in &lines {
                for tap in width.taps_inside(x) {
                    places.push((line * width.input + width.position(x, tap)) * channels);
                }
            }
            let whole = channels - channels % V::LANES;
            for part in blocks(0..whole, V::LANES) {
                give::<V>(&places, [part.start, V::LANES], [input, slopes], sums);
            }
            if whole < channels {
                give::<V>(&places, [whole, channels - whole], [input, slopes], sums);
            }
        }
    }
}

/// One window, in `len` channels from `first` on.
#[inline(always)]
fn give<V: Vector>(
    places: &[usize],
    [first, len]: [usize; 2],
    [input, slopes]: [&[f32]; 2],
    sums: &mut [f32],
) {
    let (mut best, mut left) = (V::splat(f32::NEG_INFINITY), V::read(&slopes[first..first + len]));
    for place in places {
        best = best.at_least(V::read(&input[place + first..][..len]));
    }
    for place in places {
        let (value, sums) =
            (V::read(&input[place + first..][..len]), &mut sums[place + first..][..len]);
        (V::read(sums) + value.if_equal(best, left, V::zero())).write(sums);
        // What a tap takes is gone for the later ones.
        left = value.if_equal(best, V::zero(), left);
    }
}
