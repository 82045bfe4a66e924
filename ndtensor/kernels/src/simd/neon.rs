//! Four lanes with NEON.
//!
//! Every `unsafe` block here has one reason: the type is only used where the processor has these
//! instructions. Loads and stores rest on their callers' promises as well.

#![allow(unsafe_code)]
#![allow(clippy::undocumented_unsafe_blocks)]

use std::arch::aarch64::*;

use super::{Arithmetic, Integers, Level, Vector, operators};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Neon(pub(super) float32x4_t);

operators!(Neon:
    Add add vaddq_f32, Sub sub vsubq_f32, Mul mul vmulq_f32, Div div vdivq_f32,
    BitAnd bitand and, BitXor bitxor xor
);

impl Arithmetic for Neon {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(unsafe { vdupq_n_f32(value) })
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(unsafe { vfmaq_f32(addend.0, self.0, factor.0) })
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(unsafe { vsqrtq_f32(self.0) })
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(unsafe { vbslq_f32(vcltq_f32(self.0, other.0), then.0, otherwise.0) })
    }

    #[inline(always)]
    fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(unsafe { vbslq_f32(vceqq_f32(self.0, other.0), then.0, otherwise.0) })
    }

    #[inline(always)]
    fn shift_into_exponent(self) -> Self {
        Self(unsafe { vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(self.0))) })
    }

    #[inline(always)]
    fn shift_out_of_exponent(self) -> Self {
        Self(unsafe { vreinterpretq_f32_u32(vshrq_n_u32::<23>(vreinterpretq_u32_f32(self.0))) })
    }
}

impl Vector for Neon {
    const LEVEL: Level = Level::Neon;

    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "neon")]
        fn with_features<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        unsafe { with_features(body) }
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        unsafe { vaddvq_f32(self.0) }
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        unsafe { (Self(vzip1q_f32(self.0, other.0)), Self(vzip2q_f32(self.0, other.0))) }
    }
}

#[inline(always)]
unsafe fn and(a: float32x4_t, b: float32x4_t) -> float32x4_t {
    unsafe { vreinterpretq_f32_u32(vandq_u32(vreinterpretq_u32_f32(a), vreinterpretq_u32_f32(b))) }
}

#[inline(always)]
unsafe fn xor(a: float32x4_t, b: float32x4_t) -> float32x4_t {
    unsafe { vreinterpretq_f32_u32(veorq_u32(vreinterpretq_u32_f32(a), vreinterpretq_u32_f32(b))) }
}

impl Integers for Neon {
    #[inline(always)]
    unsafe fn add_dot_products(self, left: Self, right: Self) -> Self {
        unsafe {
            let (left, right) = (vreinterpretq_s16_f32(left.0), vreinterpretq_s16_f32(right.0));
            let low = vmull_s16(vget_low_s16(left), vget_low_s16(right));
            let products = vpaddq_s32(low, vmull_high_s16(left, right));
            Self(vreinterpretq_f32_s32(vaddq_s32(vreinterpretq_s32_f32(self.0), products)))
        }
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(unsafe { shift(self.0, bits as i32) })
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(unsafe { shift(self.0, -(bits as i32)) })
    }

    /// Spelt in assembly so that it can be inlined into code that is compiled without the extension.
    #[inline(always)]
    unsafe fn add_small_products(mut self, unsigned: Self, signed: Self) -> Self {
        unsafe {
            std::arch::asm!(
                ".arch_extension dotprod",
                "sdot {:v}.4s, {:v}.16b, {:v}.16b",
                inout(vreg) self.0,
                in(vreg) unsigned.0,
                in(vreg) signed.0,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        self
    }
}

#[inline(always)]
unsafe fn shift(lanes: float32x4_t, left: i32) -> float32x4_t {
    unsafe { vreinterpretq_f32_s32(vshlq_s32(vreinterpretq_s32_f32(lanes), vdupq_n_s32(left))) }
}
