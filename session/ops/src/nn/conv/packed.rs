//! An f32 filter in the form that the vector kernels take.

use ndtensor::{DType, Tensor};
use runtime::{Context, Fault, OpResult};
use tensorill_kernels::{Convolution, Cpu, Epilogue, Filter, OutOfMemory, TransposedConvolution};

use super::Geometry;
use crate::nn::window::{kernel_extents, kernel_windows};

pub struct PackedFilter {
    direction: Direction,
    groups: usize,
}

enum Direction {
    Forward(Convolution),
    Transposed(TransposedConvolution),
}

impl PackedFilter {
    /// `scale` has a factor for each channel of the result.
    pub fn new(
        cpu: &Cpu,
        geometry: &Geometry,
        weights: &[f32],
        scale: Option<&[f32]>,
    ) -> Result<Self, OutOfMemory> {
        let windows = kernel_windows(&geometry.axes);
        let forward = Filter { scale, ..geometry.kernel_filter(weights, &windows) };
        let direction = match geometry.is_transposed {
            false => Direction::Forward(Convolution::new(cpu, &forward)?),
            true => Direction::Transposed(TransposedConvolution::new(
                cpu,
                &Filter {
                    input_stride: forward.output_stride,
                    output_stride: forward.input_stride,
                    input_channels: forward.output_channels,
                    output_channels: forward.input_channels,
                    ..forward
                },
            )?),
        };
        Ok(Self { direction, groups: geometry.groups })
    }

    /// Whether it serves for other images too. With some layouts the images decide the groups.
    pub fn suits(&self, geometry: &Geometry) -> bool {
        self.groups == geometry.groups
    }

    pub fn run(
        &self,
        cpu: &Cpu,
        geometry: &Geometry,
        images: &[f32],
        epilogue: &Epilogue<'_>,
        result: &mut [f32],
    ) {
        let mut extents = kernel_extents(&geometry.axes);
        match &self.direction {
            Direction::Forward(filter) => {
                filter.run(cpu, geometry.batch, &extents, images, epilogue, result)
            }
            Direction::Transposed(filter) => {
                extents.iter_mut().for_each(|x| (x.input, x.output) = (x.output, x.input));
                filter.run(cpu, geometry.batch, &extents, images, epilogue, result);
            }
        }
    }

    /// For a filter that may be another in the next run.
    pub(super) fn run_once(
        cx: &mut Context,
        geometry: &Geometry,
        images: &Tensor,
        filter: &Tensor,
    ) -> OpResult<Tensor> {
        let mut result = cx.alloc(DType::F32, &geometry.result_shape())?;
        let packed = Self::new(cx.cpu, geometry, filter.as_slice()?, None).map_err(Fault::from)?;
        packed.run(cx.cpu, geometry, images.as_slice()?, &Epilogue::NONE, result.as_mut_slice()?);
        Ok(result)
    }
}
