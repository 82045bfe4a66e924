//! Convolution in which each output channel reads one input channel.
//!
//! Vectors run across channels. A tile is a few neighbouring outputs of one line, and for the
//! common windows each input is loaded once for all the outputs that it serves.

use std::ops::Range;

use super::Filter;
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::{Sums, pack_panel};
use crate::memory::{Aligned, Scratch};
use crate::simd::{MAX_LANES, Vector, dispatch};
use crate::window::{Axis, Geometry, volume};
use crate::{Cpu, OutOfMemory};

/// With the seven weights of the widest unrolled line, this many sums fit sixteen registers.
const TILE: usize = 7;

#[derive(Debug)]
pub(crate) struct Depthwise {
    /// For each vector of output channels, a vector for each tap.
    weights: Aligned,
    input_channels: usize,
    multiplier: usize,
}

impl Depthwise {
    pub fn suits<T>(cpu: &Cpu, filter: &Filter<T>) -> bool {
        let multipliers = 1..cpu.level().lanes();
        filter.groups > 1
            && filter.group_inputs() == 1
            && multipliers.contains(&filter.group_outputs())
    }

    pub fn new(cpu: &Cpu, filter: &Filter) -> Result<Self, OutOfMemory> {
        let (lanes, taps, channels) = (cpu.level().lanes(), filter.taps(), filter.output_channels);
        let (matrix, _) = filter.as_matrix().expect("one input channel makes a matrix");
        let mut weights = Aligned::zeroed(volume(&[channels.div_ceil(lanes), taps, lanes]))?;
        for (part, target) in blocks(0..channels, lanes).zip(weights.chunks_mut(taps * lanes)) {
            let scale = filter.scale.map(|scale| &scale[part.clone()]);
            pack_panel(cpu, &matrix.part(0..taps, part), scale, 1, target, lanes);
        }
        Ok(Self { weights, input_channels: filter.groups, multiplier: filter.group_outputs() })
    }

    /// # Safety
    /// The input and the target must have the geometry's pixels, at least one for the target, and
    /// the filter's channels.
    pub unsafe fn run(&self, cpu: &Cpu, geometry: &Geometry, input: &[f32], target: &Target) {
        let Geometry { depth, height, width, .. } = geometry;
        let (tiles, taps) = (width.output.div_ceil(TILE), geometry.taps());
        let channels = self.input_channels * self.multiplier;
        let tile_cost = volume(&[TILE, channels, taps / 4 + 1]);
        cpu.for_each_range(geometry.lines() * tiles, tile_cost, |range| {
            let mut scratch = Scratch::for_pointers(depth.size * height.size);
            let sources = scratch.as_pointers();
            for index in range.start / tiles..range.end.div_ceil(tiles) {
                let line = geometry.line(index);
                for (tap_z, sources) in sources.chunks_mut(height.size).enumerate() {
                    for (tap_y, source) in sources.iter_mut().enumerate() {
                        *source = geometry
                            .input_line(line, tap_z, tap_y)
                            .map_or(std::ptr::null(), |line| {
                                input[line * width.input * self.input_channels..].as_ptr()
                            });
                    }
                }
                let first = range.start.saturating_sub(index * tiles) * TILE;
                let along = first..width.output.min((range.end - index * tiles) * TILE);
                let target = target.at(index * width.output, 0);
                let line = LineWork { cpu, filter: self, width: *width, sources, target };
                // SAFETY: the sources are whole input lines, and tasks have disjoint tiles.
                dispatch!(cpu, V => unsafe { line.run::<V>(along) });
            }
        });
    }
}

struct LineWork<'a> {
    cpu: &'a Cpu,
    filter: &'a Depthwise,
    width: Axis,
    /// The input line under each line of the window; null for padding.
    sources: &'a [*const f32],
    target: Target,
}

impl LineWork<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(&self, along: Range<usize>) {
        let Depthwise { input_channels, multiplier, .. } = *self.filter;
        let channels = input_channels * multiplier;
        let whole = channels - channels % V::LANES;
        for tile in blocks(along, TILE) {
            let Axis { size, stride, dilation, .. } = self.width;
            // SAFETY: passed on to the caller.
            unsafe {
                let done = match (size, stride, dilation, multiplier) {
                    (3, 1, 1, 1) => self.unrolled::<V, 3, 1>(&tile, whole),
                    (3, 2, 1, 1) => self.unrolled::<V, 3, 2>(&tile, whole),
                    (5, 1, 1, 1) => self.unrolled::<V, 5, 1>(&tile, whole),
                    (5, 2, 1, 1) => self.unrolled::<V, 5, 2>(&tile, whole),
                    (7, 1, 1, 1) => self.unrolled::<V, 7, 1>(&tile, whole),
                    _ => 0,
                };
                for part in blocks(done..channels, V::LANES) {
                    self.general::<V>(&tile, part);
                }
                if self.target.activation.needs_pass() {
                    self.target.at(tile.start, 0).activate(self.cpu, tile.len(), channels);
                }
            }
        }
    }

    /// Computes a tile's first `channels`, which are whole vectors, and returns their number.
    #[inline(always)]
    unsafe fn unrolled<V: Vector, const SIZE: usize, const STRIDE: usize>(
        &self,
        tile: &Range<usize>,
        channels: usize,
    ) -> usize {
        V::enter(
            #[inline(always)]
            || {
                let (pixel_len, input) = (self.filter.input_channels, self.width.input);
                let start = self.width.position(tile.start, 0);
                let span = (TILE - 1) * STRIDE + SIZE;
                let inside = start < input && span <= input - start;
                let mut weights = self.filter.weights.as_ptr();
                let target = self.target.at(tile.start, 0);
                for channel in (0..channels).step_by(V::LANES) {
                    let mut sums = [V::zero(); TILE];
                    let offset = start.wrapping_mul(pixel_len).wrapping_add(channel);
                    // SAFETY: the weights have a vector for each tap, and padding is not read.
                    unsafe {
                        for &source in self.sources {
                            if !source.is_null() {
                                let first = source.wrapping_add(offset);
                                if inside {
                                    add_line::<V, SIZE, STRIDE>(
                                        &mut sums, weights, first, pixel_len, None,
                                    );
                                } else {
                                    add_line::<V, SIZE, STRIDE>(
                                        &mut sums,
                                        weights,
                                        first,
                                        pixel_len,
                                        Some((start, input)),
                                    );
                                }
                            }
                            weights = weights.add(SIZE * V::LANES);
                        }
                        Sums::finish_pixels(sums, &target.at(0, channel), tile.len(), V::LANES);
                    }
                }
            },
        );
        channels
    }

    /// Computes up to a vector of a tile's channels, for any window and multiplier.
    #[inline(always)]
    unsafe fn general<V: Vector>(&self, tile: &Range<usize>, channels: Range<usize>) {
        let Depthwise { input_channels, multiplier, .. } = *self.filter;
        let (mut first, mut spread) = (channels.start, None);
        if multiplier > 1 {
            first /= multiplier;
            let mut lanes = [0.0; MAX_LANES];
            for (lane, channel) in lanes.iter_mut().zip(channels.clone()) {
                *lane = f32::from_bits((channel / multiplier - first) as u32);
            }
            spread = Some(V::read(&lanes));
        }
        let count = V::LANES.min(input_channels - first);
        let mut weights =
            &self.filter.weights[channels.start * self.sources.len() * self.width.size..];
        let mut sums = [V::zero(); TILE];
        for &source in self.sources {
            for tap in 0..if source.is_null() { 0 } else { self.width.size } {
                let weight = V::read(&weights[tap * V::LANES..][..V::LANES]);
                let mut x = self.width.position(tile.start, tap);
                for sum in &mut sums {
                    if x < self.width.input {
                        // SAFETY: the pixel lies in the line, and has these channels.
                        let mut value =
                            unsafe { V::load_first(source.add(x * input_channels + first), count) };
                        if let Some(spread) = spread {
                            value = value.permute(spread);
                        }
                        *sum = value.mul_add(weight, *sum);
                    }
                    x = x.wrapping_add(self.width.stride);
                }
            }
            weights = &weights[self.width.size * V::LANES..];
        }
        // SAFETY: passed on to the caller.
        unsafe {
            Sums::finish_pixels(
                sums,
                &self.target.at(tile.start, channels.start),
                tile.len(),
                channels.len(),
            )
        }
    }
}

/// Adds one line of the window. `edge` holds the first pixel's position and the line's length,
/// unless all the pixels are known to lie inside it.
#[inline(always)]
unsafe fn add_line<V: Vector, const SIZE: usize, const STRIDE: usize>(
    sums: &mut [V; TILE],
    weights: *const f32,
    first: *const f32,
    pixel_len: usize,
    edge: Option<(usize, usize)>,
) {
    let mut values = [V::zero(); 2 * TILE + 3];
    for x in 0..(TILE - 1) * STRIDE + SIZE {
        if edge.is_none_or(|(start, len)| start.wrapping_add(x) < len) {
            // SAFETY: the caller promises the pixels that lie inside the line.
            values[x] = unsafe { V::load(first.wrapping_add(x * pixel_len)) };
        }
    }
    for tap in 0..SIZE {
        // SAFETY: the caller promises the weights.
        let weight = unsafe { V::load(weights.add(tap * V::LANES)) };
        for pixel in 0..TILE {
            sums[pixel] = values[pixel * STRIDE + tap].mul_add(weight, sums[pixel]);
        }
    }
}
