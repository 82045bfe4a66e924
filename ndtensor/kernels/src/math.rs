//! Transcendental functions on vectors. [`Unary`](crate::Unary) states their error bounds.
//!
//! Polynomials are minimax fits on the stated intervals, highest power first.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_2_SQRT_PI, LOG2_E, SQRT_2};

use crate::simd::{Arithmetic, Integers, ROUNDER};

/// ln 2 in two parts. The first is short, so that its product with an exponent is exact.
const LN_2_HEAD: f32 = 355.0 / 512.0;
const LN_2_TAIL: f32 = (std::f64::consts::LN_2 - LN_2_HEAD as f64) as f32;

/// `(e^r - 1 - r) / r^2` for `|r| <= ln 2 / 2`.
const EXP_REST: [f32; 5] = [0.0013814559, 0.008368735, 0.04166839, 0.16666521, 0.49999994];
/// `2^r` for `|r| <= 1/2`.
#[allow(clippy::approx_constant)]
const EXP2: [f32; 6] = [0.0013264726, 0.009671513, 0.055507336, 0.24022242, 0.693147, 1.0];
/// `erf(x) / x` in `x^2`, for `|x| <= 1`.
#[allow(clippy::approx_constant)]
const ERF_NEAR_ZERO: [f32; 6] =
    [-0.00056315126, 0.0049175764, -0.026711337, 0.11280181, -0.37612325, 1.1283791];
/// `log2 erfc(x)` for `1 <= x <= 4`, weighted for the absolute error of `erfc`.
const LOG2_ERFC: [f32; 6] =
    [-0.0016597034, 0.021320285, -0.12787198, -0.9442281, -1.6121229, -0.00385448];
/// `erfc(x) e^(x^2) / t` in `t - 1/2`, where `t = 2 / (2 + x)` and `0 <= x <= 10.1`.
const SCALED_ERFC: [f32; 9] = [
    -0.059097823,
    0.04832481,
    0.09532873,
    -0.10300058,
    -0.17186806,
    0.14574091,
    0.5589392,
    0.68716097,
    0.51079136,
];
/// `log2` of the normal distribution's tail beyond `x`, for `0 <= x <= 6`, weighted for GELU.
const LOG2_NORMAL_TAIL: [f32; 7] =
    [2.5036425e-5, -0.00069918286, 0.007853859, -0.0530704, -0.459014, -1.1511289, -0.9999995];

#[inline(always)]
pub(crate) fn exp<V: Arithmetic>(x: V) -> V {
    // The results at these bounds are already zero and infinity.
    let (exponent, rest) = split_exp(clamp(x, -104.0, 89.0));
    (rest + V::splat(1.0)).scale_by_power_of_two(exponent)
}

/// `e^x` for `x <= 0`, flushed to zero where it would be subnormal, which is slow to work with.
#[inline(always)]
pub(crate) fn exp_of_negative<V: Arithmetic>(x: V) -> V {
    let (exponent, rest) = split_exp(x.at_least(V::splat(-88.0)));
    let power = exponent.power_of_two();
    rest.mul_add(power, power)
}

/// `2^x` for `x <= 0`, and zero where it would be subnormal.
#[inline(always)]
pub(crate) fn exp2_of_negative<V: Arithmetic>(x: V) -> V {
    exp2(x.at_least(V::splat(-127.0)))
}

#[inline(always)]
pub(crate) fn log<V: Arithmetic>(x: V) -> V {
    let (one, smallest_normal) = (V::splat(1.0), V::splat(f32::MIN_POSITIVE));
    let normal = x.if_less(smallest_normal, x * V::splat((1 << 23) as f32), x);
    let bias = x.if_less(smallest_normal, V::splat(ROUNDER + 150.0), V::splat(ROUNDER + 127.0));
    let exponent = (normal.shift_out_of_exponent() ^ V::splat(ROUNDER)) - bias;
    let mantissa = (normal & V::from_bits((1 << 23) - 1)) ^ one;
    let exponent = mantissa.if_less(V::splat(SQRT_2), exponent, exponent + one);
    let f = mantissa.if_less(V::splat(SQRT_2), mantissa, mantissa * V::splat(0.5)) - one;

    // ln(1 + f) = 2 atanh(s), and 2s = f - fs keeps the leading term exact.
    let s = f / (f + V::splat(2.0));
    let series = polynomial(s * s, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0]) * (s * s);
    let small = s.mul_add(series - f, exponent * V::splat(LN_2_TAIL)) + f;
    let result = exponent.mul_add(V::splat(LN_2_HEAD), small);

    let result = x.if_less(V::splat(f32::INFINITY), result, x);
    let result = x.if_equal(V::zero(), V::splat(f32::NEG_INFINITY), result);
    x.if_less(V::zero(), V::splat(f32::NAN), result)
}

#[inline(always)]
pub(crate) fn sigmoid<V: Arithmetic>(x: V) -> V {
    times_sigmoid(V::splat(1.0), x)
}

/// `factor * sigmoid(x)`, at no more cost than the sigmoid.
#[inline(always)]
pub(crate) fn times_sigmoid<V: Arithmetic>(factor: V, x: V) -> V {
    // At the upper bound the power of two is infinite, and the result zero.
    let power = exp2(clamp(x * V::splat(-LOG2_E), -64.0, 128.0));
    factor / (power + V::splat(1.0))
}

#[inline(always)]
pub(crate) fn tanh<V: Arithmetic>(x: V) -> V {
    let magnitude = x.abs().at_most(V::splat(10.0));
    let (exponent, rest) = split_exp(magnitude + magnitude);
    let power = exponent.power_of_two();
    let exp_minus_one = rest.mul_add(power, power - V::splat(1.0));
    (exp_minus_one / (exp_minus_one + V::splat(2.0))) ^ x.sign_bit()
}

#[inline(always)]
pub(crate) fn erf<V: Arithmetic>(x: V) -> V {
    let (one, magnitude) = (V::splat(1.0), x.abs().at_most(V::splat(4.0)));
    let near = polynomial(magnitude * magnitude, ERF_NEAR_ZERO) * magnitude;
    let far = one - exp2(polynomial(magnitude, LOG2_ERFC));
    magnitude.if_less(one, near, far) ^ x.sign_bit()
}

#[inline(always)]
pub(crate) fn erfc<V: Arithmetic>(x: V) -> V {
    let (two, magnitude) = (V::splat(2.0), x.abs().at_most(V::splat(10.1)));
    let t = two / (two + magnitude);
    // The square of the leading 12 bits is exact; rounding the whole square would cost 6 bits.
    let head = V::splat(10.1).at_most(magnitude) & V::from_bits(u32::MAX << 12);
    let (exponent, reduced) = reduce_by_ln_2(V::zero() - head * head);
    let rest = exp_minus_one((head - magnitude).mul_add(head + magnitude, reduced));
    let scaled = polynomial(t - V::splat(0.5), SCALED_ERFC) * t;
    let tail = rest.mul_add(scaled, scaled).scale_by_power_of_two(exponent);
    x.if_less(V::zero(), two - tail, tail)
}

#[inline(always)]
pub(crate) fn gelu<V: Arithmetic>(x: V) -> V {
    let (magnitude, limit) = (x.abs(), V::splat(6.0));
    let tail = magnitude.if_less(limit, exp2(polynomial(magnitude, LOG2_NORMAL_TAIL)), V::zero());
    x * x.if_less(V::zero(), tail, V::splat(1.0) - tail)
}

#[inline(always)]
pub(crate) fn gelu_tanh<V: Arithmetic>(x: V) -> V {
    // (1 + tanh u) / 2 is the sigmoid of 2u.
    const SLOPE: f32 = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    times_sigmoid(x, x * polynomial(x * x, [0.044715 * SLOPE, SLOPE]))
}

/// The sine of `x` plus 0 or 1 quarter turns.
#[inline(always)]
pub(crate) fn sine<V: Integers, const QUARTERS: u32>(x: V) -> V {
    const MAX_REDUCIBLE: f32 = 8192.0;
    /// A quarter turn in parts. All but the last have 11 bits, so their multiples are exact.
    const PARTS: [f32; 4] = {
        let (mut parts, mut rest, mut index) = ([0.0; 4], std::f64::consts::FRAC_PI_2, 0);
        while index < 4 {
            let dropped = if index < 3 { 42 } else { 29 };
            parts[index] = f64::from_bits(rest.to_bits() >> dropped << dropped) as f32;
            (rest, index) = (rest - parts[index] as f64, index + 1);
        }
        parts
    };
    let shifted = x.mul_add(V::splat(FRAC_2_PI), V::splat(ROUNDER));
    let (quarters, mut r) = (shifted - V::splat(ROUNDER), x);
    for part in PARTS {
        r = quarters.mul_add(V::splat(-part), r);
    }
    // Taylor's series, which are within 3e-9 up to an eighth of a turn.
    let sine = polynomial(r * r, [1.0 / 362880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0]) * r;
    let cosine =
        polynomial(r * r, [-1.0 / 3628800.0, 1.0 / 40320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0]);
    let quadrant = shifted.add_integers(V::from_bits(QUARTERS)).shift_left(30);
    let is_odd = quadrant & V::splat(2.0);
    let result = is_odd.if_equal(V::zero(), sine, cosine) ^ quadrant.sign_bit();
    if x.abs().if_less(V::splat(MAX_REDUCIBLE), V::zero(), V::splat(1.0)).sum() == 0.0 {
        return result;
    }
    let (inputs, mut lanes) = (x.to_array(), result.to_array());
    for (lane, x) in lanes.iter_mut().zip(inputs).filter(|(_, x)| x.abs() >= MAX_REDUCIBLE) {
        *lane = if QUARTERS == 0 { f64::from(x).sin() } else { f64::from(x).cos() } as f32;
    }
    V::read(&lanes)
}

#[inline(always)]
pub(crate) fn clamp<V: Arithmetic>(x: V, min: f32, max: f32) -> V {
    x.at_least(V::splat(min)).at_most(V::splat(max))
}

/// `2^x` for `-126 <= x <= 128`, and zero for -127.
#[inline(always)]
fn exp2<V: Arithmetic>(x: V) -> V {
    let shifted = x + V::splat(ROUNDER + 127.0);
    let fraction = x - (shifted - V::splat(ROUNDER + 127.0));
    polynomial(fraction, EXP2) * shifted.shift_into_exponent()
}

/// Finds `(n, q)` with `e^x = 2^n (1 + q)`.
#[inline(always)]
fn split_exp<V: Arithmetic>(x: V) -> (V, V) {
    let (exponent, reduced) = reduce_by_ln_2(x);
    (exponent, exp_minus_one(reduced))
}

/// Finds `(n, r)` with `x = n ln 2 + r`, a whole `n` and the smallest `r`.
#[inline(always)]
fn reduce_by_ln_2<V: Arithmetic>(x: V) -> (V, V) {
    let n = x.mul_add(V::splat(LOG2_E), V::splat(ROUNDER)) - V::splat(ROUNDER);
    (n, n.mul_add(V::splat(-LN_2_TAIL), n.mul_add(V::splat(-LN_2_HEAD), x)))
}

#[inline(always)]
fn exp_minus_one<V: Arithmetic>(reduced: V) -> V {
    polynomial(reduced, EXP_REST).mul_add(reduced * reduced, reduced)
}

#[inline(always)]
fn polynomial<V: Arithmetic, const N: usize>(x: V, coefficients: [f32; N]) -> V {
    let mut value = V::splat(coefficients[0]);
    for i in 1..N {
        value = value.mul_add(x, V::splat(coefficients[i]));
    }
    value
}
