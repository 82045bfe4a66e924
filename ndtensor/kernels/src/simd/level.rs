//! The instruction sets that kernels are compiled for, and the choice among them.

use std::fmt;
use std::sync::OnceLock;

/// A set of vector instructions, from the least to the most capable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Plain Rust, which the compiler vectorises as the target allows.
    Portable,
    /// 128-bit vectors in WebAssembly.
    Simd128,
    /// 128-bit vectors on 64-bit Arm.
    Neon,
    /// 256-bit vectors with fused multiply-add.
    Avx2,
    /// 512-bit vectors (F, BW, DQ and VL).
    Avx512,
}

impl Level {
    const ALL: [Self; 5] = [Self::Portable, Self::Simd128, Self::Neon, Self::Avx2, Self::Avx512];
    /// A WebAssembly module cannot choose its instructions as it runs, so it holds no portable code.
    const LOWEST: Self = if cfg!(target_arch = "wasm32") { Self::Simd128 } else { Self::Portable };

    /// The best level of this processor, or the lower one that `TENSORILL_SIMD` names.
    pub fn detect() -> Self {
        static DETECTED: OnceLock<Level> = OnceLock::new();
        *DETECTED.get_or_init(|| {
            let forced = std::env::var("TENSORILL_SIMD").ok();
            forced.and_then(|name| Self::from_name(&name)).unwrap_or(Self::Avx512).or_lower()
        })
    }

    /// The levels that this processor has, lowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|level| level.is_available())
    }

    /// The level with this [name](Self::name), in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(name.trim()))
    }

    /// The spelling that `TENSORILL_SIMD` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Simd128 => "simd128",
            Self::Neon => "neon",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    pub(crate) fn or_lower(self) -> Self {
        Self::available().filter(|&level| level <= self).max().unwrap_or(Self::LOWEST)
    }

    /// The floats in a vector.
    pub(crate) const fn lanes(self) -> usize {
        match self {
            Self::Portable | Self::Simd128 | Self::Neon => 4,
            Self::Avx2 => 8,
            Self::Avx512 => 16,
        }
    }

    /// The vectors across a tile of the matrix product: 4 with 32 registers, 2 with 16.
    pub(crate) const fn tile_vectors(self) -> usize {
        match self {
            Self::Neon | Self::Avx512 => 4,
            Self::Portable | Self::Simd128 | Self::Avx2 => 2,
        }
    }

    /// Whether this processor multiplies bytes at this level: by VNNI, or by NEON's dot product.
    pub(crate) fn has_byte_products(self) -> bool {
        match self {
            Self::Avx2 => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => is_x86_feature_detected!("avx512vnni"),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => std::arch::is_aarch64_feature_detected!("dotprod"),
            _ => false,
        }
    }

    fn is_available(self) -> bool {
        match self {
            Self::Portable | Self::Simd128 => self == Self::LOWEST,
            Self::Neon => cfg!(all(target_arch = "aarch64", target_feature = "neon")),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                Self::Avx2.is_available()
                    && is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512dq")
                    && is_x86_feature_detected!("avx512vl")
            }
            #[cfg(not(target_arch = "x86_64"))]
            Self::Avx2 | Self::Avx512 => false,
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
