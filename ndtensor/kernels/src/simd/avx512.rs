//! Sixteen lanes with AVX-512.
//!
//! Every `unsafe` block here has one reason: the type is only used where the processor has these
//! instructions. Loads and stores rest on their callers' promises as well.

#![allow(unsafe_code)]
#![allow(clippy::undocumented_unsafe_blocks)]

use std::arch::x86_64::*;

use super::{Arithmetic, Integers, Level, Vector, operators};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Avx512(pub(super) __m512);

operators!(Avx512:
    Add add _mm512_add_ps, Sub sub _mm512_sub_ps, Mul mul _mm512_mul_ps, Div div _mm512_div_ps,
    BitAnd bitand _mm512_and_ps, BitXor bitxor _mm512_xor_ps
);

impl Arithmetic for Avx512 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(unsafe { _mm512_set1_ps(value) })
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(unsafe { _mm512_fmadd_ps(self.0, factor.0, addend.0) })
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(unsafe { _mm512_sqrt_ps(self.0) })
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(unsafe {
            _mm512_mask_blend_ps(
                _mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0),
                otherwise.0,
                then.0,
            )
        })
    }

    #[inline(always)]
    fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(unsafe {
            _mm512_mask_blend_ps(
                _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.0, other.0),
                otherwise.0,
                then.0,
            )
        })
    }

    #[inline(always)]
    fn shift_into_exponent(self) -> Self {
        Self::with_bits(unsafe { _mm512_slli_epi32::<23>(self.bits()) })
    }

    #[inline(always)]
    fn shift_out_of_exponent(self) -> Self {
        Self::with_bits(unsafe { _mm512_srli_epi32::<23>(self.bits()) })
    }

    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        Self(unsafe { _mm512_max_ps(floor.0, self.0) })
    }

    #[inline(always)]
    fn at_most(self, ceiling: Self) -> Self {
        Self(unsafe { _mm512_min_ps(ceiling.0, self.0) })
    }

    #[inline(always)]
    fn scale_by_power_of_two(self, exponent: Self) -> Self {
        Self(unsafe { _mm512_scalef_ps(self.0, exponent.0) })
    }
}

impl Vector for Avx512 {
    const LEVEL: Level = Level::Avx512;

    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")]
        fn with_features<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        unsafe { with_features(body) }
    }

    #[inline(always)]
    unsafe fn load_first(source: *const f32, count: usize) -> Self {
        Self(unsafe { _mm512_maskz_loadu_ps(first_lanes(count), source) })
    }

    #[inline(always)]
    unsafe fn store_first(self, target: *mut f32, count: usize) {
        unsafe { _mm512_mask_storeu_ps(target, first_lanes(count), self.0) }
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        unsafe { _mm512_reduce_add_ps(self.0) }
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        unsafe {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            (
                Self(_mm512_permutex2var_ps(self.0, low, other.0)),
                Self(_mm512_permutex2var_ps(self.0, high, other.0)),
            )
        }
    }

    #[inline(always)]
    fn permute(self, indices: Self) -> Self {
        Self(unsafe { _mm512_permutexvar_ps(indices.bits(), self.0) })
    }
}

#[inline(always)]
fn first_lanes(count: usize) -> __mmask16 {
    ((1u32 << count) - 1) as __mmask16
}

impl Integers for Avx512 {
    #[inline(always)]
    fn add_integers(self, other: Self) -> Self {
        Self::with_bits(unsafe { _mm512_add_epi32(self.bits(), other.bits()) })
    }

    #[inline(always)]
    fn mul_integers(self, other: Self) -> Self {
        Self::with_bits(unsafe { _mm512_mullo_epi32(self.bits(), other.bits()) })
    }

    #[inline(always)]
    fn integers_to_floats(self) -> Self {
        Self(unsafe { _mm512_cvtepi32_ps(self.bits()) })
    }

    #[inline(always)]
    fn floats_to_integers(self) -> Self {
        Self::with_bits(unsafe { _mm512_cvttps_epi32(self.0) })
    }

    #[inline(always)]
    unsafe fn add_dot_products(self, left: Self, right: Self) -> Self {
        Self(unsafe { add_byte_products(self.0, left.0, right.0) })
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self::with_bits(unsafe { _mm512_sllv_epi32(self.bits(), Self::from_bits(bits).bits()) })
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self::with_bits(unsafe { _mm512_srav_epi32(self.bits(), Self::from_bits(bits).bits()) })
    }

    #[inline(always)]
    unsafe fn add_small_products(self, unsigned: Self, signed: Self) -> Self {
        Self(unsafe { add_byte_products(self.0, unsigned.0, signed.0) })
    }

    #[inline(always)]
    fn read_bytes(source: &[u8]) -> Self {
        let mask = first_lanes(source.len().min(Self::LANES));
        Self::with_bits(unsafe {
            _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(mask, source.as_ptr().cast()))
        })
    }

    #[inline(always)]
    fn write_bytes(self, target: &mut [u8]) {
        let mask = first_lanes(target.len().min(Self::LANES));
        unsafe {
            _mm_mask_storeu_epi8(
                target.as_mut_ptr().cast(),
                mask,
                _mm512_cvtepi32_epi8(self.bits()),
            )
        }
    }
}

impl Avx512 {
    #[inline(always)]
    fn bits(self) -> __m512i {
        unsafe { _mm512_castps_si512(self.0) }
    }

    #[inline(always)]
    fn with_bits(bits: __m512i) -> Self {
        Self(unsafe { _mm512_castsi512_ps(bits) })
    }
}

/// Spelt in assembly so that it can be inlined into code that is compiled without VNNI.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn add_byte_products(mut sums: __m512, unsigned: __m512, signed: __m512) -> __m512 {
    unsafe {
        std::arch::asm!(
            "vpdpbusd {}, {}, {}",
            inout(zmm_reg) sums,
            in(zmm_reg) unsigned,
            in(zmm_reg) signed,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
