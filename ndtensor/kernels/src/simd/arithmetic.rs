//! Arithmetic in which each lane goes its own way.

use std::ops::{Add, BitAnd, BitXor, Div, Mul, Sub};

use super::ROUNDER;

/// Lanes of `f32`.
pub(crate) trait Arithmetic:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
{
    fn splat(value: f32) -> Self;

    /// `self * factor + addend`, rounded once except in portable code and WebAssembly.
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    fn sqrt(self) -> Self;

    /// `if self < other { then } else { otherwise }` in each lane.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// `if self == other { then } else { otherwise }` in each lane.
    fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// Shifts each lane's bits up by the 23 bits of the mantissa.
    fn shift_into_exponent(self) -> Self;

    /// Shifts each lane's bits down by the 23 bits of the mantissa.
    fn shift_out_of_exponent(self) -> Self;

    /// Raises lanes to `floor`. A NaN in `self` stays, and one in `floor` is ignored.
    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        self.if_less(floor, floor, self)
    }

    /// Lowers lanes to `ceiling`. A NaN in `self` stays, and one in `ceiling` is ignored.
    #[inline(always)]
    fn at_most(self, ceiling: Self) -> Self {
        ceiling.if_less(self, ceiling, self)
    }

    /// The larger of each pair of lanes; NaN if either is.
    #[inline(always)]
    fn maximum(self, other: Self) -> Self {
        other.if_equal(other, self.at_least(other), other)
    }

    /// The smaller of each pair of lanes; NaN if either is.
    #[inline(always)]
    fn minimum(self, other: Self) -> Self {
        other.if_equal(other, self.at_most(other), other)
    }

    /// `self * 2^exponent`, for whole exponents from -250 to 250.
    #[inline(always)]
    fn scale_by_power_of_two(self, exponent: Self) -> Self {
        // Two factors, as one could not reach the subnormal numbers or infinity.
        let half = (exponent * Self::splat(0.5)).round();
        self * half.power_of_two() * (exponent - half).power_of_two()
    }

    /// `2^self`, for whole numbers from -126 to 127; zero for -127.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        (self + Self::splat(ROUNDER + 127.0)).shift_into_exponent()
    }

    /// The nearest whole number, ties to even, for magnitudes below 2^22.
    #[inline(always)]
    fn round(self) -> Self {
        self + Self::splat(ROUNDER) - Self::splat(ROUNDER)
    }

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0.0)
    }

    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        Self::splat(f32::from_bits(bits))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self & Self::from_bits(u32::MAX >> 1)
    }

    /// Only the sign bit of each lane.
    #[inline(always)]
    fn sign_bit(self) -> Self {
        self & Self::splat(-0.0)
    }
}

/// Vectors that go through a formula side by side. A polynomial is one long chain of dependent
/// steps, and a processor does not look far enough ahead to overlap several by itself.
#[derive(Clone, Copy)]
pub(crate) struct Several<V>(pub [V; 4]);

/// Applies a method to the first vectors of all its operands, then to the second, and so on.
macro_rules! each {
    ($($method:ident($($operand:ident),*))*) => {$(
        #[inline(always)]
        fn $method(self, $($operand: Self),*) -> Self {
            Self([
                self.0[0].$method($($operand.0[0]),*),
                self.0[1].$method($($operand.0[1]),*),
                self.0[2].$method($($operand.0[2]),*),
                self.0[3].$method($($operand.0[3]),*),
            ])
        }
    )*};
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<V: Arithmetic> $operator for Several<V> {
            type Output = Self;

            each!($method(other));
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitXor bitxor);

impl<V: Arithmetic> Arithmetic for Several<V> {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([V::splat(value); 4])
    }

    each! {
        mul_add(factor, addend)
        sqrt()
        if_less(other, then, otherwise)
        if_equal(other, then, otherwise)
        shift_into_exponent()
        shift_out_of_exponent()
        at_least(floor)
        at_most(ceiling)
        scale_by_power_of_two(exponent)
    }
}
