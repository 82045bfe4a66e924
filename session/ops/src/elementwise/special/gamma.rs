//! The gamma function's relatives.

use std::f64::consts::PI;

use libm::lgamma;

/// The Bernoulli numbers B2, B4, ..., B14.
const BERNOULLI: [f64; 7] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];
/// From here on, series in the Bernoulli numbers reach full precision.
const FAR: f64 = 16.0;
/// A sum that has not settled after this many terms gives NaN.
const MAX_TERMS: u32 = 100_000;

pub(crate) fn digamma(mut x: f64) -> f64 {
    if x == 0.0 {
        return f64::NEG_INFINITY;
    }
    if x < 0.0 {
        let fraction = x - x.round();
        return if fraction == 0.0 {
            f64::NAN
        } else {
            digamma(1.0 - x) - PI / (PI * fraction).tan()
        };
    }
    let mut sum = 0.0;
    while x < FAR {
        sum -= x.recip();
        x += 1.0;
    }
    let terms = BERNOULLI.iter().zip(1..).map(|(b, k)| b / (f64::from(2 * k) * x.powi(2 * k)));
    sum + x.ln() - 0.5 / x - terms.sum::<f64>()
}

pub(crate) fn polygamma(order: f64, x: f64) -> f64 {
    if order == 0.0 {
        // Unlike `Digamma`, TensorFlow's `Polygamma` has no value at this pole.
        return if x == 0.0 { f64::NAN } else { digamma(x) };
    }
    if order < 0.0 || order.floor() != order {
        return f64::NAN;
    }
    let sign = (-1f64).powf(order + 1.0);
    sign * libm::tgamma(order + 1.0) * zeta(order + 1.0, x)
}

/// The sum of `(q + k)^-s` over all `k >= 0`, with Euler and Maclaurin's formula for its tail.
pub(crate) fn zeta(s: f64, mut q: f64) -> f64 {
    let is_pole = q <= 0.0 && q.floor() == q;
    if s == 1.0 || (is_pole && s > 1.0 && (s / 2.0).floor() == s / 2.0) {
        return f64::INFINITY;
    }
    if s < 1.0 || is_pole || (q < 0.0 && s.floor() != s) || q < -f64::from(MAX_TERMS) {
        return f64::NAN;
    }
    let (mut sum, end) = (0.0, FAR + s.min(FAR * FAR));
    while q < end {
        sum += q.powf(-s);
        q += 1.0;
    }
    let power = q.powf(-s);
    if power == 0.0 {
        return sum;
    }
    sum += power * (q / (s - 1.0) + 0.5);
    let mut factor = power * s / (2.0 * q);
    for (b, k) in BERNOULLI.iter().zip((2..).step_by(2).map(f64::from)) {
        sum += b * factor;
        factor *= (s + k - 1.0) * (s + k) / ((k + 1.0) * (k + 2.0) * q * q);
    }
    sum
}

/// The regularised functions `P(a, x)` and `Q(a, x)`, which add up to one.
pub(crate) fn incomplete_gamma(a: f64, x: f64) -> (f64, f64) {
    if !(a > 0.0 && x >= 0.0) {
        return (if x == 0.0 { 0.0 } else { f64::NAN }, f64::NAN);
    }
    if a == f64::INFINITY {
        return (0.0, f64::from(x < a));
    }
    if x == f64::INFINITY {
        return (1.0, 0.0);
    }
    let front = (a * x.ln() - x - lgamma(a)).exp();
    if x < a + 1.0 {
        let lower = front
            / continued_fraction(a, |k| {
                let half = f64::from(k / 2);
                (if k % 2 == 0 { half * x } else { -(a + half) * x }, a + f64::from(k))
            });
        return (lower, 1.0 - lower);
    }
    let upper = front
        / continued_fraction(x + 1.0 - a, |k| {
            let k = f64::from(k);
            (k * (a - k), x + 2.0 * k + 1.0 - a)
        });
    (1.0 - upper, upper)
}

/// The regularised function `I_x(a, b)`.
pub(crate) fn incomplete_beta(a: f64, b: f64, x: f64) -> f64 {
    if !(a >= 0.0 && b >= 0.0 && a + b > 0.0 && (0.0..=1.0).contains(&x)) {
        return f64::NAN;
    }
    // In these limits, all of the distribution's mass lies at one end.
    if a == 0.0 || b == 0.0 {
        return f64::from(a == 0.0);
    }
    if x == 0.0 || x == 1.0 {
        return x;
    }
    let near_side = |a: f64, b: f64, x: f64| {
        let front = (lgamma(a + b) - lgamma(a) - lgamma(b) + a * x.ln() + b * (-x).ln_1p()).exp();
        front
            / a
            / continued_fraction(1.0, |k| {
                let (half, whole) = (f64::from(k / 2), f64::from(k));
                let top = if k % 2 == 0 { half * (b - half) } else { -(a + half) * (a + b + half) };
                (top * x / ((a + whole - 1.0) * (a + whole)), 1.0)
            })
    };
    if x < (a + 1.0) / (a + b + 2.0) { near_side(a, b, x) } else { 1.0 - near_side(b, a, 1.0 - x) }
}

/// `first + a1 / (b1 + a2 / (b2 + ...))` by Lentz's method, where `term(k)` is `(ak, bk)`.
fn continued_fraction(first: f64, term: impl Fn(u32) -> (f64, f64)) -> f64 {
    let off_zero = |x: f64| if x == 0.0 { 1e-300 } else { x };
    let (mut value, mut top, mut bottom) = (off_zero(first), off_zero(first), 0.0);
    for (a, b) in (1..MAX_TERMS).map(term) {
        top = off_zero(b + a / top);
        bottom = off_zero(b + a * bottom).recip();
        value *= top * bottom;
        if (top * bottom - 1.0).abs() <= 2.0 * f64::EPSILON || value.is_nan() {
            return value;
        }
    }
    f64::NAN
}
