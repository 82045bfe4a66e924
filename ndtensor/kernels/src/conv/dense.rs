//! Convolution as a matrix product for each group, with a row for each output pixel.

use super::Filter;
use super::patches::Patches;
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::{RowTable, Split, prefers_dots};
use crate::memory::{Aligned, Scratch, try_vec};
use crate::window::{Geometry, volume};
use crate::{Cpu, Matrix, OutOfMemory, PackedMatrix};

/// The floats of scratch that a block of rows may take for its table and its copies.
const MAX_TABLE_FLOATS: usize = 256 * 1024;

#[derive(Debug)]
pub(super) struct Dense {
    /// The weights of each group, with rows ordered by tap and then by input channel.
    groups: Vec<PackedMatrix>,
    group_inputs: usize,
    zeros: Aligned,
}

impl Dense {
    pub fn new(cpu: &Cpu, filter: &Filter) -> Result<Self, OutOfMemory> {
        let (inputs, outputs) = (filter.group_inputs(), filter.group_outputs());
        let gathered;
        let (matrix, taps) = match filter.as_matrix() {
            Some(found) => found,
            None => {
                gathered = gather(filter)?;
                (Matrix::new(&gathered, filter.taps() * inputs, filter.output_channels), 1)
            }
        };
        let line = filter.windows.iter().rfind(|window| window.size > 1);
        let joinable = line.filter(|window| window.dilation == 1 && filter.groups == 1);
        let piece_len = joinable.map_or(1, |window| window.size).saturating_mul(inputs);
        let narrow = prefers_dots(cpu.level(), matrix.rows, piece_len, outputs);

        let count = if outputs == 0 { 0 } else { filter.groups };
        let mut groups = try_vec(count)?;
        for group in 0..count {
            let columns = group * outputs..(group + 1) * outputs;
            let scale = filter.scale.map(|scale| &scale[columns.clone()]);
            let weights = matrix.part(0..matrix.rows, columns);
            groups.push(PackedMatrix::pack(cpu, &weights, scale, taps, narrow)?);
        }
        let zeros = Aligned::zeroed(volume(&[line.map_or(1, |line| line.size), inputs, count]))?;
        Ok(Self { groups, group_inputs: inputs, zeros })
    }

    /// # Safety
    /// The input and the target must have the geometry's pixels, at least one for the target, and
    /// the filter's channels.
    pub unsafe fn run(&self, cpu: &Cpu, geometry: &Geometry, input: &[f32], target: &Target) {
        let (first, groups) = (&self.groups[0], self.groups.len());
        let pixels = geometry.lines() * geometry.width.output;
        let is_product = groups == 1 && geometry.axes().iter().all(|axis| axis.is_pointwise());
        if is_product || first.rows() == 0 {
            for (group, weights) in self.groups.iter().enumerate() {
                let left = Matrix::new(input, pixels, first.rows());
                // SAFETY: the target has a row for each pixel, and these columns.
                unsafe {
                    weights.multiply_matrix(cpu, &left, &target.at(0, group * first.columns()))
                };
            }
            return;
        }
        let padding = &self.zeros[..geometry.width.size * groups * self.group_inputs];
        let patches = Patches::new(geometry, input, groups, padding);
        let (pieces, panels) = (patches.pieces(), first.panels());
        let piece_len = patches.piece_taps() * self.group_inputs;
        let columns = groups * first.columns().next_multiple_of(4);
        let split = Split::new(cpu, pixels, first.rows(), columns, groups * panels);
        let affordable = MAX_TABLE_FLOATS / (2 * pieces + patches.copied_per_row());
        let block_rows = split.block_rows.min(affordable.max(1));

        cpu.for_each(split.tasks(), |task| {
            let (rows, parts) = split.task(task);
            let mut table = Scratch::for_pointers(block_rows * pieces);
            let mut copies = Scratch::new(block_rows * patches.copied_per_row());
            for block in blocks(rows, block_rows) {
                let pointers = &mut table.as_pointers()[..block.len() * pieces];
                patches.fill(block.clone(), pointers, &mut copies);
                for group in parts.start / panels..parts.end.div_ceil(panels) {
                    let shift = group * self.group_inputs;
                    let left = RowTable { pointers, rows: block.len(), piece_len, shift };
                    let own = parts.start.saturating_sub(group * panels)
                        ..panels.min(parts.end - group * panels);
                    let target = target.at(block.start, group * first.columns());
                    // SAFETY: the table covers the filter, and tasks have disjoint rows or panels.
                    unsafe { self.groups[group].multiply(cpu, &left, own, &target) };
                }
            }
        });
    }
}

/// Copies weights with unusual strides into the order (tap, input, output).
fn gather(filter: &Filter) -> Result<Vec<f32>, OutOfMemory> {
    let (taps, inputs, outputs) = (filter.taps(), filter.group_inputs(), filter.output_channels);
    let mut weights = try_vec(volume(&[taps, inputs, outputs]))?;
    for row in 0..taps * inputs {
        let start = row / inputs * filter.tap_stride + row % inputs * filter.input_stride;
        weights.extend(
            (0..outputs).map(|output| filter.weights[start + output * filter.output_stride]),
        );
    }
    Ok(weights)
}
