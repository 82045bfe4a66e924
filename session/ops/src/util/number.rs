//! The arithmetic that ops share among element types. Integers wrap around.

use std::ops::{Add, Mul, Sub};

use ndtensor::{Complex32, Complex64, Element};
use tensorill_kernels::{Cpu, Quantization, min_max};

pub trait Number: Element + Copy {
    const ZERO: Self;
    const ONE: Self;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

/// An element with an order, in which a NaN is both the largest and the smallest.
pub trait Ordered: Element + Copy + PartialOrd {
    /// Infinite, if the type can be.
    const LOWEST: Self;
    const HIGHEST: Self;

    #[inline]
    fn is_unordered(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    #[inline]
    fn larger(self, other: Self) -> Self {
        if (other > self) | other.is_unordered() { other } else { self }
    }

    #[inline]
    fn smaller(self, other: Self) -> Self {
        if (other < self) | other.is_unordered() { other } else { self }
    }
}

macro_rules! numbers {
    ($($type:ty),+: $zero:expr, $one:expr, $plus:ident, $minus:ident, $times:ident) => {$(
        impl Number for $type {
            const ZERO: Self = $zero;
            const ONE: Self = $one;

            #[inline]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }
            #[inline]
            fn minus(self, other: Self) -> Self {
                self.$minus(other)
            }
            #[inline]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }
        }
    )+};
}

numbers!(i8, i16, i32, i64, u8, u16, u32, u64: 0, 1, wrapping_add, wrapping_sub, wrapping_mul);
numbers!(f32, f64: 0.0, 1.0, add, sub, mul);
numbers!(Complex32, Complex64: Self::new(0.0, 0.0), Self::new(1.0, 0.0), add, sub, mul);

macro_rules! ordered {
    ($($type:ty),+: $lowest:expr, $highest:expr) => {$(
        impl Ordered for $type {
            const LOWEST: Self = $lowest;
            const HIGHEST: Self = $highest;
        }
    )+};
}

ordered!(i8, i16, i32, i64, u8, u16, u32, u64: Self::MIN, Self::MAX);
ordered!(f32, f64: Self::NEG_INFINITY, Self::INFINITY);
ordered!(bool: false, true);

/// The scale and the zero point with which u8 just covers these values, and zero.
pub(crate) fn fit_bytes(cpu: &Cpu, values: &[f32]) -> Quantization {
    let [least, greatest] = min_max(cpu, values);
    let (least, greatest) = (least.min(0.0), greatest.max(0.0));
    let scale = if least == greatest { 1.0 } else { (greatest - least) / 255.0 };
    Quantization { scale, zero_point: (-least / scale).round_ties_even() as u8, signed: false }
}
