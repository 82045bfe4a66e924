//! Convolution of any rank, with a filter that need not be constant.

mod dilation;
mod geometry;
mod gradient;
mod packed;
mod transposed;

use ndtensor::{DType, Tensor};
use runtime::{
    Args, ChannelsLast, Context, Dims, Op, OpResult, Outputs, Site, dispatch, ensure,
    halves_via_f32,
};

use super::window::{Window, for_each_tap, has_vector_kernels, in_channels_last};
use crate::util::{Number, expect_same_dtype};
pub use dilation::Dilation;
pub use geometry::{FilterLayout, FilterShape, Geometry};
pub use gradient::{FilterGradient, TransposeGradient};
pub use packed::PackedFilter;
pub use transposed::{ConvTranspose, ResultSize};

/// Operands: images, filter. Images with more axes than the filter have several batch axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Conv {
    pub window: Window,
    pub layout: FilterLayout,
}

impl Op for Conv {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, filter] = args.tensors()?;
        let dtype = expect_same_dtype(images, filter)?;
        halves_via_f32!(self, args, cx, dtype);
        let rank = filter.rank().max(3);
        ensure!(images.rank() >= rank, "the images have too few axes for the filter");
        let (batch, image) = images.shape().split_at(images.rank() + 1 - rank);
        let flat: Dims = [batch.iter().product()].iter().chain(image).copied().collect();
        let convolve = |cx: &mut Context, images: &Tensor| self.convolve(cx, images, filter);
        let result =
            in_channels_last(cx, self.window.channels_first, &images.reshape(&flat)?, convolve)?;
        let shape: Dims = batch.iter().chain(&result.shape()[1..]).copied().collect();
        Ok(result.into_shape(&shape)?.into())
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        let weights = FilterShape::of(self.layout, operands[1])
            .map_or(0, |filter| filter.weights_per_output());
        2 * weights as u64 * result.iter().product::<usize>() as u64
    }

    fn channels_last(&self, at: &dyn Site, _: Option<usize>) -> Option<ChannelsLast> {
        ChannelsLast::of(self.with_channels_last()?, at.constant(1)?.rank())
    }
}

impl Conv {
    pub(crate) fn with_channels_last(&self) -> Option<Self> {
        Some(Self { window: self.window.channels_last()?, layout: self.layout })
    }

    fn convolve(&self, cx: &mut Context, images: &Tensor, filter: &Tensor) -> OpResult<Tensor> {
        convolve_at(cx, &self.geometry(images.shape(), filter.shape())?, images, filter)
    }
}

fn convolve_at(
    cx: &mut Context,
    geometry: &Geometry,
    images: &Tensor,
    filter: &Tensor,
) -> OpResult<Tensor> {
    if images.is_empty() || filter.is_empty() {
        return cx.zeros(images.dtype(), &geometry.output_shape());
    }
    if images.dtype() != DType::F32 || !has_vector_kernels(geometry.axes.len()) {
        return dispatch!(images.dtype(), real, T => convolve::<T>(cx, geometry, images, filter));
    }
    PackedFilter::run_once(cx, geometry, images, filter)
}

/// The definition, for the dtypes and ranks that have no vector kernel.
fn convolve<T: Number>(
    cx: &mut Context,
    geometry: &Geometry,
    images: &Tensor,
    filter: &Tensor,
) -> OpResult<Tensor> {
    let (images, weights) = (images.as_slice::<T>()?, filter.as_slice::<T>()?);
    let mut result = cx.zeros(T::DTYPE, &geometry.output_shape())?;
    let (inputs, outputs) = (geometry.input_channels, geometry.filter.outputs);
    let (places, positions) = (geometry.input_places(), geometry.output_places());
    cx.cpu.for_each_rows(result.as_mut_slice::<T>()?, outputs, weights.len(), |pixels, block| {
        for (pixel, sums) in pixels.zip(block.chunks_exact_mut(outputs)) {
            for_each_tap(&geometry.axes, pixel % positions, &mut |tap, place| {
                let values = &images[(pixel / positions * places + place) * inputs..];
                geometry.for_each_weight(tap, |input, output, weight| {
                    sums[output] = sums[output].plus(values[input].times(weights[weight]));
                });
            });
        }
    });
    Ok(result)
}
