//! Vectors of `f32` and of `f64` behind one trait, and the choice between them.

#![allow(unsafe_code)]

use std::ops::{Add, Div, Mul, Sub};

use super::{Messages, Reduction, reduce, softmax};
use crate::Cpu;
use crate::simd::{self, dispatch};

/// `f32` or `f64`.
///
/// The hidden methods are the kernels' serial bodies. They are not generic, so they are compiled
/// once, here, and optimised whatever the caller's profile.
pub trait Real:
    sealed::Sealed
    + Copy
    + Default
    + PartialOrd
    + Send
    + Sync
    + Add<Output = Self>
    + Div<Output = Self>
    + From<f32>
{
    #[doc(hidden)]
    fn from_count(count: usize) -> Self;
    #[doc(hidden)]
    fn reduce(
        cpu: &Cpu,
        messages: &Messages<Self>,
        offsets: &[u32],
        how: Reduction,
        out: &mut [Self],
    );
    #[doc(hidden)]
    fn softmax(cpu: &Cpu, task: softmax::Task<Self>);
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! real {
    ($scalar:ty, $V:ident => $lanes:ty) => {
        impl sealed::Sealed for $scalar {}

        impl Real for $scalar {
            #[inline(always)]
            fn from_count(count: usize) -> Self {
                count as Self
            }

            fn reduce(cpu: &Cpu, messages: &Messages<Self>, offsets: &[u32], how: Reduction, out: &mut [Self]) {
                dispatch!(cpu, $V => reduce::serial::<$V, $lanes>(messages, offsets, how, out))
            }

            fn softmax(cpu: &Cpu, task: softmax::Task<Self>) {
                dispatch!(cpu, $V => task.run::<$lanes>())
            }
        }
    };
}
real!(f32, V => V);
real!(f64, V => Doubles);

/// What these kernels need of a vector. See [`simd::Vector`] for the methods' meanings.
pub(super) trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Scalar: Real;
    const COUNT: usize;

    fn splat(value: Self::Scalar) -> Self;
    /// # Safety
    /// `count` is at most `COUNT`, and that many values must be readable at `source`.
    unsafe fn load(source: *const Self::Scalar, count: usize) -> Self;
    fn write(self, target: &mut [Self::Scalar]);
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// A NaN in `other` is passed over.
    fn max(self, other: Self) -> Self;
    /// A NaN in `other` is passed over.
    fn min(self, other: Self) -> Self;
    /// For lanes that are not positive.
    fn exp(self) -> Self;
    fn sum(self) -> Self::Scalar;

    #[inline(always)]
    fn constant(value: f32) -> Self {
        Self::splat(value.into())
    }
}

impl<V: simd::Vector> Lanes for V {
    type Scalar = f32;
    const COUNT: usize = V::LANES;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        simd::Arithmetic::splat(value)
    }

    #[inline(always)]
    unsafe fn load(source: *const f32, count: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            if count == V::LANES {
                simd::Vector::load(source)
            } else {
                V::load_first(source, count)
            }
        }
    }

    #[inline(always)]
    fn write(self, target: &mut [f32]) {
        simd::Vector::write(self, target);
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        simd::Arithmetic::mul_add(self, factor, addend)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.at_least(other)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.at_most(other)
    }

    #[inline(always)]
    fn exp(self) -> Self {
        crate::math::exp_of_negative(self)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        simd::Vector::sum(self)
    }
}

/// Four `f64`, which the compiler maps to the vectors of the instruction set in force.
#[derive(Clone, Copy)]
struct Doubles([f64; 4]);

impl Doubles {
    #[inline(always)]
    fn zip(self, other: Self, lane: impl Fn(f64, f64) -> f64) -> Self {
        let (a, b) = (self.0, other.0);
        Self([lane(a[0], b[0]), lane(a[1], b[1]), lane(a[2], b[2]), lane(a[3], b[3])])
    }
}

macro_rules! lanewise {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Doubles {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f64::$method)
            }
        }
    )*};
}
lanewise!(Add add, Sub sub, Mul mul, Div div);

impl Lanes for Doubles {
    type Scalar = f64;
    const COUNT: usize = 4;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self([value; 4])
    }

    #[inline(always)]
    unsafe fn load(source: *const f64, count: usize) -> Self {
        // SAFETY: the caller promises `count` values, and no more are read.
        unsafe {
            if count == 4 {
                return Self(source.cast::<[f64; 4]>().read());
            }
            let lane = |index| if index < count { source.add(index).read() } else { 0.0 };
            Self([lane(0), lane(1), lane(2), 0.0])
        }
    }

    #[inline(always)]
    fn write(self, target: &mut [f64]) {
        match target.first_chunk_mut() {
            Some(whole) => *whole = self.0,
            None => target.iter_mut().zip(self.0).for_each(|(slot, lane)| *slot = lane),
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.zip(other, |best, next| if next > best { next } else { best })
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.zip(other, |best, next| if next < best { next } else { best })
    }

    #[inline(always)]
    fn exp(self) -> Self {
        Self(self.0.map(f64::exp))
    }

    #[inline(always)]
    fn sum(self) -> f64 {
        (self.0[0] + self.0[2]) + (self.0[1] + self.0[3])
    }
}
