//! Convolution in which each output channel reads one input channel, or a small group of them.

#![allow(unsafe_code)]

mod line;

use line::{LineWork, TILE};

use super::Filter;
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::pack_panel;
use crate::memory::{Aligned, Scratch};
use crate::simd::dispatch;
use crate::window::{Geometry, volume};
use crate::{Cpu, OutOfMemory};

/// A smaller input is likely to be in the second-level cache.
const MIN_FETCHED_FLOATS: usize = 128 * 1024;

#[derive(Debug)]
pub(crate) struct Depthwise {
    /// For each vector of output channels, a vector for each tap and input of a group.
    weights: Aligned,
    input_channels: usize,
    output_channels: usize,
    group_inputs: usize,
    group_outputs: usize,
    /// For the first few outputs, the first input of their group.
    picks: Box<[i32]>,
}

impl Depthwise {
    /// Whether one vector of inputs serves each vector of outputs.
    pub fn suits<T>(cpu: &Cpu, filter: &Filter<T>) -> bool {
        let (lanes, inputs, outputs) =
            (cpu.level().lanes(), filter.group_inputs(), filter.group_outputs());
        filter.groups > 1
            && (1..lanes).contains(&outputs)
            && (inputs == 1 || ((1..=outputs).contains(&inputs) && lanes.is_multiple_of(outputs)))
    }

    pub fn new(cpu: &Cpu, filter: &Filter) -> Result<Self, OutOfMemory> {
        let (lanes, channels) = (cpu.level().lanes(), filter.output_channels);
        let mut gathered = Vec::new();
        let (matrix, taps) = filter.to_matrix(&mut gathered)?;
        let rows = matrix.rows;
        let mut weights = Aligned::zeroed(volume(&[channels.div_ceil(lanes), rows, lanes]))?;
        for (part, target) in blocks(0..channels, lanes).zip(weights.chunks_mut(rows * lanes)) {
            let scale = filter.scale.map(|scale| &scale[part.clone()]);
            pack_panel(cpu, &matrix.part(0..rows, part), scale, taps, target, lanes);
        }
        Ok(Self {
            weights,
            input_channels: filter.input_channels,
            output_channels: channels,
            group_inputs: filter.group_inputs(),
            group_outputs: filter.group_outputs(),
            picks: (0..2 * lanes)
                .map(|output| (output / filter.group_outputs() * filter.group_inputs()) as i32)
                .collect(),
        })
    }

    /// # Safety
    /// The input and the target must have the geometry's pixels, at least one for the target, and
    /// the filter's channels.
    pub unsafe fn run(&self, cpu: &Cpu, geometry: &Geometry, input: &[f32], target: &Target) {
        let Geometry { depth, height, width, .. } = geometry;
        let (tiles, taps) = (width.output.div_ceil(TILE), geometry.taps());
        let tile_cost = volume(&[TILE, self.output_channels, self.group_inputs, taps / 4 + 1]);
        let streams = input.len() >= MIN_FETCHED_FLOATS;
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
                let line = LineWork { cpu, filter: self, width: *width, sources, target, streams };
                // SAFETY: the sources are whole input lines, and tasks have disjoint tiles.
                dispatch!(cpu, V => unsafe { line.run::<V>(along) });
            }
        });
    }
}
