//! One vector trait over every instruction set, so that each kernel is written once.
//!
//! A kernel is an `#[inline(always)] fn name<V: Vector>(..)`, entered by
//! `dispatch!(cpu, V => name::<V>(..))`. All that it calls with vectors, closures included, must
//! be `#[inline(always)]` too, or it is compiled without the instruction set and crawls.
//! [`Vector::enter`] starts a new function where one is wanted.
//!
//! Only `dispatch!` may name a vector type, which `clippy.toml` enforces. It does so for a level that
//! the processor has, which is why arithmetic on vectors is safe.

#![allow(unsafe_code, clippy::disallowed_types)]

mod arithmetic;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
mod integer;
mod level;
#[cfg(target_arch = "aarch64")]
pub(crate) mod neon;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod portable;
#[cfg(target_arch = "wasm32")]
pub(crate) mod simd128;

pub(crate) use arithmetic::{Arithmetic, Several};
pub(crate) use integer::Integers;
pub use level::Level;

/// The lanes of the widest vector.
pub(crate) const MAX_LANES: usize = 16;
/// The floats in a cache line.
pub(crate) const LINE: usize = 16;

/// A vector of `f32`.
pub(crate) trait Vector: Arithmetic {
    const LEVEL: Level;

    const LANES: usize = Self::LEVEL.lanes();

    /// Runs an `#[inline(always)]` closure as a function of its own with this instruction set.
    fn enter<R>(body: impl FnOnce() -> R) -> R;

    /// # Safety
    /// `LANES` floats must be readable at `source`.
    #[inline(always)]
    unsafe fn load(source: *const f32) -> Self {
        // SAFETY: a vector is `LANES` floats, which the caller promises.
        unsafe { source.cast::<Self>().read_unaligned() }
    }

    /// # Safety
    /// `LANES` floats must be writable at `target`.
    #[inline(always)]
    unsafe fn store(self, target: *mut f32) {
        // SAFETY: a vector is `LANES` floats, which the caller promises.
        unsafe { target.cast::<Self>().write_unaligned(self) }
    }

    /// Loads the first `count` lanes, and zeroes the others.
    ///
    /// # Safety
    /// `count` is at most `LANES`, and that many floats must be readable at `source`.
    #[inline(always)]
    unsafe fn load_first(source: *const f32, count: usize) -> Self {
        let mut lanes = [0.0; MAX_LANES];
        // SAFETY: the caller promises `count` floats, and `lanes` holds a whole vector.
        unsafe {
            if count == Self::LANES {
                return Self::load(source);
            }
            source.copy_to_nonoverlapping(lanes.as_mut_ptr(), count);
            Self::load(lanes.as_ptr())
        }
    }

    /// # Safety
    /// `count` is at most `LANES`, and that many floats must be writable at `target`.
    #[inline(always)]
    unsafe fn store_first(self, target: *mut f32, count: usize) {
        // SAFETY: the caller promises room for `count` floats, and the vector has as many.
        unsafe {
            if count == Self::LANES {
                return self.store(target);
            }
            let lanes = self.to_array();
            lanes.as_ptr().copy_to_nonoverlapping(target, count);
        }
    }

    /// Loads a whole vector, or with `Some(count)` its first lanes.
    ///
    /// # Safety
    /// As for [`Self::load`] or [`Self::load_first`].
    #[inline(always)]
    unsafe fn load_some(source: *const f32, count: Option<usize>) -> Self {
        // SAFETY: passed on to the caller.
        unsafe {
            match count {
                None => Self::load(source),
                Some(count) => Self::load_first(source, count),
            }
        }
    }

    /// The sum of the lanes.
    fn sum(self) -> f32;

    /// The lanes of the lower halves of both vectors in turn, and those of the upper halves.
    fn interleave(self, other: Self) -> (Self, Self);

    /// Combines all the lanes by an `#[inline(always)]` function of two vectors.
    #[inline(always)]
    fn fold(mut self, combine: impl Fn(Self, Self) -> Self) -> f32 {
        for _ in 0..Self::LANES.ilog2() {
            let (low, high) = self.interleave(self);
            self = combine(low, high);
        }
        self.to_array()[0]
    }

    /// Keeps the first `count` lanes, and takes the others from `filler`.
    #[inline(always)]
    fn first_or(self, count: usize, filler: Self) -> Self {
        const INDICES: [f32; MAX_LANES] =
            [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];
        Self::read(&INDICES).if_less(Self::splat(count as i32 as f32), self, filler)
    }

    /// Picks for each lane the lane of `self` whose index `indices` holds there, as bits.
    #[inline(always)]
    fn permute(self, indices: Self) -> Self {
        let (lanes, mut picked) = (self.to_array(), indices.to_array());
        for lane in &mut picked[..Self::LANES] {
            *lane = lanes[lane.to_bits() as usize % Self::LANES];
        }
        Self::read(&picked)
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    fn to_array(self) -> [f32; MAX_LANES] {
        let mut lanes = [0.0; MAX_LANES];
        self.write(&mut lanes);
        lanes
    }

    /// Loads the start of a slice. Lanes past its end are zero.
    #[inline(always)]
    fn read(source: &[f32]) -> Self {
        // SAFETY: either branch stays inside the slice.
        unsafe {
            if source.len() >= Self::LANES {
                Self::load(source.as_ptr())
            } else {
                Self::load_first(source.as_ptr(), source.len())
            }
        }
    }

    /// Stores to the start of a slice. Lanes past its end are dropped.
    #[inline(always)]
    fn write(self, target: &mut [f32]) {
        // SAFETY: either branch stays inside the slice.
        unsafe {
            if target.len() >= Self::LANES {
                self.store(target.as_mut_ptr());
            } else {
                self.store_first(target.as_mut_ptr(), target.len());
            }
        }
    }
}

/// Adding it leaves a small number's nearest integer in the low bits of the mantissa.
pub(crate) const ROUNDER: f32 = (3 << 22) as f32;

/// Transposes the square that the first `LANES` vectors form.
#[inline(always)]
pub(crate) fn transpose_square<V: Vector>(mut square: [V; MAX_LANES]) -> [V; MAX_LANES] {
    let half = V::LANES / 2;
    for _ in 0..V::LANES.ilog2() {
        let before = square;
        for i in 0..half {
            (square[2 * i], square[2 * i + 1]) = before[i].interleave(before[i + half]);
        }
    }
    square
}

/// The sum of each of `count` vectors, a power of two up to `LANES`. That of vector `i` is lane
/// `i * LANES / count` of the result, and does not depend on `count`.
#[inline(always)]
pub(crate) fn sum_each<V: Vector>(mut vectors: [V; MAX_LANES], mut count: usize) -> V {
    for _ in 0..V::LANES.ilog2() {
        count /= 2;
        for i in 0..count.max(1) {
            let (low, high) = vectors[i].interleave(vectors[i + count]);
            vectors[i] = low + high;
        }
    }
    vectors[0]
}

/// Asks for a cache line in the nearest cache. Any address will do.
#[inline(always)]
pub(crate) fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// Asks for a cache line in the second-level cache. Any address will do.
#[inline(always)]
pub(crate) fn prefetch_far(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}

/// Evaluates an expression with `V` as the vector type of a [`Cpu`](crate::Cpu)'s level.
macro_rules! dispatch {
    ($cpu:expr, $V:ident => $body:expr) => {
        match $crate::Cpu::level($cpu) {
            #[cfg(target_arch = "x86_64")]
            $crate::Level::Avx512 => $crate::simd::dispatch!(@avx512::Avx512, $V, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Level::Avx2 => $crate::simd::dispatch!(@avx2::Avx2, $V, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::Level::Neon => $crate::simd::dispatch!(@neon::Neon, $V, $body),
            #[cfg(target_arch = "wasm32")]
            _ => $crate::simd::dispatch!(@simd128::Simd128, $V, $body),
            #[cfg(not(target_arch = "wasm32"))]
            _ => $crate::simd::dispatch!(@portable::Portable, $V, $body),
        }
    };
    (@$module:ident::$vector:ident, $V:ident, $body:expr) => {{
        #[allow(clippy::disallowed_types)]
        type $V = $crate::simd::$module::$vector;
        #[allow(unused_imports)]
        use $crate::simd::Arithmetic as _;
        <$V as $crate::simd::Vector>::enter(
            #[inline(always)]
            || $body,
        )
    }};
}
pub(crate) use dispatch;

/// Implements operators on a wrapper of a native vector, each by one function of two vectors.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! operators {
    ($vector:ident: $($operator:ident $method:ident $function:ident),*) => {$(
        impl std::ops::$operator for $vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: the type is only used where the processor has its instructions.
                Self(unsafe { $function(self.0, other.0) })
            }
        }
    )*};
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use operators;
