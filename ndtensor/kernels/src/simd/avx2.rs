//! Eight lanes with AVX2 and FMA.
//!
//! Every `unsafe` block here has one reason: the type is only used where the processor has these
//! instructions. Loads and stores rest on their callers' promises as well.

#![allow(unsafe_code)]
#![allow(clippy::undocumented_unsafe_blocks)]

use std::arch::x86_64::*;

use super::{Arithmetic, Integers, Level, MAX_LANES, Vector, operators};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Avx2(pub(super) __m256);

operators!(Avx2:
    Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps,
    BitAnd bitand _mm256_and_ps, BitXor bitxor _mm256_xor_ps
);

impl Arithmetic for Avx2 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(unsafe { _mm256_set1_ps(value) })
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(unsafe { _mm256_fmadd_ps(self.0, factor.0, addend.0) })
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(unsafe { _mm256_sqrt_ps(self.0) })
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(unsafe {
            _mm256_blendv_ps(otherwise.0, then.0, _mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0))
        })
    }

    #[inline(always)]
    fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(unsafe {
            _mm256_blendv_ps(otherwise.0, then.0, _mm256_cmp_ps::<_CMP_EQ_OQ>(self.0, other.0))
        })
    }

    #[inline(always)]
    fn shift_into_exponent(self) -> Self {
        Self::with_bits(unsafe { _mm256_slli_epi32::<23>(self.bits()) })
    }

    #[inline(always)]
    fn shift_out_of_exponent(self) -> Self {
        Self::with_bits(unsafe { _mm256_srli_epi32::<23>(self.bits()) })
    }

    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        Self(unsafe { _mm256_max_ps(floor.0, self.0) })
    }

    #[inline(always)]
    fn at_most(self, ceiling: Self) -> Self {
        Self(unsafe { _mm256_min_ps(ceiling.0, self.0) })
    }
}

impl Vector for Avx2 {
    const LEVEL: Level = Level::Avx2;

    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx2,fma")]
        fn with_features<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        unsafe { with_features(body) }
    }

    #[inline(always)]
    unsafe fn load_first(source: *const f32, count: usize) -> Self {
        Self(unsafe { _mm256_maskload_ps(source, first_lanes(count)) })
    }

    #[inline(always)]
    unsafe fn store_first(self, target: *mut f32, count: usize) {
        unsafe {
            // A masked store is slow on AMD processors.
            if count == Self::LANES {
                return self.store(target);
            }
            let (mut rest, mut target) = (_mm256_castps256_ps128(self.0), target);
            if count & 4 != 0 {
                _mm_storeu_ps(target, rest);
                (rest, target) = (_mm256_extractf128_ps::<1>(self.0), target.add(4));
            }
            if count & 2 != 0 {
                _mm_storeu_si64(target.cast(), _mm_castps_si128(rest));
                (rest, target) = (_mm_movehl_ps(rest, rest), target.add(2));
            }
            if count & 1 != 0 {
                _mm_store_ss(target, rest);
            }
        }
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        unsafe {
            let four =
                _mm_add_ps(_mm256_castps256_ps128(self.0), _mm256_extractf128_ps::<1>(self.0));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        }
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        unsafe {
            let low = _mm256_unpacklo_ps(self.0, other.0);
            let high = _mm256_unpackhi_ps(self.0, other.0);
            (
                Self(_mm256_permute2f128_ps::<0x20>(low, high)),
                Self(_mm256_permute2f128_ps::<0x31>(low, high)),
            )
        }
    }

    #[inline(always)]
    fn permute(self, indices: Self) -> Self {
        Self(unsafe { _mm256_permutevar8x32_ps(self.0, indices.bits()) })
    }
}

#[inline(always)]
fn first_lanes(count: usize) -> __m256i {
    unsafe {
        _mm256_cmpgt_epi32(
            _mm256_set1_epi32(count as i32),
            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
        )
    }
}

impl Integers for Avx2 {
    #[inline(always)]
    fn add_integers(self, other: Self) -> Self {
        Self::with_bits(unsafe { _mm256_add_epi32(self.bits(), other.bits()) })
    }

    #[inline(always)]
    fn mul_integers(self, other: Self) -> Self {
        Self::with_bits(unsafe { _mm256_mullo_epi32(self.bits(), other.bits()) })
    }

    #[inline(always)]
    fn integers_to_floats(self) -> Self {
        Self(unsafe { _mm256_cvtepi32_ps(self.bits()) })
    }

    #[inline(always)]
    fn floats_to_integers(self) -> Self {
        Self::with_bits(unsafe { _mm256_cvttps_epi32(self.0) })
    }

    #[inline(always)]
    unsafe fn add_dot_products(self, left: Self, right: Self) -> Self {
        let pairs = Self::with_bits(unsafe { _mm256_maddubs_epi16(left.bits(), right.bits()) });
        self.add_integers(pairs.total_small_products())
    }

    #[inline(always)]
    fn add_half_products(self, left: Self, right: Self) -> Self {
        self.add_integers(Self::with_bits(unsafe { _mm256_madd_epi16(left.bits(), right.bits()) }))
    }

    #[inline(always)]
    fn opaque(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx")]
        fn hide(mut vector: __m256) -> __m256 {
            unsafe {
                std::arch::asm!("/* {} */", inout(ymm_reg) vector, options(nomem, nostack, preserves_flags))
            };
            vector
        }
        Self(unsafe { hide(self.0) })
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self::with_bits(unsafe { _mm256_sllv_epi32(self.bits(), Self::from_bits(bits).bits()) })
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self::with_bits(unsafe { _mm256_srav_epi32(self.bits(), Self::from_bits(bits).bits()) })
    }

    #[inline(always)]
    unsafe fn add_small_products(self, unsigned: Self, signed: Self) -> Self {
        Self::with_bits(unsafe {
            _mm256_add_epi16(self.bits(), _mm256_maddubs_epi16(unsigned.bits(), signed.bits()))
        })
    }

    #[inline(always)]
    fn total_small_products(self) -> Self {
        Self::with_bits(unsafe { _mm256_madd_epi16(self.bits(), _mm256_set1_epi16(1)) })
    }

    #[inline(always)]
    fn low_bytes(self) -> [u8; MAX_LANES] {
        unsafe {
            let halves = _mm256_shuffle_epi8(self.bits(), _mm256_set1_epi32(0x0c08_0400));
            let (low, high) =
                (_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
            std::mem::transmute(_mm_unpacklo_epi32(low, high))
        }
    }
}

impl Avx2 {
    #[inline(always)]
    fn bits(self) -> __m256i {
        unsafe { _mm256_castps_si256(self.0) }
    }

    #[inline(always)]
    fn with_bits(bits: __m256i) -> Self {
        Self(unsafe { _mm256_castsi256_ps(bits) })
    }
}
