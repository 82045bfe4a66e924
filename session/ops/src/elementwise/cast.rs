//! Conversions between dtypes, numbers to and from text included.

use std::sync::Arc;

use graphpass::Fact;
use ndtensor::{ByteString, DType, Tensor};
use runtime::{
    Args, Cache, CacheUse, Context, Fault, Op, OpResult, Outputs, Role, dispatch, is_half,
};

use super::unary::{map, map_loop};

/// A matrix of halves with fewer elements may as well be widened.
const MIN_NARROW_LEN: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Cast(pub DType);

impl Op for Cast {
    fn on_cache(&self, _: usize) -> CacheUse {
        CacheUse::PassOn(0)
    }

    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        if args.value(0).cache().is_some() {
            let cache = args.take_value(0).into_object::<Cache>()?;
            let cast = match cache.cast(self.0) {
                Some(cast) => cast,
                None => {
                    let copy = cache.to_tensor(Some(cx))?;
                    cx.apply(self, &[&copy])?.into()
                }
            };
            return Ok(Arc::new(cast).into());
        }
        let x = args.tensor(0)?;
        let output = match (x.dtype(), self.0) {
            (from, to) if from == to => args.take(0)?,
            (DType::String, to) => parse(cx, x, to)?,
            (_, DType::String) => print(cx, x)?,
            (_, to) => cx.cast(x, to)?,
        };
        Ok(output.into())
    }

    fn role(&self) -> Role {
        Role::Cast(self.0)
    }

    fn is_step_function(&self) -> bool {
        !self.0.is_float()
    }

    fn waits_for_fusion(&self, x: &Tensor) -> bool {
        is_half(x.dtype()) && self.0 == DType::F32 && x.rank() == 2 && x.len() >= MIN_NARROW_LEN
    }
}

/// Converts operand 0 to the dtype of operand 1.
#[derive(Clone, Copy, Debug)]
pub struct CastLike;

impl Op for CastLike {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Cast(args.tensor(1)?.dtype()).run(args, cx)
    }

    fn infer(&self, operands: &[Option<&Fact>]) -> Option<Vec<Fact>> {
        let &[Some(x), Some(like)] = operands else { return None };
        let fact = Fact::UNKNOWN.with_dtype(like.dtype());
        Some(vec![x.shape().into_iter().fold(fact, |fact, dims| fact.with_shape(dims.to_vec()))])
    }
}

/// A [`Cast`] from one dtype to another, which passes on a tensor of any other as it is.
#[derive(Clone, Copy, Debug)]
pub struct CastOnly(pub DType, pub DType);

impl Op for CastOnly {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let cached = args.value(0).cache().map(|cache| Ok(cache.dtype()));
        match cached.unwrap_or_else(|| args.tensor(0).map(Tensor::dtype))? == self.0 {
            true => Cast(self.1).run(args, cx),
            false => Ok(args.take_value(0).into()),
        }
    }

    fn on_cache(&self, _: usize) -> CacheUse {
        CacheUse::PassOn(0)
    }

    fn waits_for_fusion(&self, x: &Tensor) -> bool {
        Cast(self.1).waits_for_fusion(x)
    }

    fn name(&self) -> &'static str {
        "Cast"
    }
}

/// Converts integers to f64, and passes on anything else as it is.
#[derive(Clone, Copy, Debug)]
pub struct IntegersToF64;

impl Op for IntegersToF64 {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let dtype = args.tensor(0)?.dtype();
        Cast(if dtype.is_integer() { DType::F64 } else { dtype }).run(args, cx)
    }
}

/// A [`Cast`] that drops the bits of a float that its target has no room for, and does not round.
#[derive(Clone, Copy, Debug)]
pub struct TruncatingCast(pub DType);

impl Op for TruncatingCast {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let kept_bits = match (x.dtype(), self.0) {
            (DType::F32 | DType::F64, DType::BF16) => 7,
            (DType::F32 | DType::F64, DType::F16) => 10,
            (DType::F64, DType::F32 | DType::C64) => 23,
            _ => return Cast(self.0).run(args, cx),
        };
        let mask = u64::MAX << (f64::MANTISSA_DIGITS - 1 - kept_bits);
        let truncate = |x: f64| if x.is_nan() { x } else { f64::from_bits(x.to_bits() & mask) };
        let wide = cx.cast(x, DType::F64)?;
        let truncated = map(cx, &wide, 1, map_loop!(truncate))?;
        Ok(cx.cast(&truncated, self.0)?.into())
    }

    fn is_step_function(&self) -> bool {
        true
    }
}

fn parse(cx: &mut Context, x: &Tensor, to: DType) -> OpResult<Tensor> {
    fn parse_all<T>(texts: &[ByteString], read: fn(&str) -> Option<T>) -> OpResult<Vec<T>> {
        let parse_one = |text: &ByteString| {
            let number = str::from_utf8(text).ok().and_then(|text| read(text.trim()));
            number.ok_or_else(|| Fault::new(format_args!("{text:?} is not a number")))
        };
        texts.iter().map(parse_one).collect()
    }
    let texts = x.as_slice()?;
    let wide = if to.is_integer() {
        // Going through a float would lose the last digits of a long integer.
        let whole = |text: &str| {
            let exact = text.parse::<i128>().map(|number| number as i64);
            exact.or_else(|_| text.parse::<f64>().map(|number| number as i64)).ok()
        };
        Tensor::from_vec(x.shape(), parse_all(texts, whole)?)?
    } else {
        Tensor::from_vec(x.shape(), parse_all(texts, |text| text.parse::<f64>().ok())?)?
    };
    cx.cast(&wide, to)
}

fn print(cx: &mut Context, x: &Tensor) -> OpResult<Tensor> {
    let wide = match x.dtype() {
        dtype if dtype.is_complex() => return Err(Fault::dtype(dtype)),
        dtype if dtype.is_float() => {
            let wide = cx.cast(x, DType::F64)?;
            let texts = wide.as_slice()?.iter().map(|&x| ByteString::from(print_float(x)));
            return cx.collect(x.shape(), texts);
        }
        DType::U64 => x.clone(),
        _ => cx.cast(x, DType::I64)?,
    };
    dispatch!(wide.dtype(), [I64: i64, U64: u64], T => {
        cx.collect(x.shape(), wide.as_slice::<T>()?.iter().map(|x| ByteString::from(x.to_string())))
    })
}

/// C's `%.8g`, with ONNX's names for what is not finite.
fn print_float(x: f64) -> String {
    let scientific = format!("{x:.7e}");
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.replace("inf", "INF");
    };
    let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent.parse::<i32>().unwrap_or_default() {
        7 => format!("{x:.0}"),
        exponent @ -4..7 => trim(&format!("{x:.*}", (7 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trim(mantissa)),
    }
}
