//! Matrix products and convolutions of 8-bit integers, whose sums are exact.

use std::ops::Range;

use ndtensor::{DType, Tensor};
use runtime::{
    Args, ChannelsLast, Context, Dims, Fault, Op, OpResult, Outputs, Packed, Site, ensure,
};
use tensorill_kernels::{
    Encoding, Epilogue, IntegerConvolution, IntegerMatrix, IntegerOutput, integer_matmul,
};

use super::Quantize;
use crate::elementwise::Binary;
use crate::movement::broadcast_to;
use crate::nn::conv::Conv;
use crate::nn::{
    MatMul, has_vector_kernels, in_channels_last, kernel_extents, kernel_windows, source_index,
};
use crate::util::is_byte;

/// The places of the operands. All but the first two are optional.
pub mod slot {
    pub const INPUT: usize = 0;
    pub const WEIGHTS: usize = 1;
    /// One, or for a matrix product one for each row.
    pub const INPUT_ZERO: usize = 2;
    /// One, or one for each column or output channel.
    pub const WEIGHTS_ZERO: usize = 3;
    /// Integers that are added to the sums.
    pub const BIAS: usize = 4;
    /// With these the sums are scaled to floats: as the zero points of the weights, or for a
    /// matrix product of any shape that broadcasts to the sums.
    pub const SCALES: usize = 5;
    /// With this they are then quantised again, to its dtype.
    pub const OUTPUT_ZERO: usize = 6;
    pub const COUNT: usize = 7;
}

/// NumPy's `matmul`, or a convolution, of the operands less their zero points.
#[derive(Debug, Default)]
pub struct IntegerProduct {
    pub conv: Option<Conv>,
    packed_matrix: Packed<IntegerMatrix>,
    packed_filter: Packed<IntegerConvolution>,
}

impl Op for IntegerProduct {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        if !self.has_row_scales(args) {
            return Ok(self.compute(args, cx, Epilogue::NONE)?.into());
        }
        let unscaled = (0..slot::SCALES).map(|slot| args.value(slot).clone());
        let sums = cx.run(&Self::default(), unscaled)?.into_first()?;
        let [sums, scales] = [&sums, args.tensor(slot::SCALES)?].map(|x| cx.cast(x, DType::F32));
        let (sums, scales) = (sums?, scales?);
        let scales = broadcast_to(cx, &scales, sums.shape())?;
        let floats = cx.apply(&Binary::Mul, &[&sums, &scales])?;
        let Some(zero) = args.optional(slot::OUTPUT_ZERO)? else { return Ok(floats.into()) };
        Ok(cx.apply(&Quantize::default(), &[&floats, &Tensor::scalar(1f32), zero])?.into())
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        match &self.conv {
            Some(conv) => conv.flops(operands, result),
            None => MatMul::default().flops(operands, result),
        }
    }

    fn name(&self) -> &'static str {
        if self.conv.is_some() { "IntegerConv" } else { "IntegerMatMul" }
    }

    fn channels_last(&self, at: &dyn Site, _: Option<usize>) -> Option<ChannelsLast> {
        let conv = self.conv.as_ref()?.with_channels_last()?;
        ChannelsLast::of(Self::new(Some(conv)), at.constant(slot::WEIGHTS)?.rank())
    }
}

impl IntegerProduct {
    pub fn new(conv: Option<Conv>) -> Self {
        Self { conv, ..Self::default() }
    }

    /// Whether the scales differ from row to row, which [`Self::compute`] does not take.
    pub fn has_row_scales(&self, args: &Args) -> bool {
        let varies = |scales: &Tensor| scales.shape().iter().rev().skip(1).any(|&size| size != 1);
        self.conv.is_none() && args.optional(slot::SCALES).ok().flatten().is_some_and(varies)
    }

    /// The result's shape, given that any images have their channels last.
    pub fn channels_last_shape(&self, args: &Args) -> OpResult<Dims> {
        let [x, weights] = args.tensors()?;
        Ok(match &self.conv {
            Some(conv) => conv.geometry(x.shape(), weights.shape())?.output_shape(),
            None => MatMul::default().sizes(x.shape(), weights.shape())?.result,
        })
    }

    /// The `epilogue` is for results that are floats.
    pub fn compute(&self, args: &Args, cx: &mut Context, epilogue: Epilogue) -> OpResult<Tensor> {
        let scales =
            args.optional(slot::SCALES)?.map(|scales| cx.cast(scales, DType::F32)).transpose()?;
        let scales = scales.as_ref().map(Tensor::as_slice).transpose()?;
        let bias = args.optional(slot::BIAS)?.map(Tensor::as_slice).transpose()?;
        let sink = Sink { bias, scales, zero_point: args.optional(slot::OUTPUT_ZERO)?, epilogue };
        let Some(conv) = &self.conv else { return self.multiply(args, cx, &sink) };
        in_channels_last(cx, conv.window.channels_first, args.tensor(slot::INPUT)?, |cx, images| {
            self.convolve(args, cx, conv, images, &sink)
        })
    }

    fn convolve(
        &self,
        args: &Args,
        cx: &mut Context,
        conv: &Conv,
        images: &Tensor,
        sink: &Sink<'_>,
    ) -> OpResult<Tensor> {
        let filter = args.tensor(slot::WEIGHTS)?;
        let geometry = conv.geometry(images.shape(), filter.shape())?;
        let fits = has_vector_kernels(geometry.axes.len());
        ensure!(fits, "more than three spatial axes are not supported");
        let outputs = geometry.filter.outputs;
        let input = (images.as_bits()?, encoding(args, slot::INPUT, &[1])?);
        let encoding = encoding(args, slot::WEIGHTS, &[1, outputs])?;
        let mut result = sink.allocate(cx, &geometry.output_shape(), outputs)?;
        if !result.is_empty() {
            let windows = kernel_windows(&geometry.axes);
            let (cpu, store) = (cx.cpu, cx.weights);
            let mut pack = || {
                cx.with_weights(filter, |filter| {
                    let filter = geometry.kernel_filter(filter.as_bits()?, &windows);
                    IntegerConvolution::new(cpu, &filter, encoding).map_err(Fault::from)
                })
            };
            let key = || (weight_sources(args), (conv.clone(), geometry.groups));
            let packed = match has_constant_weights(args) {
                true => self.packed_filter.get(store, key, pack)?,
                false => &pack()?,
            };
            let (extents, all) = (kernel_extents(&geometry.axes), 0..result.len());
            let output = sink.output(&mut result, all)?;
            packed.run(cx.cpu, geometry.batch, &extents, input, sink.bias, output);
        }
        Ok(result)
    }

    fn multiply(&self, args: &Args, cx: &mut Context, sink: &Sink<'_>) -> OpResult<Tensor> {
        let [a, b] = args.tensors()?;
        let sizes = MatMul::default().sizes(a.shape(), b.shape())?;
        let (mut rows, depth, columns) = (sizes.rows, sizes.depth, sizes.columns);
        let volume = |sizes: &Dims| sizes.iter().product::<usize>();
        let (a_count, b_count) = (volume(&sizes.a_batch.into()), volume(&sizes.b_batch.into()));
        let a_encoding = encoding(args, slot::INPUT, &[1, a_count * rows])?;
        let b_encoding = encoding(args, slot::WEIGHTS, &[1, columns, b_count * columns])?;
        let mut result = sink.allocate(cx, &sizes.result, columns)?;
        let mut count = if result.is_empty() { 0 } else { volume(&sizes.batch) };
        // Matrices that share their right operand are one tall matrix.
        if b_count == 1 && count > 0 {
            (count, rows) = (1, rows * count);
        }
        let (cpu, store) = (cx.cpu, cx.weights);
        if b_count > 1 {
            // These are packed in each run, and so had better stay in memory.
            b.as_bytes()?;
        }
        for index in 0..count {
            let a_index = source_index(index, &sizes.batch, sizes.a_batch);
            let b_index = source_index(index, &sizes.batch, sizes.b_batch);
            let (encoding, sizes) = (part(b_encoding, b_index, columns), [depth, columns]);
            let mut pack = || {
                cx.with_weights(b, |b| {
                    let right = &b.as_bits()?[b_index * depth * columns..];
                    IntegerMatrix::new(cpu, right, encoding, sizes, [columns, 1])
                        .map_err(Fault::from)
                })
            };
            let packed = match b_count == 1 && has_constant_weights(args) {
                true => self.packed_matrix.get(store, || (weight_sources(args), ()), pack)?,
                false => &pack()?,
            };
            let left = &a.as_bits()?[a_index * rows * depth..][..rows * depth];
            let output =
                sink.output(&mut result, index * rows * columns..(index + 1) * rows * columns)?;
            integer_matmul(cpu, left, part(a_encoding, a_index, rows), packed, sink.bias, output);
        }
        Ok(result)
    }
}

/// Stands a vector of scales upright, so that it broadcasts with one for each row of a matrix.
#[derive(Debug)]
pub struct RowScales;

impl Op for RowScales {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let scales = args.take(0)?;
        Ok(match *scales.shape() {
            [rows @ 2..=usize::MAX] => scales.into_shape(&[rows, 1])?.into(),
            _ => scales.into(),
        })
    }
}

fn weight_sources(args: &Args) -> Vec<Tensor> {
    let slots = [slot::WEIGHTS, slot::WEIGHTS_ZERO];
    slots.iter().flat_map(|&slot| args.tensor(slot)).cloned().collect()
}

fn has_constant_weights(args: &Args) -> bool {
    let has_constant_zero = !args.has(slot::WEIGHTS_ZERO) || args.is_constant(slot::WEIGHTS_ZERO);
    args.is_constant(slot::WEIGHTS) && has_constant_zero
}

/// How the input or the weights are encoded. They must have one of `counts` zero points.
fn encoding<'a>(args: &'a Args, operand: usize, counts: &[usize]) -> OpResult<Encoding<'a>> {
    let dtype = args.tensor(operand)?.dtype();
    ensure!(is_byte(dtype), "operand {operand} must hold 8-bit integers");
    let signed = dtype == DType::I8;
    let Some(given) = args.optional(operand + slot::INPUT_ZERO)? else {
        return Ok(Encoding { signed, zero_points: &[0] });
    };
    ensure!(given.dtype() == dtype, "the zero point of operand {operand} has another dtype");
    let fits = counts.contains(&given.len());
    ensure!(fits, "operand {operand} cannot have {} zero points", given.len());
    Ok(Encoding { signed, zero_points: given.as_bits()? })
}

/// The zero points of one matrix of a batch, if each has `len` of its own.
fn part(all: Encoding<'_>, index: usize, len: usize) -> Encoding<'_> {
    let own = all.zero_points.get(index * len..(index + 1) * len);
    Encoding { zero_points: own.unwrap_or(all.zero_points), ..all }
}

/// What becomes of the sums.
struct Sink<'a> {
    bias: Option<&'a [i32]>,
    scales: Option<&'a [f32]>,
    zero_point: Option<&'a Tensor>,
    epilogue: Epilogue<'a>,
}

impl Sink<'_> {
    fn allocate(&self, cx: &mut Context, shape: &[usize], columns: usize) -> OpResult<Tensor> {
        let fits = self.bias.is_none_or(|bias| bias.len() == columns);
        ensure!(fits, "the bias must have {columns} values");
        let fits = self.scales.is_none_or(|scales| [1, columns].contains(&scales.len()));
        ensure!(fits, "there must be one scale, or one for each of {columns} columns or channels");
        let fits = self.zero_point.is_none_or(|zero| zero.len() == 1 && is_byte(zero.dtype()));
        ensure!(fits, "the result's zero point must be one 8-bit integer");
        let scaled = self.zero_point.map_or(DType::F32, Tensor::dtype);
        cx.alloc(if self.scales.is_some() { scaled } else { DType::I32 }, shape)
    }

    fn output<'s>(
        &'s self,
        result: &'s mut Tensor,
        part: Range<usize>,
    ) -> OpResult<IntegerOutput<'s>> {
        Ok(match (self.scales, self.zero_point) {
            (None, _) => IntegerOutput::Sums(&mut result.as_mut_slice()?[part]),
            (Some(scales), None) => IntegerOutput::Floats {
                values: &mut result.as_mut_slice()?[part],
                scales,
                epilogue: self.epilogue,
            },
            (Some(scales), Some(zero)) => IntegerOutput::Bytes {
                values: &mut result.as_bits_mut()?[part],
                scales,
                zero_point: zero.as_bits()?[0],
                signed: zero.dtype() == DType::I8,
            },
        })
    }
}
