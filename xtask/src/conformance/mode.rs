//! The ways in which each case is run. All must give the expected result.

use std::fmt;
use std::process::Command;

use super::Case;

#[derive(Clone, Copy)]
pub enum Mode {
    /// With the kernels of this vector level.
    Level(&'static str),
    /// With each node run as it is written.
    Unoptimized,
}

impl Mode {
    pub fn all(quick: bool) -> Vec<Self> {
        let modes = vector_levels().into_iter().map(Self::Level).chain([Self::Unoptimized]);
        modes.take(if quick { 1 } else { usize::MAX }).collect()
    }

    pub fn applies_to(self, case: &Case) -> bool {
        matches!(self, Self::Level(_)) || matches!(case.verb(), "run" | "gradients")
    }

    pub fn apply(self, command: &mut Command) {
        match self {
            Self::Level(level) => command.env("TENSORILL_SIMD", level),
            Self::Unoptimized => command.env_remove("TENSORILL_SIMD").arg("--no-optimize"),
        };
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Level(level) => level,
            Self::Unoptimized => "--no-optimize",
        })
    }
}

/// The levels that this processor has, best first. Asking the kernels' crate would make every
/// chore wait for it to compile.
pub fn vector_levels() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let levels = {
        use std::arch::is_x86_feature_detected as has;
        let avx2 = has!("avx2") && has!("fma");
        let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
        [("avx512", avx2 && avx512), ("avx2", avx2), ("portable", true)]
    };
    #[cfg(not(target_arch = "x86_64"))]
    let levels = [("neon", cfg!(target_feature = "neon")), ("portable", true)];
    levels.into_iter().filter_map(|(name, present)| present.then_some(name)).collect()
}
