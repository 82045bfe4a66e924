//! Maxima and averages over a window that slides over a channels-last array.

use std::ops::Range;

use crate::cpu::blocks;
use crate::simd::{Vector, dispatch};
use crate::window::{Axis, Geometry, Line, volume};
use crate::{Cpu, Extent, Window};

/// The vectors of channels that are pooled side by side.
const WIDTH: usize = 4;

/// What a window yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    /// The largest input that is not NaN, or minus infinity if there is none.
    Max,
    /// The same, but at least `f32::MIN`.
    FiniteMax,
    /// The mean of the inputs, padding left out; 0 if there is only padding.
    Average,
    /// The mean with the stated padding counted as zeros. Taps beyond that padding are left out.
    AverageWithPadding,
}

/// Pools `[batch, inputs.., channels]` into `[batch, outputs.., channels]`.
///
/// For the mean over all positions, see [`reduce`](crate::reduce()).
///
/// # Panics
/// If a length disagrees with the extents.
pub fn pool(
    cpu: &Cpu,
    pooling: Pooling,
    [batch, channels]: [usize; 2],
    windows: &[Window],
    extents: &[Extent],
    input: &[f32],
    output: &mut [f32],
) {
    let geometry = Geometry::new(batch, windows, extents);
    geometry.check_lengths([input.len(), output.len()], [channels; 2]);
    let work = Work { pooling, geometry, channels, input };
    let cost = volume(&[channels.max(8), geometry.taps() / 2 + 1]);
    cpu.for_each_rows(output, channels, cost, |pixels, output| {
        dispatch!(cpu, V => match pooling {
            Pooling::Max | Pooling::FiniteMax => work.run::<V, true>(pixels, output),
            _ => work.run::<V, false>(pixels, output),
        });
    });
}

struct Work<'a> {
    pooling: Pooling,
    geometry: Geometry,
    channels: usize,
    input: &'a [f32],
}

/// One output pixel, and its taps that read the input along each axis.
struct Pixel {
    line: Line,
    x: usize,
    taps: [Range<usize>; 3],
    count: f32,
}

impl Work<'_> {
    #[inline(always)]
    fn run<V: Vector, const MAX: bool>(&self, pixels: Range<usize>, output: &mut [f32]) {
        let Geometry { depth, height, width, .. } = &self.geometry;
        let mut outputs = output.chunks_exact_mut(self.channels);
        let wide = self.channels - self.channels % (WIDTH * V::LANES);
        for (line, along) in self.geometry.segments(pixels) {
            let line_count = self.count(depth, line.z) * self.count(height, line.y);
            for (x, output) in along.zip(&mut outputs) {
                let taps =
                    [depth.taps_inside(line.z), height.taps_inside(line.y), width.taps_inside(x)];
                let count = if MAX { 1.0 } else { (line_count * self.count(width, x)).max(1.0) };
                let pixel = Pixel { line, x, taps, count };
                for part in blocks(0..wide, WIDTH * V::LANES) {
                    self.combine::<V, MAX, WIDTH>(&pixel, part.start, &mut output[part]);
                }
                for part in blocks(wide..self.channels, V::LANES) {
                    self.combine::<V, MAX, 1>(&pixel, part.start, &mut output[part]);
                }
            }
        }
    }

    /// An axis's factor in an average's divisor.
    #[inline(always)]
    fn count(&self, axis: &Axis, output: usize) -> f32 {
        if self.pooling == Pooling::AverageWithPadding {
            let padded = axis.pad_before.saturating_add(axis.input).saturating_add(axis.pad_after);
            axis.taps_before(output, padded) as f32
        } else {
            axis.taps_inside(output).len() as f32
        }
    }

    #[inline(always)]
    fn combine<V: Vector, const MAX: bool, const N: usize>(
        &self,
        pixel: &Pixel,
        channel: usize,
        output: &mut [f32],
    ) {
        let (width, len) = (&self.geometry.width, if N == 1 { output.len() } else { N * V::LANES });
        let start = match self.pooling {
            Pooling::Max => f32::NEG_INFINITY,
            Pooling::FiniteMax => f32::MIN,
            _ => 0.0,
        };
        let mut totals = [V::splat(start); N];
        for tap_z in pixel.taps[0].clone() {
            for tap_y in pixel.taps[1].clone() {
                let Some(line) = self.geometry.input_line(pixel.line, tap_z, tap_y) else {
                    continue;
                };
                for tap_x in pixel.taps[2].clone() {
                    let at = (line * width.input + width.position(pixel.x, tap_x)) * self.channels;
                    let values = &self.input[at + channel..][..len];
                    for v in 0..N {
                        let value = V::read(&values[v * V::LANES..]);
                        totals[v] = if MAX { totals[v].at_least(value) } else { totals[v] + value };
                    }
                }
            }
        }
        for v in 0..N {
            let result = if MAX { totals[v] } else { totals[v] / V::splat(pixel.count) };
            result.write(&mut output[..len][v * V::LANES..]);
        }
    }
}
