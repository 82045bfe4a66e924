//! Numbers held as integers, each of which stands for `(integer - zero point) * scale`.

pub mod product;
pub mod ranged;
mod spread;
mod unpack;

use graphpass::{Fact, Role};
use ndtensor::{DType, Element, Tensor};
use num_traits::AsPrimitive;
use runtime::{Args, ChannelsLast, Context, Op, OpResult, Outputs, Site, dispatch, ensure};
use tensorill_kernels::{self as kernels, Quantization};

use crate::util::{fit_bytes, is_byte, resolve_axis, volume};
use spread::Spread;

pub use spread::Granularity;
pub use unpack::{Unpack, as_narrow};

/// Operands: floats, scales, and optionally zero points. Ties round to even, and results saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quantize {
    pub granularity: Granularity,
    /// By default that of the zero points, or else u8.
    pub dtype: Option<DType>,
}

impl Op for Quantize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let dtype = args.optional(2)?.map(Tensor::dtype).or(self.dtype).unwrap_or(DType::U8);
        let is_valid = self.dtype.is_none_or(|wanted| wanted == dtype);
        ensure!(is_valid, "the zero point's dtype is not the result's");
        let x = cx.cast(args.tensor(0)?, DType::F32)?;
        let mut result = cx.alloc(dtype, x.shape())?;
        if let Some(whole) = for_all_bytes(args, dtype)? {
            kernels::quantize(cx.cpu, whole, x.as_slice()?, result.as_bits_mut()?);
            return Ok(result.into());
        }
        let spread = Spread::new(args, cx, self.granularity)?;
        dispatch!(dtype, [U8: u8, I8: i8, U16: u16, I16: i16], T => {
            let (low, high) = (f32::from(T::MIN), f32::from(T::MAX));
            spread.map(cx, x.as_slice()?, result.as_mut_slice()?, |x: f32, scale, zero| {
                ((x / scale).round_ties_even() + zero).max(low).min(high) as T
            })?;
        });
        Ok(result.into())
    }

    fn channels_last(&self, at: &dyn Site, rank: Option<usize>) -> Option<ChannelsLast> {
        ChannelsLast::of(*self, rank.filter(|_| at.is_one_number(1))?)
    }
}

/// Quantises with no zero point. Operands: floats, a scale, and a tensor of the result's dtype.
#[derive(Debug)]
pub struct QuantizeLike;

impl Op for QuantizeLike {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, scale, like] = args.tensors()?;
        let quantize = Quantize { dtype: Some(like.dtype()), ..Quantize::default() };
        Ok(cx.apply(&quantize, &[x, scale])?.into())
    }
}

/// Operands: integers or unpacked floats, scales, and optionally zero points of their dtype or floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dequantize {
    pub granularity: Granularity,
    /// By default that of the scales.
    pub dtype: Option<DType>,
}

impl Op for Dequantize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, scales] = args.tensors()?;
        let fits = args
            .optional(2)?
            .is_none_or(|zero| zero.dtype() == x.dtype() || zero.dtype().is_float());
        ensure!(fits, "the zero point's dtype is not the data's");
        let mut result = cx.alloc(DType::F32, x.shape())?;
        if let Some(whole) = for_all_bytes(args, x.dtype())? {
            kernels::dequantize(cx.cpu, whole, x.as_bits()?, result.as_mut_slice()?);
        } else {
            let spread = Spread::new(args, cx, self.granularity)?;
            dispatch!(x.dtype(), [U8: u8, I8: i8, U16: u16, I16: i16, I32: i32, F32: f32], T => {
                spread.map(cx, x.as_slice()?, result.as_mut_slice()?, dequantized::<T>)?;
            });
        }
        Ok(cx.cast(&result, self.dtype.unwrap_or(scales.dtype()))?.into())
    }

    fn waits_for_fusion(&self, _: &Tensor) -> bool {
        true
    }

    fn channels_last(&self, at: &dyn Site, rank: Option<usize>) -> Option<ChannelsLast> {
        ChannelsLast::of(*self, rank.filter(|_| at.is_one_number(1))?)
    }
}

fn dequantized<T: Element + AsPrimitive<f32>>(x: T, scale: f32, zero: f32) -> f32 {
    (x.as_() - zero) * scale
}

pub fn byte_dtype(meaning: Quantization) -> DType {
    if meaning.signed { DType::I8 } else { DType::U8 }
}

/// Operands 1 and 2, if they are one scale and one zero point for 8-bit integers.
fn for_all_bytes(args: &Args, dtype: DType) -> OpResult<Option<Quantization>> {
    let has_float_zero = args.optional(2)?.is_some_and(|zero| zero.dtype().is_float());
    if !is_byte(dtype) || args.tensor(1)?.len() != 1 || has_float_zero {
        return Ok(None);
    }
    let zero_point = if args.has(2) { args.int(2)? as u8 } else { 0 };
    Ok(Some(Quantization { scale: args.scalar(1)?, zero_point, signed: dtype == DType::I8 }))
}

/// The scale and the zero point with which u8 just covers the operand's values, and zero.
#[derive(Debug)]
pub struct FitBytes;

impl Op for FitBytes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let Quantization { scale, zero_point, .. } = fit_bytes(cx.cpu, args.tensor(0)?.as_slice()?);
        Ok([Tensor::scalar(scale), Tensor::scalar(zero_point)].into())
    }

    fn infer(&self, _: &[Option<&Fact>]) -> Option<Vec<Fact>> {
        Some([DType::F32, DType::U8].map(|dtype| Fact::of_dtype(dtype).with_shape([])).into())
    }
}

/// Rounds floats to the 256 levels that [`FitBytes`] finds for each part which the axes from `axis`
/// on span.
#[derive(Debug)]
pub struct RoundToBytes {
    pub axis: i64,
}

impl Op for RoundToBytes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let len = volume(&x.shape()[resolve_axis(self.axis, x.rank())?..]).max(1);
        let (mut result, mut bytes) =
            (cx.alloc(DType::F32, x.shape())?, cx.alloc(DType::U8, &[len])?);
        for (part, rounded) in x.as_slice()?.chunks(len).zip(result.as_mut_slice()?.chunks_mut(len))
        {
            let (meaning, bytes) = (fit_bytes(cx.cpu, part), bytes.as_mut_slice()?);
            kernels::quantize(cx.cpu, meaning, part, bytes);
            kernels::dequantize(cx.cpu, meaning, bytes, rounded);
        }
        cx.recycle(bytes);
        Ok(result.into())
    }

    fn role(&self) -> Role {
        Role::SameShape
    }

    fn is_step_function(&self) -> bool {
        true
    }
}
