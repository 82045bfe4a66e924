//! The gradient of a convolution's filter, and those of a transposed convolution.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, dispatch, ensure, halves_via_f32};
use tensorill_kernels::{Epilogue, Matrix, MatrixMut, Residual, matmul_unpacked};

use super::{Conv, ConvTranspose, FilterShape, Geometry, convolve_at};
use crate::movement::transpose;
use crate::nn::window::{for_each_run, for_each_tap, to_channels_first, to_channels_last};
use crate::reduce::Reduction;
use crate::util::{Number, expect_same_dtype};

/// The sum is taken in at most this many parts, whatever the number of threads.
const MAX_PARTS: usize = 8;
const MAX_PARTIAL_VALUES: usize = 4 << 20;
/// Windows are written out as a matrix this many at a time (im2col), which stays in cache.
const BLOCK_PIXELS: usize = 256;

/// Operands: images, the cotangent of their convolution, and the filter's shape.
#[derive(Debug)]
pub struct FilterGradient(pub Conv);

impl Op for FilterGradient {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ([images, cotangent], shape) = (args.tensors()?, args.dims(2)?);
        halves_via_f32!(self, args, cx, images.dtype());
        let (images, cotangent) =
            (channels_last(cx, &self.0, images)?, channels_last(cx, &self.0, cotangent)?);
        Ok(of_filter(cx, &self.0.geometry(images.shape(), &shape)?, &images, &cotangent, &shape)?
            .into())
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        self.0.flops(&[operands[0], result], operands[1])
    }
}

/// Operands: the three of a transposed convolution, and its cotangent.
#[derive(Debug)]
pub struct TransposeGradient {
    pub of: ConvTranspose,
    pub is_for_filter: bool,
}

impl Op for TransposeGradient {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ([images, filter], forward) = (args.tensors()?, &self.of.forward);
        halves_via_f32!(self, args, cx, images.dtype());
        let (images, cotangent) =
            (channels_last(cx, forward, images)?, channels_last(cx, forward, args.tensor(3)?)?);
        let given = if args.has(2) { args.dims(2)? } else { Dims::new() };
        let geometry = Geometry {
            is_transposed: false,
            ..self.of.geometry(images.shape(), filter.shape(), &given)?
        };
        ensure!(
            cotangent.shape() == &geometry.input_shape()[..],
            "the cotangent has the wrong shape"
        );
        if self.is_for_filter {
            return Ok(of_filter(cx, &geometry, &cotangent, &images, filter.shape())?.into());
        }
        expect_same_dtype(&cotangent, filter)?;
        let sums = convolve_at(cx, &geometry, &cotangent, filter)?;
        Ok(if forward.window.channels_first {
            transpose(cx, &sums, &to_channels_first(sums.rank()))?
        } else {
            sums
        }
        .into())
    }
}

fn channels_last(cx: &mut Context, conv: &Conv, x: &Tensor) -> OpResult<Tensor> {
    if conv.window.channels_first {
        transpose(cx, x, &to_channels_last(x.rank()))
    } else {
        Ok(x.clone())
    }
}

fn of_filter(
    cx: &mut Context,
    geometry: &Geometry,
    images: &Tensor,
    cotangent: &Tensor,
    shape: &[usize],
) -> OpResult<Tensor> {
    let (dtype, expected) = (expect_same_dtype(images, cotangent)?, geometry.output_shape());
    ensure!(
        cotangent.shape() == &expected[..],
        "the cotangent must have the shape {expected:?}, channels last"
    );
    let (size, pixels) =
        (cx.count(dtype, shape)? / dtype.size(), geometry.batch * geometry.output_places());
    if size == 0 || pixels == 0 || images.is_empty() {
        return cx.zeros(dtype, shape);
    }
    let parts = (pixels / BLOCK_PIXELS).min(MAX_PARTIAL_VALUES / size).clamp(1, MAX_PARTS);
    let mut partials = cx.zeros(dtype, &[parts, size])?;
    let span = |part: usize| pixels * part / parts..pixels * (part + 1) / parts;
    if dtype == DType::F32 && geometry.groups == 1 {
        cx.reserve(dtype, &[parts, BLOCK_PIXELS, size / geometry.filter.outputs])?;
        let (images, cotangent, serial) =
            (images.as_slice()?, cotangent.as_slice()?, &cx.cpu.serial());
        let cpu = if parts == 1 { cx.cpu } else { serial };
        cx.cpu.for_each_chunk(partials.as_mut_slice()?, size, |part, sums| {
            by_products(cpu, geometry, [images, cotangent], span(part), sums)
        });
    } else {
        dispatch!(dtype, float, T => {
            let operands = [images.as_slice::<T>()?, cotangent.as_slice()?];
            cx.cpu.for_each_chunk(partials.as_mut_slice()?, size, |part, sums| by_taps(geometry, operands, span(part), sums));
        });
    }
    let FilterShape { taps, group_inputs, outputs, strides, .. } = &geometry.filter;
    let sums = Reduction::Sum.apply(cx, &partials, &[true, false])?.into_shape(&[
        taps.iter().product(),
        *group_inputs,
        *outputs,
    ])?;
    cx.recycle(partials);
    Ok(if strides[2] == 1 && strides[1] == *outputs {
        sums
    } else {
        transpose(cx, &sums, &[2, 1, 0])?
    }
    .into_shape(shape)?)
}

/// Adds some pixels' terms to `sums`, which are by tap, input and output.
fn by_products(
    cpu: &tensorill_kernels::Cpu,
    geometry: &Geometry,
    [images, cotangent]: [&[f32]; 2],
    pixels: std::ops::Range<usize>,
    sums: &mut [f32],
) {
    let (inputs, outputs) = (geometry.input_channels, geometry.filter.outputs);
    let (depth, places, positions) =
        (sums.len() / outputs, geometry.input_places(), geometry.output_places());
    let mut windows = vec![0.0; BLOCK_PIXELS.min(pixels.len()) * depth];
    for first in pixels.clone().step_by(BLOCK_PIXELS) {
        let count = BLOCK_PIXELS.min(pixels.end - first);
        for (pixel, window) in (first..first + count).zip(windows.chunks_exact_mut(depth)) {
            let (image, mut filled) = (&images[pixel / positions * places * inputs..], 0);
            for_each_run(&geometry.axes, pixel % positions, &mut |tap, place, len| {
                window[filled..tap * inputs].fill(0.0);
                filled = (tap + len) * inputs;
                window[tap * inputs..filled]
                    .copy_from_slice(&image[place * inputs..][..len * inputs]);
            });
            window[filled..].fill(0.0);
        }
        let left = Matrix::new(&windows[..count * depth], count, depth).transposed();
        let right = Matrix::new(&cotangent[first * outputs..][..count * outputs], count, outputs);
        let adds = Epilogue { residual: Residual::Output, ..Epilogue::NONE };
        matmul_unpacked(cpu, left, right, &adds, MatrixMut::new(sums, depth, outputs));
    }
}

/// The same for groups, and for f64.
fn by_taps<T: Number>(
    geometry: &Geometry,
    [images, cotangent]: [&[T]; 2],
    pixels: std::ops::Range<usize>,
    sums: &mut [T],
) {
    let (inputs, outputs, group_inputs) =
        (geometry.input_channels, geometry.filter.outputs, geometry.filter.group_inputs);
    let (places, positions, width) =
        (geometry.input_places(), geometry.output_places(), outputs / geometry.groups);
    for pixel in pixels {
        let slopes = &cotangent[pixel * outputs..][..outputs];
        for_each_tap(&geometry.axes, pixel % positions, &mut |tap, place| {
            let values = &images[(pixel / positions * places + place) * inputs..][..inputs];
            let sums = &mut sums[tap * group_inputs * outputs..][..group_inputs * outputs];
            if group_inputs == 1 && width == 1 {
                return sums
                    .iter_mut()
                    .zip(values.iter().zip(slopes))
                    .for_each(|(sum, (&x, &g))| *sum = sum.plus(x.times(g)));
            }
            for (input, &x) in values.iter().enumerate() {
                let first = input / group_inputs * width;
                let row = sums[input % group_inputs * outputs + first..]
                    .iter_mut()
                    .zip(&slopes[first..first + width]);
                row.for_each(|(sum, &g)| *sum = sum.plus(x.times(g)));
            }
        });
    }
}
