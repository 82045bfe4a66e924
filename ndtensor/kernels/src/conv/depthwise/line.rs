//! The inner kernels of depthwise convolution, which work along one line of the output.
//!
//! Vectors run across channels. A tile is a few neighbouring outputs, and for the common windows
//! each input is loaded once for all the outputs that it serves.

#![allow(unsafe_code)]

use std::ops::Range;

use super::Depthwise;
use crate::Cpu;
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::Sums;
use crate::simd::{Integers, LINE, Vector, prefetch_far};
use crate::window::Axis;

/// With the seven weights of the widest unrolled line, this many sums fit sixteen registers.
pub(super) const TILE: usize = 7;
/// The outputs that are computed before they are activated, so that they are still in the cache.
const STRETCH_FLOATS: usize = 2048;
/// The floats by which fetching runs ahead of the next tile.
const FETCH_DISTANCE: usize = 128;

pub(super) struct LineWork<'a> {
    pub cpu: &'a Cpu,
    pub filter: &'a Depthwise,
    pub width: Axis,
    /// The input line under each line of the window; null for padding.
    pub sources: &'a [*const f32],
    pub target: Target<'a>,
    /// Whether the data is fetched ahead. Tiles jump about too much for the processor to do that.
    pub streams: bool,
}

impl LineWork<'_> {
    /// # Safety
    /// The sources must be whole lines, and these pixels of the target the caller's to write.
    #[inline(always)]
    pub unsafe fn run<V: Integers>(&self, along: Range<usize>) {
        let Depthwise { output_channels: channels, group_outputs, .. } = *self.filter;
        let whole = channels - channels % V::LANES;
        let tiles = (STRETCH_FLOATS / TILE / channels).max(1);
        let stretch_len =
            if self.target.activation.needs_pass() { tiles * TILE } else { along.len() };
        for stretch in blocks(along, stretch_len) {
            let Axis { size, stride, dilation, .. } = self.width;
            // SAFETY: passed on to the caller.
            unsafe {
                let done = match (size, stride, dilation, group_outputs) {
                    (3, 1, 1, 1) => self.unrolled::<V, 3, 1, 1>(&stretch, whole),
                    (3, 2, 1, 1) => self.unrolled::<V, 3, 2, 1>(&stretch, whole),
                    (5, 1, 1, 1) => self.unrolled::<V, 5, 1, 1>(&stretch, whole),
                    (5, 2, 1, 1) => self.unrolled::<V, 5, 2, 1>(&stretch, whole),
                    (7, 1, 1, 1) => self.unrolled::<V, 7, 1, 1>(&stretch, whole),
                    (3, 1, 2, 1) => self.unrolled::<V, 3, 1, 2>(&stretch, whole),
                    (3, 1, 4, 1) => self.unrolled::<V, 3, 1, 4>(&stretch, whole),
                    _ => 0,
                };
                if group_outputs > 1 {
                    self.general::<V, true>(&stretch, 0);
                } else if done < channels {
                    self.general::<V, false>(&stretch, done);
                }
                if self.target.activation.needs_pass() {
                    self.target.at(stretch.start, 0).activate(self.cpu, stretch.len(), channels);
                }
            }
        }
    }

    /// Computes some pixels' first `channels`, which are whole vectors, and returns their number.
    /// `GAP` is the dilation.
    #[inline(always)]
    unsafe fn unrolled<V: Vector, const SIZE: usize, const STRIDE: usize, const GAP: usize>(
        &self,
        pixels: &Range<usize>,
        channels: usize,
    ) -> usize {
        V::enter(
            #[inline(always)]
            || {
                let (pixel_len, input) = (self.filter.input_channels, self.width.input);
                for tile in blocks(pixels.clone(), TILE) {
                    let start = self.width.position(tile.start, 0);
                    let span = (TILE - 1) * STRIDE + (SIZE - 1) * GAP + 1;
                    let inside = start < input && span <= input - start;
                    let mut weights = self.filter.weights.as_ptr();
                    let target = self.target.at(tile.start, 0);
                    for channel in (0..channels).step_by(V::LANES) {
                        if self.streams {
                            self.fetch::<V, STRIDE>(start.wrapping_add(span), channel, &target);
                        }
                        let mut sums = [V::zero(); TILE];
                        let offset = start.wrapping_mul(pixel_len).wrapping_add(channel);
                        // SAFETY: the weights have a vector for each tap, and padding is not read.
                        unsafe {
                            for &source in self.sources {
                                let first = source.wrapping_add(offset);
                                if source.is_null() {
                                } else if inside {
                                    add_line::<V, SIZE, STRIDE, GAP>(
                                        &mut sums, weights, first, pixel_len, None,
                                    );
                                } else {
                                    let edge = Some((start, input));
                                    add_line::<V, SIZE, STRIDE, GAP>(
                                        &mut sums, weights, first, pixel_len, edge,
                                    );
                                }
                                weights = weights.add(SIZE * V::LANES);
                            }
                            Sums::finish_pixels(sums, &target.at(0, channel), tile.len(), V::LANES);
                        }
                    }
                }
            },
        );
        channels
    }

    /// Fetches one vector of channels' share of what later tiles will be the first to touch: the
    /// window's last lines from the pixel `next` on, and the outputs.
    #[inline(always)]
    fn fetch<V: Vector, const STRIDE: usize>(&self, next: usize, channel: usize, target: &Target) {
        let (pixel_len, lines) = (self.filter.input_channels, (TILE * V::LANES).div_ceil(LINE));
        let ahead = FETCH_DISTANCE + channel * TILE;
        for source in self.sources.iter().rev().take(STRIDE) {
            let first =
                source.wrapping_add(next.wrapping_mul(pixel_len)).wrapping_add(ahead * STRIDE);
            for line in 0..lines * STRIDE {
                prefetch_far(first.wrapping_add(line * LINE));
            }
        }
        for line in 0..lines {
            prefetch_far(target.output.wrapping_add(TILE * target.stride + ahead + line * LINE));
        }
    }

    /// Computes some pixels' channels from `first` on, for any window. With `GROUPED`, each lane
    /// picks the inputs of its group out of a vector.
    #[inline(always)]
    unsafe fn general<V: Integers, const GROUPED: bool>(
        &self,
        pixels: &Range<usize>,
        first: usize,
    ) {
        let Depthwise { output_channels, group_inputs, group_outputs, .. } = *self.filter;
        let width = self.width;
        let span = width
            .stride
            .saturating_mul(TILE - 1)
            .saturating_add(width.dilation.saturating_mul(width.size - 1));
        V::enter(
            #[inline(always)]
            || {
                for tile in blocks(pixels.clone(), TILE) {
                    let start = width.position(tile.start, 0);
                    let inside = start < width.input && span < width.input - start;
                    let target = self.target.at(tile.start, 0);
                    for channels in blocks(first..output_channels, V::LANES) {
                        if self.streams && first == 0 {
                            self.fetch::<V, 1>(start.wrapping_add(span), channels.start, &target);
                        }
                        let (input, picks) = if GROUPED {
                            let group = channels.start / group_outputs;
                            let picks =
                                &self.filter.picks[channels.start - group * group_outputs..];
                            (group * group_inputs, V::read_integers(picks))
                        } else {
                            (channels.start, V::zero())
                        };
                        // SAFETY: passed on to the caller.
                        unsafe {
                            let sums = if inside && input + V::LANES <= self.filter.input_channels {
                                self.add_taps::<V, GROUPED, true>(
                                    start,
                                    [input, channels.start],
                                    picks,
                                )
                            } else {
                                self.add_taps::<V, GROUPED, false>(
                                    start,
                                    [input, channels.start],
                                    picks,
                                )
                            };
                            let target = target.at(0, channels.start);
                            Sums::finish_pixels(sums, &target, tile.len(), channels.len());
                        }
                    }
                }
            },
        )
    }

    /// The sums of a tile whose first window is at `start`, for a vector of inputs and of outputs.
    /// `INSIDE` promises that all those pixels and channels exist.
    #[inline(always)]
    unsafe fn add_taps<V: Integers, const GROUPED: bool, const INSIDE: bool>(
        &self,
        start: usize,
        [input, output]: [usize; 2],
        picks: V,
    ) -> [V; TILE] {
        let (width, pixel_len) = (self.width, self.filter.input_channels);
        let inputs = if GROUPED { self.filter.group_inputs } else { 1 };
        let (count, step) = (V::LANES.min(pixel_len - input), width.stride.wrapping_mul(pixel_len));
        let line_len = width.size * inputs;
        let weights = self.filter.weights[output * self.sources.len() * line_len..].as_ptr();
        let mut sums = [V::zero(); TILE];
        for (line, &source) in self.sources.iter().enumerate() {
            let (mut x, mut weights) = (start, weights.wrapping_add(line * line_len * V::LANES));
            for _ in 0..if source.is_null() { 0 } else { width.size } {
                let first = source.wrapping_add(x.wrapping_mul(pixel_len).wrapping_add(input));
                let mut values = [V::zero(); TILE];
                // SAFETY: padding is not read, and the weights have a vector for each tap and input.
                unsafe {
                    for pixel in 0..TILE {
                        let address = first.wrapping_add(step.wrapping_mul(pixel));
                        if INSIDE {
                            values[pixel] = V::load(address);
                        } else if x.wrapping_add(width.stride.wrapping_mul(pixel)) < width.input {
                            values[pixel] = V::load_first(address, count);
                        }
                    }
                    let mut picks = picks;
                    for _ in 0..inputs {
                        let weight = V::load(weights);
                        for pixel in 0..TILE {
                            let value =
                                if GROUPED { values[pixel].permute(picks) } else { values[pixel] };
                            sums[pixel] = value.mul_add(weight, sums[pixel]);
                        }
                        (weights, picks) =
                            (weights.add(V::LANES), picks.add_integers(V::splat_integer(1)));
                    }
                }
                x = x.wrapping_add(width.dilation);
            }
        }
        sums
    }
}

/// Adds one line of the window. `edge` holds the first pixel's position and the line's length,
/// unless all the pixels are known to lie inside it.
#[inline(always)]
unsafe fn add_line<V: Vector, const SIZE: usize, const STRIDE: usize, const GAP: usize>(
    sums: &mut [V; TILE],
    weights: *const f32,
    first: *const f32,
    pixel_len: usize,
    edge: Option<(usize, usize)>,
) {
    let mut taps = [V::zero(); SIZE];
    for tap in 0..SIZE {
        // SAFETY: the caller promises the weights.
        taps[tap] = unsafe { V::load(weights.add(tap * V::LANES)) };
    }
    // Each input is used up before the next is loaded, or the sums would not stay in registers.
    // The compiler would not unroll so long a loop.
    macro_rules! add_inputs {
        ($($x:literal)+) => {$(
            if const { $x < (TILE - 1) * STRIDE + (SIZE - 1) * GAP + 1 }
                && edge.is_none_or(|(start, len)| start.wrapping_add($x) < len)
            {
                // SAFETY: the caller promises the pixels that lie inside the line.
                let value = unsafe { V::load(first.wrapping_add(pixel_len.wrapping_mul($x))) };
                add_input::<V, SIZE, STRIDE, GAP>(sums, &taps, value, $x);
            }
        )+};
    }
    const { assert!((TILE - 1) * STRIDE + (SIZE - 1) * GAP <= 16) };
    add_inputs!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
}

/// Adds the input at `x` to the sums of the windows over it.
#[inline(always)]
fn add_input<V: Vector, const SIZE: usize, const STRIDE: usize, const GAP: usize>(
    sums: &mut [V; TILE],
    taps: &[V; SIZE],
    value: V,
    x: usize,
) {
    for tap in 0..SIZE {
        let start = x.wrapping_sub(tap * GAP);
        if start.is_multiple_of(STRIDE) && start / STRIDE < TILE {
            sums[start / STRIDE] = value.mul_add(taps[tap], sums[start / STRIDE]);
        }
    }
}
