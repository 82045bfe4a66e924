//! Winograd's minimal filtering for 3x3, 1x3 and 1x5 windows: 4, 2.25 and 2.5 times fewer products.
//!
//! A block of input tiles and the weights are taken to 36 or 8 points, each point is one matrix
//! product over the channels, and the results are taken back. Weights are transformed as they are
//! needed, from the direct algorithm's own packing. That costs a little arithmetic, but no load
//! time, no memory, and a quarter of the memory traffic.

mod points;
mod transforms;

use std::ops::Range;

use points::{outputs, points};

use crate::cpu::{blocks, even_part};
use crate::epilogue::Target;
use crate::matrix::{Panel, RowTable, multiply_panel};
use crate::memory::Scratch;
use crate::simd::MAX_LANES;
use crate::window::{Axis, Geometry};
use crate::{Cpu, PackedMatrix, Reduction, reduce};

/// The most tiles that share one transformation of the weights.
const MAX_BLOCK_TILES: usize = 54;
/// Smaller convolutions keep the direct algorithm's better rounding, as they have little to gain.
const MIN_PRODUCTS: usize = 2 << 20;
/// This bounds the scratch memory.
const MAX_CHANNELS: usize = 2048;

/// The input channels whose weights are transformed at a time, for a window's height.
const fn pass_channels(window_height: usize) -> usize {
    if window_height == 1 { 128 } else { 32 }
}

pub(super) struct Winograd<'a> {
    cpu: &'a Cpu,
    geometry: &'a Geometry,
    weights: &'a PackedMatrix,
    input: &'a [f32],
    channels: usize,
    /// The tiles down and across one plane of the output.
    grid: [usize; 2],
    tiles: usize,
}

impl<'a> Winograd<'a> {
    /// Plans an ungrouped convolution, if this algorithm applies to it and is the faster.
    pub fn plan(
        cpu: &'a Cpu,
        geometry: &'a Geometry,
        weights: &'a PackedMatrix,
        input: &'a [f32],
    ) -> Option<Self> {
        let Geometry { batch, depth, height, width } = geometry;
        let is_plain = |axis: &Axis| axis.stride == 1 && axis.dilation == 1;
        let applies = matches!((height.size, width.size), (3, 3) | (1, 3 | 5))
            && (depth.is_pointwise() && is_plain(height) && is_plain(width))
            && weights.is_in_panels();
        if !applies {
            return None;
        }
        let [down, across] = outputs([height.size, width.size]);
        let grid = [height.output.div_ceil(down), width.output.div_ceil(across)];
        let tiles = batch * depth.output * grid[0] * grid[1];
        let channels = weights.rows() / geometry.taps();
        let plan = Self { cpu, geometry, weights, input, channels, grid, tiles };
        (plan.is_faster() && plan.input_is_finite()).then_some(plan)
    }

    fn is_faster(&self) -> bool {
        /// Transforming one vector, of data or of weights, in multiply-adds.
        const TRANSFORM: f32 = 6.0;
        let pixels = self.geometry.pixels();
        let products = pixels.saturating_mul(self.weights.rows() * self.weights.columns());
        // Checking the input must not outweigh the work, as it would for one line of an image.
        let is_excerpt = self.input.len() > 2 * pixels * self.channels;
        if is_excerpt || products < MIN_PRODUCTS || self.channels > MAX_CHANNELS {
            return false;
        }
        let vectors = |count: usize| count.div_ceil(self.cpu.level().lanes()) as f32;
        let (inputs, outputs) = (vectors(self.channels), vectors(self.weights.columns()));
        let (tiles, blocks) = (self.tiles as f32, self.tiles.div_ceil(MAX_BLOCK_TILES) as f32);
        let per_point = self.channels as f32 * outputs * (tiles + blocks * TRANSFORM)
            + tiles * (inputs + outputs) * TRANSFORM;
        let direct = pixels as f32 * self.weights.rows() as f32 * outputs;
        per_point * (self.points() as f32) < 0.85 * direct
    }

    /// The transforms would spread a NaN or an infinity to outputs that never read it.
    fn input_is_finite(&self) -> bool {
        let mut sum = [0.0];
        reduce(self.cpu, Reduction::Sum, [1, self.input.len(), 1], self.input, &mut sum);
        sum[0].is_finite()
    }

    fn points(&self) -> usize {
        points(self.geometry.height.size).iter().product()
    }

    /// # Safety
    /// The input and the target must have the geometry's pixels and the weights' channels.
    pub unsafe fn run(&self, target: &Target) {
        let (threads, panels) = (self.cpu.threads(), self.weights.panels());
        let mut block_count = self.tiles.div_ceil(MAX_BLOCK_TILES);
        // Tasks that share tiles each transform them, which is cheaper than sharing weights.
        let panel_parts = threads.div_ceil(block_count).min(panels);
        if panel_parts == 1 {
            block_count = block_count.next_multiple_of(threads).min(self.tiles);
        }
        self.cpu.for_each(block_count * panel_parts, |task| {
            let tiles = even_part(self.tiles, block_count, task / panel_parts);
            let panels = even_part(panels, panel_parts, task % panel_parts);
            // SAFETY: tasks have disjoint tiles or panels.
            unsafe { self.run_block(tiles, panels, target) }
        });
    }

    unsafe fn run_block(&self, tiles: Range<usize>, panels: Range<usize>, target: &Target) {
        let width = self.weights.panel(0).1.stride;
        let (points, rows) = (self.points(), tiles.len());
        let pass_len = pass_channels(self.geometry.height.size);
        let passes = self.channels.div_ceil(pass_len);
        let mut inputs = Planes::new(passes * points, rows, pass_len);
        let mut sums = Planes::new(points, rows, width);
        let mut weights = Planes::new(points, pass_len, width);

        self.transform_inputs(tiles.clone(), &mut inputs);
        let pointers: [_; MAX_BLOCK_TILES] =
            std::array::from_fn(|row| inputs.at(0, row).cast_const());

        for index in panels {
            let (columns, panel) = self.weights.panel(index);
            for (pass, channels) in blocks(0..self.channels, pass_len).enumerate() {
                self.transform_weights(&panel, channels.clone(), &mut weights);
                for point in 0..points {
                    let shift = (pass * points + point) * inputs.plane_len;
                    let left =
                        RowTable { pointers: &pointers[..rows], rows, piece_len: pass_len, shift };
                    let right = Panel {
                        start: weights.at(point, 0),
                        stride: width,
                        columns: panel.stride,
                        upcoming: self.upcoming(&panel, &channels, point),
                    };
                    let target = Target::plain(sums.at(point, 0), width).for_pass(pass == 0, false);
                    // SAFETY: all three operands are planes of these sizes.
                    unsafe { multiply_panel(self.cpu, &left, 0..channels.len(), &right, &target) };
                }
            }
            // SAFETY: passed on to the caller.
            unsafe { self.transform_outputs(tiles.clone(), &mut sums, columns, target) };
        }
    }

    /// A point's share of the packed weights that the next pass will transform.
    fn upcoming(&self, panel: &Panel, channels: &Range<usize>, point: usize) -> *const f32 {
        let next = if channels.end < self.channels { channels.end } else { self.weights.rows() };
        let row = point * self.geometry.taps() * channels.len() / self.points();
        let (tap, channel) = (row / channels.len(), row % channels.len());
        panel.start.wrapping_add((next + tap * self.channels + channel) * panel.stride)
    }
}

/// Scratch that holds a matrix for each point.
struct Planes {
    data: Scratch,
    row_len: usize,
    plane_len: usize,
}

impl Planes {
    fn new(points: usize, rows: usize, row_len: usize) -> Self {
        // An odd number of cache lines keeps the planes out of each other's cache sets.
        let plane_len = ((rows * row_len).div_ceil(MAX_LANES) | 1) * MAX_LANES;
        Self { data: Scratch::new(points * plane_len), row_len, plane_len }
    }

    #[inline(always)]
    fn at(&mut self, point: usize, row: usize) -> *mut f32 {
        self.data.as_mut_ptr().wrapping_add(point * self.plane_len + row * self.row_len)
    }
}
