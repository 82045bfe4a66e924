//! Convolution as a matrix product for each group, with a row for each output pixel.

#![allow(unsafe_code)]

use std::sync::OnceLock;

use super::Filter;
use super::patches::Patches;
use super::winograd::{Winograd, guard};
use crate::epilogue::Target;
use crate::matrix::{Split, prefers_dots};
use crate::memory::{Aligned, try_vec};
use crate::window::{Geometry, volume};
use crate::{Cpu, Matrix, OutOfMemory, PackedMatrix};

#[derive(Debug)]
pub(super) struct Dense {
    /// The weights of each group, with rows ordered by tap and then by input channel.
    groups: Vec<PackedMatrix>,
    group_inputs: usize,
    zeros: Aligned,
    suits_winograd: OnceLock<bool>,
}

impl Dense {
    pub fn new(cpu: &Cpu, filter: &Filter) -> Result<Self, OutOfMemory> {
        let (inputs, outputs) = (filter.group_inputs(), filter.group_outputs());
        let mut gathered = Vec::new();
        let (matrix, taps) = filter.to_matrix(&mut gathered)?;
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
        Ok(Self { groups, group_inputs: inputs, zeros, suits_winograd: OnceLock::new() })
    }

    /// # Safety
    /// The input and the target must have the geometry's pixels, at least one for the target, and
    /// the filter's channels.
    pub unsafe fn run(&self, cpu: &Cpu, geometry: &Geometry, input: &[f32], target: &Target) {
        let (first, groups) = (&self.groups[0], self.groups.len());
        let pixels = geometry.pixels();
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
        if groups == 1
            && let Some(winograd) = Winograd::plan(cpu, geometry, first, input, &patches)
            && *self
                .suits_winograd
                .get_or_init(|| guard::suits_weights(cpu, first, geometry.taps()))
        {
            // SAFETY: passed on to the caller.
            return unsafe { winograd.run(target) };
        }
        let columns = groups * first.columns().next_multiple_of(4);
        let split = Split::new(cpu, pixels, first.rows(), columns, groups * first.panels());
        patches.for_each_table(cpu, &split, first.panels(), &|rows, left, group, panels| {
            let target = target.at(rows.start, group * first.columns());
            // SAFETY: the table covers the filter, and tasks have disjoint rows or panels.
            unsafe { self.groups[group].multiply(cpu, left, panels, split.fetch, &target) };
        });
    }
}
