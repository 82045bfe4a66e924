//! The modified Bessel functions of orders 0 and 1, scaled so that they stay in range.

use std::f64::consts::{FRAC_PI_2, TAU};

/// From here on the asymptotic series reach full precision before they diverge.
const FAR: f64 = 20.0;

/// `I(x) e^-|x|`.
pub(super) fn scaled_i(order: u8, x: f64) -> f64 {
    let (n, magnitude) = (f64::from(order), x.abs());
    let value = if magnitude < FAR {
        let mut term = (magnitude / 2.0).powi(order.into());
        let mut sum = term;
        for k in (1..50).map(f64::from) {
            term *= x * x / (4.0 * k * (k + n));
            sum += term;
        }
        sum * (-magnitude).exp()
    } else {
        asymptotic_series(n, -magnitude) / (TAU * magnitude).sqrt()
    };
    if order == 1 { value.copysign(x) } else { value }
}

/// `K(x) e^x`.
pub(super) fn scaled_k(order: u8, x: f64) -> f64 {
    const STEP: f64 = 0.125;
    let n = f64::from(order);
    if x <= 0.0 {
        return f64::INFINITY;
    }
    if !(0.0..FAR).contains(&x) {
        return asymptotic_series(n, x) * (FRAC_PI_2 / x).sqrt();
    }
    // The integral of e^(-x (cosh t - 1)) cosh(nt), for which the trapezoid rule is all but exact.
    let integrand = |t: f64| (-2.0 * x * (t / 2.0).sinh().powi(2)).exp() * (n * t).cosh();
    let heights = (1..).map(|k| integrand(STEP * f64::from(k)));
    STEP * (0.5 + heights.take_while(|&height| height > 1e-18).sum::<f64>())
}

fn asymptotic_series(order: f64, x: f64) -> f64 {
    let (mut term, mut sum) = (1.0, 1.0);
    for k in (1..30).map(f64::from) {
        term *= (4.0 * order * order - (2.0 * k - 1.0).powi(2)) / (8.0 * k * x);
        sum += term;
    }
    sum
}
