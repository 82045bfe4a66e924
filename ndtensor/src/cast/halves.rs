//! Slices of `f16` to and from `f32`, which every half-precision model spends time on.
//!
//! The half crate calls a function for each eight values unless the whole build targets F16C. Here
//! the loop is inside that function, and the crate does what is left over.
#![allow(unsafe_code)]

use half::slice::HalfFloatSliceExt;

use crate::f16;

/// The slices must be equally long.
pub(super) fn from_f32(source: &[f32], target: &mut [f16]) {
    let done = cfg_select! {
        // SAFETY: the CPU has the feature.
        target_arch = "x86_64" => if f16c::available() { unsafe { f16c::narrow(source, target) } } else { 0 },
        _ => 0,
    };
    target[done..].convert_from_f32_slice(&source[done..]);
}

/// The slices must be equally long.
pub(super) fn to_f32(source: &[f16], target: &mut [f32]) {
    let done = cfg_select! {
        // SAFETY: the CPU has the feature.
        target_arch = "x86_64" => if f16c::available() { unsafe { f16c::widen(source, target) } } else { 0 },
        _ => 0,
    };
    source[done..].convert_to_f32_slice(&mut target[done..]);
}

/// Each conversion takes whole vectors only, and returns how many values that was.
#[cfg(target_arch = "x86_64")]
mod f16c {
    use std::arch::x86_64::*;

    use crate::f16;

    const LANES: usize = 8;

    pub(super) fn available() -> bool {
        is_x86_feature_detected!("f16c")
    }

    #[target_feature(enable = "f16c")]
    pub(super) fn narrow(source: &[f32], target: &mut [f16]) -> usize {
        for (from, to) in
            source.as_chunks::<LANES>().0.iter().zip(target.as_chunks_mut::<LANES>().0)
        {
            // SAFETY: each array is one vector long, and the accesses need no alignment.
            unsafe {
                let halves =
                    _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(from.as_ptr()));
                _mm_storeu_si128(to.as_mut_ptr().cast(), halves);
            }
        }
        source.len() / LANES * LANES
    }

    #[target_feature(enable = "f16c")]
    pub(super) fn widen(source: &[f16], target: &mut [f32]) -> usize {
        for (from, to) in
            source.as_chunks::<LANES>().0.iter().zip(target.as_chunks_mut::<LANES>().0)
        {
            // SAFETY: each array is one vector long, and the accesses need no alignment.
            unsafe {
                let singles = _mm256_cvtph_ps(_mm_loadu_si128(from.as_ptr().cast()));
                _mm256_storeu_ps(to.as_mut_ptr(), singles);
            }
        }
        source.len() / LANES * LANES
    }
}
