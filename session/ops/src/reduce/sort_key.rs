//! One total order for all real dtypes, so that sorting and matching are written once.

use ndtensor::{DType, Element, Tensor, bf16, f16};
use runtime::{Context, OpResult};

/// The key of every NaN, which is above all numbers.
pub const NAN_KEY: u64 = u64::MAX;

pub trait SortKey: Element + Copy {
    /// An integer that compares as the value does. Both zeros have the same key.
    fn key(self) -> u64;
}

macro_rules! ordered {
    ($($type:ty),+ => |$x:ident| $key:expr) => {$(
        impl SortKey for $type {
            #[inline]
            fn key(self) -> u64 {
                let $x = self;
                $key
            }
        }
    )+};
}

const SIGN: u64 = 1 << 63;

ordered!(u64 => |x| x);
ordered!(i64 => |x| x as u64 ^ SIGN);
ordered!(f64 => |x| float_key(x));
ordered!(bool, u8, u16, u32 => |x| u64::from(x));
ordered!(i8, i16, i32 => |x| i64::from(x).key());
ordered!(f16, bf16, f32 => |x| f64::from(x).key());

#[inline]
fn float_key(value: f64) -> u64 {
    let magnitude = value.abs().to_bits();
    let key = if value < 0.0 { SIGN - magnitude } else { SIGN + magnitude };
    if value.is_nan() { NAN_KEY } else { key }
}

/// As `dispatch!`, over the types that are [`SortKey`].
macro_rules! dispatch_sortable {
    ($dtype:expr, $($rest:tt)+) => {
        runtime::dispatch!($dtype, [
            F16: ndtensor::f16, BF16: ndtensor::bf16, F32: f32, F64: f64, Bool: bool,
            I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
        ], $($rest)+)
    };
}
pub(crate) use dispatch_sortable;

/// The key of each element.
pub fn keys(cx: &mut Context, tensor: &Tensor) -> OpResult<Tensor> {
    let mut keys = cx.alloc(DType::U64, tensor.shape())?;
    let places = keys.as_mut_slice::<u64>()?.iter_mut();
    dispatch_sortable!(tensor.dtype(), T => {
        places.zip(tensor.as_slice::<T>()?).for_each(|(place, value)| *place = value.key());
    });
    Ok(keys)
}
