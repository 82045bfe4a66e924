//! Four lanes in plain Rust, for any processor.

use super::{Arithmetic, Integers, Level, Vector};

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Portable([f32; 4]);

impl Portable {
    #[inline(always)]
    fn from_fn(lane: impl Fn(usize) -> f32) -> Self {
        Self([lane(0), lane(1), lane(2), lane(3)])
    }
}

macro_rules! lanewise {
    ($($operator:ident $method:ident $function:expr),*) => {$(
        impl std::ops::$operator for Portable {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|i| $function(self.0[i], other.0[i]))
            }
        }
    )*};
}

lanewise!(
    Add add f32::add, Sub sub f32::sub, Mul mul f32::mul, Div div f32::div,
    BitAnd bitand |a: f32, b: f32| f32::from_bits(a.to_bits() & b.to_bits()),
    BitXor bitxor |a: f32, b: f32| f32::from_bits(a.to_bits() ^ b.to_bits())
);

impl Arithmetic for Portable {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; 4])
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self::from_fn(|i| self.0[i].sqrt())
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self::from_fn(|i| if self.0[i] < other.0[i] { then.0[i] } else { otherwise.0[i] })
    }

    #[inline(always)]
    fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self::from_fn(|i| if self.0[i] == other.0[i] { then.0[i] } else { otherwise.0[i] })
    }

    #[inline(always)]
    fn shift_into_exponent(self) -> Self {
        Self::from_fn(|i| f32::from_bits(self.0[i].to_bits() << 23))
    }

    #[inline(always)]
    fn shift_out_of_exponent(self) -> Self {
        Self::from_fn(|i| f32::from_bits(self.0[i].to_bits() >> 23))
    }
}

impl Vector for Portable {
    const LEVEL: Level = Level::Portable;

    #[inline(never)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        (self.0[0] + self.0[2]) + (self.0[1] + self.0[3])
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        (Self([a[0], b[0], a[1], b[1]]), Self([a[2], b[2], a[3], b[3]]))
    }
}

impl Integers for Portable {}
