//! The gradient of a convolution's filter, and those of a transposed convolution.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, dispatch, ensure, halves_via_f32};
use tensorill_kernels::add_filter_gradient;

use super::{Conv, ConvTranspose, FilterShape, Geometry, convolve_at};
use crate::movement::{PadMode, pad, transpose};
use crate::nn::window::{Axis, for_each_tap, to_channels_first, to_channels_last};
use crate::reduce::Reduction;
use crate::util::{Number, expect_same_dtype};

/// The sum is taken in at most this many parts, whatever the number of threads.
const MAX_PARTS: usize = 8;
const MAX_PARTIAL_VALUES: usize = 4 << 20;
const MIN_PART_PIXELS: usize = 64;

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
    let parts = (pixels / MIN_PART_PIXELS).min(MAX_PARTIAL_VALUES / size).clamp(1, MAX_PARTS);
    let mut partials = cx.zeros(dtype, &[parts, size])?;
    let span = |part: usize| pixels * part / parts..pixels * (part + 1) / parts;
    let is_dense = dtype == DType::F32 && geometry.groups == 1;
    if is_dense && let Some((padded, [origins, offsets])) = windows(cx, geometry, images)? {
        let (images, cotangent, cpu) = (padded.as_slice()?, cotangent.as_slice()?, cx.cpu);
        cpu.for_each_chunk(partials.as_mut_slice()?, size, |part, sums| {
            let (pixels, outputs) = (span(part), geometry.filter.outputs);
            let slopes = &cotangent[pixels.start * outputs..pixels.end * outputs];
            add_filter_gradient(cpu, images, [&origins[pixels], &offsets], slopes, sums)
        });
        cx.recycle(padded);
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
    // The filter has the same three axes, from the longest stride to the shortest.
    let mut order = [0, 1, 2];
    order.sort_by_key(|&axis| std::cmp::Reverse(strides[axis]));
    Ok(transpose(cx, &sums, &order)?.into_shape(shape)?)
}

/// Pads the images so that every window lies inside, and lists for the kernel where each pixel's
/// window starts and where each weight's input lies in one. Declines if that would be mostly padding.
fn windows(
    cx: &mut Context,
    geometry: &Geometry,
    images: &Tensor,
) -> OpResult<Option<(Tensor, [Vec<usize>; 2])>> {
    let reach = |axis: &Axis| (axis.output - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
    let after = |axis: &Axis| reach(axis).saturating_sub(axis.before + axis.input);
    let is_modest = |axis: &Axis| axis.before + after(axis) <= 2 * axis.input;
    if !geometry.axes.iter().all(is_modest) {
        return Ok(None);
    }
    let sides = geometry.axes.iter().flat_map(|axis| [axis.before as i64, after(axis) as i64]);
    let pads = Vec::from_iter([0, 0].into_iter().chain(sides).chain([0, 0]));
    let padded = pad(cx, images, &pads, PadMode::Constant, None)?;

    let stride = |axis: usize| padded.shape()[axis + 1..].iter().product::<usize>();
    let spread = |starts: Vec<usize>, count: usize, step: usize| {
        let mut all = Vec::with_capacity(starts.len() * count);
        starts.iter().for_each(|start| all.extend((0..count).map(|index| start + index * step)));
        all
    };
    cx.reserve(DType::U64, &[geometry.batch, geometry.output_places()])?;
    let (mut origins, mut offsets) = (spread(vec![0], geometry.batch, stride(0)), vec![0]);
    for (index, axis) in (1..).zip(&geometry.axes) {
        origins = spread(origins, axis.output, axis.stride * stride(index));
        offsets = spread(offsets, axis.taps, axis.dilation * stride(index));
    }
    let offsets = spread(offsets, geometry.input_channels, 1);
    Ok(Some((padded, [origins, offsets])))
}

/// Adds some pixels' terms to `sums`, which are by tap, input and output. For groups, and for f64.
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
