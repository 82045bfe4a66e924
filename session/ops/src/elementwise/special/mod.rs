//! The special functions that `libm` lacks, in f64.

mod bessel;
mod beta;
mod gamma;

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

pub use beta::IncompleteBeta;
pub(crate) use gamma::{digamma, incomplete_gamma, polygamma, zeta};

/// The rarer functions of one argument. A Bessel function has the order 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    BesselJ(u8),
    BesselY(u8),
    BesselI(u8),
    /// Times `e^-|x|`.
    ScaledBesselI(u8),
    BesselK(u8),
    /// Times `e^x`.
    ScaledBesselK(u8),
}

impl Function {
    pub(super) fn at(self, x: f64) -> f64 {
        match self {
            Self::BesselJ(order) => libm::jn(order.into(), x),
            // Below zero, TensorFlow gives Y and K the value at their pole.
            Self::BesselY(_) if x < 0.0 => f64::NEG_INFINITY,
            Self::BesselY(order) => libm::yn(order.into(), x),
            Self::BesselI(order) => bessel::scaled_i(order, x) * x.abs().exp(),
            Self::ScaledBesselI(order) => bessel::scaled_i(order, x),
            Self::BesselK(order) => bessel::scaled_k(order, x) * (-x).exp(),
            Self::ScaledBesselK(order) => bessel::scaled_k(order, x),
        }
    }
}

pub(super) fn erfinv(y: f64) -> f64 {
    if y.abs() >= 0.5 {
        return erfcinv(1.0 - y.abs()).copysign(y);
    }
    let newton = |x: f64| x - (libm::erf(x) - y) / erf_slope(x);
    (0..5).fold(y / FRAC_2_SQRT_PI, |x, _| newton(x))
}

pub(super) fn ndtri(p: f64) -> f64 {
    SQRT_2 * if p < 0.25 { -erfcinv(2.0 * p) } else { erfinv(2.0 * p - 1.0) }
}

/// The inverse of `erfc` up to one half, by Newton's method on the logarithm, which is nearly a
/// parabola.
fn erfcinv(y: f64) -> f64 {
    if y == 0.0 {
        return f64::INFINITY;
    }
    let newton = |x: f64| x + (libm::erfc(x) / y).ln() * libm::erfc(x) / erf_slope(x);
    let first_guess = (-y.ln() - 0.5 * (1.0 - y.ln()).ln()).sqrt();
    (0..5).fold(first_guess, |x, _| newton(x))
}

fn erf_slope(x: f64) -> f64 {
    FRAC_2_SQRT_PI * (-x * x).exp()
}
