//! Four lanes with WebAssembly's vector instructions.
//!
//! An engine checks a module's instructions before it runs any, so none of them is unsafe.

#![allow(unsafe_code)]

use std::arch::wasm32::*;

use super::{Arithmetic, Integers, Level, Vector};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Simd128(v128);

/// Implements methods that are each one instruction on all their operands.
macro_rules! instructions {
    ($($method:ident($($operand:ident),*) $instruction:ident),*) => {$(
        #[inline(always)]
        fn $method(self, $($operand: Self),*) -> Self {
            Self($instruction(self.0, $($operand.0),*))
        }
    )*};
}

macro_rules! operators {
    ($($operator:ident $method:ident $instruction:ident),*) => {$(
        impl std::ops::$operator for Simd128 {
            type Output = Self;

            instructions!($method(other) $instruction);
        }
    )*};
}

operators!(
    Add add f32x4_add, Sub sub f32x4_sub, Mul mul f32x4_mul, Div div f32x4_div,
    BitAnd bitand v128_and, BitXor bitxor v128_xor
);

impl Arithmetic for Simd128 {
    instructions!(sqrt() f32x4_sqrt, abs() f32x4_abs, at_least(floor) f32x4_pmax, at_most(ceiling) f32x4_pmin);

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(f32x4_splat(value))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(v128_bitselect(then.0, otherwise.0, f32x4_lt(self.0, other.0)))
    }

    #[inline(always)]
    fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(v128_bitselect(then.0, otherwise.0, f32x4_eq(self.0, other.0)))
    }

    #[inline(always)]
    fn shift_into_exponent(self) -> Self {
        Self(u32x4_shl(self.0, 23))
    }

    #[inline(always)]
    fn shift_out_of_exponent(self) -> Self {
        Self(u32x4_shr(self.0, 23))
    }
}

impl Vector for Simd128 {
    const LEVEL: Level = Level::Simd128;

    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "simd128")]
        fn with_features<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        with_features(body)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let pairs = f32x4_add(self.0, i32x4_shuffle::<2, 3, 0, 1>(self.0, self.0));
        f32x4_extract_lane::<0>(pairs) + f32x4_extract_lane::<1>(pairs)
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        (Self(i32x4_shuffle::<0, 4, 1, 5>(a, b)), Self(i32x4_shuffle::<2, 6, 3, 7>(a, b)))
    }
}

impl Integers for Simd128 {
    instructions!(
        floats_to_integers() i32x4_trunc_sat_f32x4, integers_to_floats() f32x4_convert_i32x4,
        add_integers(other) i32x4_add, mul_integers(other) i32x4_mul
    );

    #[inline(always)]
    unsafe fn add_dot_products(self, left: Self, right: Self) -> Self {
        Self(i32x4_add(self.0, i32x4_dot_i16x8(left.0, right.0)))
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(i32x4_shl(self.0, bits))
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(i32x4_shr(self.0, bits))
    }
}
