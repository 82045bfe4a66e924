//! The rules for converting one number.

use super::Wide;
use crate::{Complex32, Complex64, Element, bf16, f16};

const TWO_TO_31: f64 = (1u64 << 31) as f64;
const TWO_TO_63: f64 = (1u64 << 63) as f64;

/// An element that converts to its wide type exactly, and from every wide type somehow.
pub(super) trait Number: Element + Copy {
    type Wide: Wide;

    fn widen(self) -> Self::Wide;
    fn from_signed(value: i64) -> Self;
    fn from_unsigned(value: u64) -> Self;
    fn from_real(value: f64) -> Self;

    fn from_complex(value: Complex64) -> Self {
        Self::from_real(value.re)
    }
}

/// Implements [`Number`] for each `type => wide type`, with the conversions given as closures.
macro_rules! numbers {
    ($($number:ty => $wide:ty),*; integer: $from_integer:expr, real: $from_real:expr) => {$(
        impl Number for $number {
            type Wide = $wide;

            fn widen(self) -> $wide {
                self.into()
            }
            fn from_signed(value: i64) -> Self {
                $from_integer(value)
            }
            fn from_unsigned(value: u64) -> Self {
                $from_integer(value)
            }
            fn from_real(value: f64) -> Self {
                $from_real(value)
            }
        }
    )*};
}

numbers!(i8 => i64, i16 => i64, i32 => i64, u8 => i64, u16 => i64;
    integer: |n| n as Self, real: |x| truncate_to_i32(x) as Self);
numbers!(u32 => i64, i64 => i64; integer: |n| n as Self, real: |x| truncate_to_i64(x) as Self);
numbers!(u64 => u64; integer: |n| n as Self, real: truncate_to_u64);
numbers!(f32 => f64, f64 => f64; integer: |n| n as Self, real: |x| x as Self);
numbers!(f16 => f64, bf16 => f64;
    integer: |n| Self::from_f32(integer_to_odd(i128::from(n))),
    real: |x| Self::from_f32(round_to_odd(x)));

impl Number for bool {
    type Wide = i64;

    fn widen(self) -> i64 {
        self.into()
    }
    fn from_signed(value: i64) -> Self {
        value != 0
    }
    fn from_unsigned(value: u64) -> Self {
        value != 0
    }
    fn from_real(value: f64) -> Self {
        value != 0.0
    }
    fn from_complex(value: Complex64) -> Self {
        value.re != 0.0 || value.im != 0.0
    }
}

macro_rules! complex_numbers {
    ($($complex:ty => $part:ty),*) => {$(
        impl Number for $complex {
            type Wide = Complex64;

            fn widen(self) -> Complex64 {
                Complex64::new(self.re.into(), self.im.into())
            }
            fn from_signed(value: i64) -> Self {
                Self::new(value as $part, 0.0)
            }
            fn from_unsigned(value: u64) -> Self {
                Self::new(value as $part, 0.0)
            }
            fn from_real(value: f64) -> Self {
                Self::new(value as $part, 0.0)
            }
            fn from_complex(value: Complex64) -> Self {
                Self::new(value.re as $part, value.im as $part)
            }
        }
    )*};
}

complex_numbers!(Complex32 => f32, Complex64 => f64);

/// [`truncate_to_i32`] for `f32`, in a form that vectorises, which the saturating `as` does not.
#[inline]
#[allow(unsafe_code)]
pub(super) fn truncate_f32(value: f32) -> i32 {
    let limit = TWO_TO_31 as f32;
    let in_range = if value.abs() < limit { value } else { -limit };
    // SAFETY: `in_range` is finite, at least `i32::MIN` and below `i32::MAX + 1`.
    unsafe { in_range.to_int_unchecked() }
}

fn truncate_to_i32(value: f64) -> i32 {
    if value.abs() < TWO_TO_31 { value as i32 } else { i32::MIN }
}

fn truncate_to_i64(value: f64) -> i64 {
    if value.abs() < TWO_TO_63 { value as i64 } else { i64::MIN }
}

fn truncate_to_u64(value: f64) -> u64 {
    let in_upper_half = (TWO_TO_63..2.0 * TWO_TO_63).contains(&value);
    if in_upper_half { value as u64 } else { truncate_to_i64(value) as u64 }
}

/// The `f32` next to `value` whose last bit is set, unless `value` is an `f32` itself. Rounding
/// that to a shorter float gives what rounding `value` would, where the nearest `f32` may not.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    odd_neighbour(nearest, value.abs().partial_cmp(&f64::from(nearest.abs())))
}

fn integer_to_odd(value: i128) -> f32 {
    let nearest = value as f32;
    odd_neighbour(nearest, Some(value.abs().cmp(&(nearest.abs() as i128))))
}

/// `exact` says how the magnitude of the exact value compares with that of `nearest`.
fn odd_neighbour(nearest: f32, exact: Option<std::cmp::Ordering>) -> f32 {
    match exact {
        Some(std::cmp::Ordering::Greater) => f32::from_bits(nearest.to_bits() | 1),
        Some(std::cmp::Ordering::Less) => f32::from_bits((nearest.to_bits() - 1) | 1),
        _ => nearest,
    }
}
