//! Numbers from text.

use std::str::FromStr;

use ndtensor::{ByteString, DType, Element, Tensor};
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, dispatch};

/// Reads each string as a decimal number, with any blanks around it.
#[derive(Debug)]
pub struct ParseNumbers(pub DType);

impl Op for ParseNumbers {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(parse_numbers(args.tensor(0)?.clone(), self.0)?.into())
    }
}

/// Strings as `dtype`; as they are, if that is strings.
pub(crate) fn parse_numbers(texts: Tensor, dtype: DType) -> OpResult<Tensor> {
    if dtype == DType::String {
        return Ok(texts);
    }
    let numbers = texts.as_slice::<ByteString>()?.iter();
    dispatch!(dtype, [F32: f32, F64: f64, I32: i32, I64: i64, U32: u32, U64: u64], T => {
        let numbers = numbers.map(parse_number::<T>).collect::<OpResult<_>>()?;
        Ok(Tensor::from_vec(texts.shape(), numbers)?)
    })
}

fn parse_number<T: Element + FromStr>(text: &ByteString) -> OpResult<T> {
    let read = |text: &str| {
        let hexadecimal = || parse_hexadecimal(text).filter(|_| T::DTYPE.is_float());
        text.parse().ok().or_else(|| hexadecimal()?.to_string().parse().ok())
    };
    let number = str::from_utf8(text.trim_ascii()).ok().and_then(read);
    number
        .ok_or_else(|| Fault::new(format_args!("{text:?} is not a number that {} holds", T::DTYPE)))
}

fn parse_hexadecimal(text: &str) -> Option<i128> {
    let (sign, digits) = text.split_once(['x', 'X'])?;
    let magnitude = i128::from(u64::from_str_radix(digits, 16).ok()?);
    match sign {
        "0" | "+0" => Some(magnitude),
        "-0" => Some(-magnitude),
        _ => None,
    }
}
