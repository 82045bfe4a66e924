//! Winograd's minimal filtering for 3x3 windows and for rows of taps: 4 and about 2.3 times fewer
//! products. A row of more than five taps is cut into segments of four, which count as further channels.
//!
//! A block of input tiles and the weights are taken to 36 or 8 points, each point is one matrix
//! product over the channels, and the results are taken back. Weights are transformed in each run,
//! from the direct algorithm's own packing. That costs a little arithmetic, but no load time, no
//! lasting memory, and a quarter of the memory traffic.
//!
//! The transforms spread each input's rounding error, and a NaN, to outputs that never read it.
//! [`guard`] says which tiles and filters are left to the direct algorithm for that.

#![allow(unsafe_code)]

pub(super) mod guard;
mod points;
mod transforms;

use std::ops::Range;

use points::{outputs, points};

use super::Patches;
use crate::cpu::{blocks, even_part};
use crate::epilogue::Target;
use crate::matrix::{Fetch, Panel, RowTable, Upcoming, multiply_panel};
use crate::memory::Scratch;
use crate::simd::{LINE, MAX_LANES};
use crate::window::{Axis, Geometry};
use crate::{Cpu, PackedMatrix};

/// The most tiles in a block that transforms the weights for itself.
const MAX_BLOCK_TILES: usize = 64;
/// Blocks that share transformed weights are small, so that their planes stay in the cache.
const SHARING_BLOCK_TILES: usize = 18;
/// Larger transformed weights are made anew faster than they are read back from memory.
const MAX_SHARED_FLOATS: usize = 640 * 1024;
/// Smaller convolutions keep the direct algorithm's better rounding, as they have little to gain.
const MIN_PRODUCTS: usize = 2 << 20;
/// This bounds the scratch memory.
const MAX_CHANNELS: usize = 2048;

pub(super) struct Winograd<'a> {
    cpu: &'a Cpu,
    geometry: &'a Geometry,
    weights: &'a PackedMatrix,
    input: &'a [f32],
    patches: &'a Patches<'a>,
    /// The input's channels, times the segments.
    channels: usize,
    segments: usize,
    /// The taps of a segment.
    window: [usize; 2],
    /// The tiles down and across one plane of the output.
    grid: [usize; 2],
    tiles: usize,
    /// Whether all the weights are transformed first, once for all blocks.
    shares_weights: bool,
    /// The input channels that are multiplied at a time.
    pass_len: usize,
}

impl<'a> Winograd<'a> {
    /// Plans an ungrouped convolution, if this algorithm applies to it and is the faster.
    pub fn plan(
        cpu: &'a Cpu,
        geometry: &'a Geometry,
        weights: &'a PackedMatrix,
        input: &'a [f32],
        patches: &'a Patches<'a>,
    ) -> Option<Self> {
        let Geometry { batch, depth, height, width } = geometry;
        let is_plain = |axis: &Axis| {
            axis.stride == 1 && axis.input >= axis.dilation && guard::always_reads_input(axis)
        };
        let (window, segments) = match (height.size, width.size) {
            (3, 3) => ([3, 3], 1),
            (1, taps @ 3..=5) => ([1, taps], 1),
            (1, taps @ 6..) => ([1, 4], taps.div_ceil(4)),
            _ => return None,
        };
        let inputs = weights.rows() / geometry.taps();
        // With segments, tiles that touch the padding are computed directly.
        let is_long = width.output / width.dilation >= 8 * (width.size + 8);
        let applies = (depth.is_pointwise() && is_plain(height) && is_plain(width))
            && (segments == 1 || inputs.is_multiple_of(MAX_LANES) && is_long)
            && weights.is_in_panels();
        if !applies {
            return None;
        }
        let [down, across] = outputs(window);
        let count = |axis: &Axis, step| axis.output.div_ceil(step * axis.dilation) * axis.dilation;
        let grid = [count(height, down), count(width, across)];
        let (tiles, channels) = (batch * depth.output * grid[0] * grid[1], inputs * segments);
        let points: usize = points(height.size).iter().product();
        let transformed = (points * channels).saturating_mul(weights.columns());
        let shares_weights = tiles > MAX_BLOCK_TILES && transformed <= MAX_SHARED_FLOATS;
        let pass_len = match height.size {
            _ if shares_weights => channels.next_multiple_of(MAX_LANES),
            1 => 128,
            _ => 32,
        };
        let plan = Self {
            cpu,
            geometry,
            weights,
            input,
            patches,
            channels,
            segments,
            window,
            grid,
            tiles,
            shares_weights,
            pass_len,
        };
        plan.is_faster().then_some(plan)
    }

    fn is_faster(&self) -> bool {
        /// Transforming one vector of data, and one of weights, in multiply-adds.
        const TRANSFORMS: [f32; 2] = [9.0, 6.0];
        let pixels = self.geometry.pixels();
        let products = pixels.saturating_mul(self.weights.rows() * self.weights.columns());
        if products < MIN_PRODUCTS || self.channels > MAX_CHANNELS {
            return false;
        }
        let vectors = |count: usize| count.div_ceil(self.cpu.level().lanes()) as f32;
        let (inputs, outputs) = (vectors(self.channels), vectors(self.weights.columns()));
        let repeats = if self.shares_weights { 1 } else { self.tiles.div_ceil(MAX_BLOCK_TILES) };
        let tiles = self.tiles as f32;
        let per_point = self.channels as f32 * outputs * (tiles + repeats as f32 * TRANSFORMS[1])
            + tiles * (inputs + outputs) * TRANSFORMS[0];
        let direct = pixels as f32 * self.weights.rows() as f32 * outputs;
        per_point * (self.points() as f32) < 0.9 * direct
    }

    fn points(&self) -> usize {
        points(self.geometry.height.size).iter().product()
    }

    /// The distance between the rows of the widest panel.
    fn width(&self) -> usize {
        self.weights.panel(0).1.stride
    }

    /// # Safety
    /// The input and the target must have the geometry's pixels and the weights' channels.
    pub unsafe fn run(&self, target: &Target) {
        let (threads, panels) = (self.cpu.threads(), self.weights.panels());
        let shared = self.shares_weights.then(|| self.transform_all_weights());
        let shared = shared.as_ref().map(|(_, planes)| planes);
        let block_tiles = if self.shares_weights { SHARING_BLOCK_TILES } else { MAX_BLOCK_TILES };
        let mut block_count = self.tiles.div_ceil(block_tiles);
        // Tasks that share tiles each transform them, which is cheaper than sharing weights.
        let panel_parts = threads.div_ceil(block_count).min(panels);
        if panel_parts == 1 {
            block_count = block_count.next_multiple_of(threads).min(self.tiles);
        }
        self.cpu.for_each(block_count * panel_parts, |task| {
            let tiles = even_part(self.tiles, block_count, task / panel_parts);
            let panels = even_part(panels, panel_parts, task % panel_parts);
            // SAFETY: tasks have disjoint tiles or panels.
            unsafe { self.run_block(tiles, panels, shared, target) }
        });
    }

    /// Makes a plane for each panel and point.
    fn transform_all_weights(&self) -> (Scratch, Planes) {
        let (points, channels, panels) = (self.points(), self.channels, self.weights.panels());
        let (memory, planes) = Planes::new(panels * points, channels, self.width());
        self.cpu.for_each_range(panels * channels, points * self.width(), |rows| {
            for index in rows.start / channels..rows.end.div_ceil(channels) {
                let own = rows.start.saturating_sub(index * channels)
                    ..channels.min(rows.end - index * channels);
                let planes = planes.starting_at(index * points, own.start);
                // SAFETY: the planes have these rows, and no other task has them.
                unsafe { self.transform_weights(&self.weights.panel(index).1, own, planes) };
            }
        });
        (memory, planes)
    }

    unsafe fn run_block(
        &self,
        tiles: Range<usize>,
        panels: Range<usize>,
        shared: Option<&Planes>,
        target: &Target,
    ) {
        let (points, rows, width, pass_len) =
            (self.points(), tiles.len(), self.width(), self.pass_len);
        let passes = self.channels.div_ceil(pass_len);
        let (_inputs, inputs) = Planes::new(passes * points, rows, pass_len);
        let (_sums, sums) = Planes::new(points, rows, width);
        let (_own, own) = Planes::new(if shared.is_some() { 0 } else { points }, pass_len, width);
        let pointers: [_; MAX_BLOCK_TILES] =
            std::array::from_fn(|row| inputs.at(0, row).cast_const());

        // SAFETY: all operands are planes of these sizes, and the caller vouches for the target.
        unsafe {
            let is_even = self.transform_inputs(tiles.clone(), inputs);
            for index in panels.clone() {
                let (columns, panel) = self.weights.panel(index);
                let weights = shared.map_or(own, |all| all.starting_at(index * points, 0));
                for (pass, channels) in blocks(0..self.channels, pass_len).enumerate() {
                    if shared.is_none() {
                        self.transform_weights(&panel, channels.clone(), weights);
                    }
                    for point in 0..points {
                        let left = RowTable {
                            pointers: &pointers[..rows],
                            rows,
                            piece_len: pass_len,
                            shift: (pass * points + point) * inputs.plane_len,
                        };
                        let upcoming = match shared {
                            Some(_) => {
                                Upcoming { start: weights.at(point + 1, 0), len: weights.plane_len }
                            }
                            None => self.upcoming(&panel, &channels, point),
                        };
                        let start = weights.at(point, 0);
                        let right = Panel { start, stride: width, columns: panel.stride, upcoming };
                        let sums =
                            Target::plain(sums.at(point, 0), width).for_pass(pass == 0, false);
                        multiply_panel(self.cpu, &left, 0..channels.len(), &right, &sums);
                    }
                }
                self.transform_outputs(tiles.clone(), &is_even, sums, columns, target);
            }
            for (tile, _) in tiles.zip(is_even).filter(|(_, is_even)| !is_even) {
                self.run_directly(tile, panels.clone(), target);
            }
        }
    }

    unsafe fn run_directly(&self, tile: usize, panels: Range<usize>, target: &Target) {
        let Geometry { height, width, .. } = self.geometry;
        let (step, gap) = (outputs(self.window), width.dilation);
        let [image, top, left] = self.locate(tile, step);
        let (pixels, run) =
            (outputs_from(width, left, step[1]), if gap == 1 { step[1] } else { 1 });
        for y in (0..outputs_from(height, top, step[0])).map(|y| top + y * height.dilation) {
            for run in blocks(0..pixels, run) {
                let first = (image * height.output + y) * width.output + left + run.start * gap;
                self.patches.with_table(first..first + run.len(), |table| {
                    let target = target.at(first, 0);
                    // SAFETY: the table covers the filter, and the caller vouches for the tile.
                    unsafe {
                        self.weights.multiply(
                            self.cpu,
                            table,
                            panels.clone(),
                            Fetch::Nothing,
                            &target,
                        )
                    };
                });
            }
        }
    }

    /// A point's share of the packed weights that the next pass will transform.
    fn upcoming(&self, panel: &Panel, channels: &Range<usize>, point: usize) -> Upcoming {
        let inputs = self.channels / self.segments;
        let next = match channels.end < self.channels {
            true => channels.end / inputs * self.window[1] * inputs + channels.end % inputs,
            false => self.weights.rows(),
        };
        // Each tap has a stretch of its own, over which some of the points spread.
        let parts = if self.geometry.height.size == 1 { 1 } else { 4 };
        let (tap, len) = (point / parts, self.pass_len * panel.stride / parts);
        if tap >= self.window[0] * self.window[1] {
            return Upcoming::NONE;
        }
        let offset = (next + tap * inputs) * panel.stride + point % parts * len;
        Upcoming { start: panel.start.wrapping_add(offset), len }
    }
}

/// How many of a tile's `step` outputs along an axis exist, from `first` on.
#[inline(always)]
fn outputs_from(axis: &Axis, first: usize, step: usize) -> usize {
    match axis.dilation {
        1 => step.min(axis.output - first),
        gap => step.min(axis.output.saturating_sub(first).div_ceil(gap)),
    }
}

/// Where a matrix for each point lies in scratch memory.
#[derive(Clone, Copy)]
struct Planes {
    start: *mut f32,
    row_len: usize,
    plane_len: usize,
}

// SAFETY: using the addresses is unsafe, and tasks promise to write only their own rows.
unsafe impl Sync for Planes {}

impl Planes {
    /// The planes are valid while the scratch lives.
    fn new(planes: usize, rows: usize, row_len: usize) -> (Scratch, Self) {
        // An odd number of cache lines keeps the planes out of each other's cache sets.
        let plane_len = ((rows * row_len).div_ceil(LINE) | 1) * LINE;
        let mut memory = Scratch::new(planes * plane_len);
        let start = memory.as_mut_ptr();
        (memory, Self { start, row_len, plane_len })
    }

    #[inline(always)]
    fn at(&self, plane: usize, row: usize) -> *mut f32 {
        self.start.wrapping_add(plane * self.plane_len + row * self.row_len)
    }

    fn starting_at(&self, plane: usize, row: usize) -> Self {
        Self { start: self.at(plane, row), ..*self }
    }
}
