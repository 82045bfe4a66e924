//! Transposed convolution: each pixel is spread over the window that a convolution would gather.

use ndtensor::{DType, Tensor};
use runtime::{
    Args, ChannelsLast, Context, Dims, Op, OpResult, Outputs, Site, bail, dispatch, ensure,
    halves_via_f32,
};

use super::{Conv, FilterShape, Geometry, PackedFilter};
use crate::nn::window::{
    Axis, Image, Padding, for_each_tap, has_vector_kernels, in_channels_last, to_channels_last,
};
use crate::util::{Number, expect_same_dtype};

/// Operands: images, filter, and the result's size if that is an operand.
#[derive(Clone, Debug, PartialEq)]
pub struct ConvTranspose {
    /// The convolution that leads from this op's result to its images, with the same filter.
    pub forward: Conv,
    pub size: ResultSize,
}

/// With strides, results of several sizes convolve to the same images. This picks one.
#[derive(Clone, Debug, PartialEq)]
pub enum ResultSize {
    /// Operand 2 holds the result's whole shape, or its spatial sizes.
    Operand,
    /// The least that the padding allows plus `extra`, unless `wanted` gives the spatial sizes.
    Derived { extra: Vec<usize>, wanted: Vec<usize> },
}

impl Op for ConvTranspose {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, filter] = args.tensors()?;
        let dtype = expect_same_dtype(images, filter)?;
        halves_via_f32!(self, args, cx, dtype);
        let given = if args.has(2) { args.dims(2)? } else { Dims::new() };
        let channels_first = self.forward.window.channels_first;
        let result = in_channels_last(cx, channels_first, images, |cx, images| {
            let geometry = self.geometry(images.shape(), filter.shape(), &given)?;
            let is_vectorized =
                images.dtype() == DType::F32 && has_vector_kernels(geometry.axes.len());
            if is_vectorized && !images.is_empty() && !filter.is_empty() {
                return PackedFilter::run_once(cx, &geometry, images, filter);
            }
            Ok(dispatch!(images.dtype(), real, T => spread::<T>(cx, &geometry, images, filter)?))
        })?;
        Ok(result.into())
    }

    fn flops(&self, operands: &[&[usize]], _: &[usize]) -> u64 {
        let filter = FilterShape::of(self.forward.layout, operands[1]);
        let weights = filter.map_or(0, |filter| filter.weights_per_output());
        2 * weights as u64 * operands[0].iter().product::<usize>() as u64
    }

    fn channels_last(&self, at: &dyn Site, _: Option<usize>) -> Option<ChannelsLast> {
        let size =
            Some(self.size.clone()).filter(|size| matches!(size, ResultSize::Derived { .. }))?;
        ChannelsLast::of(
            Self { forward: self.forward.with_channels_last()?, size },
            at.constant(1)?.rank(),
        )
    }
}

impl ConvTranspose {
    /// The geometry of the forward convolution. `images` is a channels-last shape.
    pub fn geometry(
        &self,
        images: &[usize],
        filter: &[usize],
        given: &[usize],
    ) -> OpResult<Geometry> {
        let (image, shape) = (Image::of(images)?, FilterShape::of(self.forward.layout, filter)?);
        let channels = shape.input_channels().unwrap_or(shape.group_inputs);
        let geometry = match &self.size {
            ResultSize::Operand if given.len() == image.spatial.len() => {
                self.forward.geometry(&image.resized(given.iter().copied(), channels), filter)?
            }
            ResultSize::Operand if self.forward.window.channels_first => {
                let result: Dims =
                    to_channels_last(given.len()).iter().map(|&axis| given[axis]).collect();
                self.forward.geometry(&result, filter)?
            }
            ResultSize::Operand => self.forward.geometry(given, filter)?,
            ResultSize::Derived { extra, wanted } => {
                let rank = shape.taps.len();
                ensure!(image.spatial.len() == rank, "the images and the filter differ in rank");
                self.forward.window.check_rank(rank)?;
                let wanted = &wanted[wanted.len().saturating_sub(rank)..];
                let axes = (0..rank).map(|axis| {
                    let extra = extra.get(axis).copied().unwrap_or(0);
                    let wanted = wanted.get(axis).copied();
                    self.derive_axis(axis, image.spatial[axis], shape.taps[axis], extra, wanted)
                });
                Geometry::new(image.batch, axes.collect::<OpResult<_>>()?, channels, shape)?
            }
        };
        let expected = geometry.output_shape();
        let fits = expected[..] == *images;
        ensure!(fits, "the filter and the sizes call for images of {expected:?}, channels last");
        Ok(Geometry { is_transposed: true, ..geometry })
    }

    fn derive_axis(
        &self,
        axis: usize,
        size: usize,
        taps: usize,
        extra: usize,
        wanted: Option<usize>,
    ) -> OpResult<Axis> {
        let window = &self.forward.window;
        let (stride, dilation, span) = window.steps(axis, taps)?;
        let last_start = size.saturating_sub(1).saturating_mul(stride);
        let covered = last_start.saturating_add(span).saturating_add(extra);
        ensure!(covered <= i32::MAX as usize, "the result would be {covered} long");
        let padding = match window.padding {
            Padding::Explicit(_) if wanted.is_some() => &Padding::SameLower,
            ref padding => padding,
        };
        let (before, after) =
            padding.split(axis, || covered.saturating_sub(wanted.unwrap_or(size * stride)));
        let Some(input) = wanted.or(covered.checked_sub(before.saturating_add(after))) else {
            bail!("the padding is larger than the result");
        };
        Ok(Axis { input, output: size, taps, stride, dilation, before, after })
    }
}

/// The definition, for the dtypes and ranks that have no vector kernel.
fn spread<T: Number>(
    cx: &mut Context,
    geometry: &Geometry,
    images: &Tensor,
    filter: &Tensor,
) -> OpResult<Tensor> {
    let mut result = cx.zeros(T::DTYPE, &geometry.input_shape())?;
    if images.is_empty() || filter.is_empty() {
        return Ok(result);
    }
    let (sums, weights) = (result.as_mut_slice::<T>()?, filter.as_slice::<T>()?);
    let (places, positions) = (geometry.input_places(), geometry.output_places());
    for (pixel, values) in images.as_slice::<T>()?.chunks_exact(geometry.filter.outputs).enumerate()
    {
        cx.check_interrupt()?;
        for_each_tap(&geometry.axes, pixel % positions, &mut |tap, place| {
            let sums = &mut sums[(pixel / positions * places + place) * geometry.input_channels..];
            geometry.for_each_weight(tap, |input, output, weight| {
                sums[input] = sums[input].plus(values[output].times(weights[weight]));
            });
        });
    }
    Ok(result)
}
