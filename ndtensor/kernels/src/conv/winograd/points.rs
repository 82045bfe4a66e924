//! Winograd's three transforms along one axis, at the points 0, ±A, ±B and infinity.
//!
//! An axis with one tap is not transformed: only the first element of each array counts.

use crate::simd::Vector;

/// These round several times better than the textbook's 1 and 2, and their powers are exact.
const A: f32 = 0.625;
const B: f32 = 1.5;

pub(super) const POINTS: usize = 6;

/// The inputs that a tile reads along an axis, which is also its number of products.
pub(super) const fn points(taps: usize) -> usize {
    if taps == 1 { 1 } else { POINTS }
}

/// The outputs that a tile yields along an axis.
pub(super) const fn outputs(taps: usize) -> usize {
    points(taps) + 1 - taps
}

#[inline(always)]
pub(super) fn transform_input<V: Vector, const TAPS: usize>(d: [V; POINTS]) -> [V; POINTS] {
    if TAPS == 1 {
        return d;
    }
    let (product, sum) = (V::splat(A * A * B * B), V::splat(-(A * A + B * B)));
    let (a_square, b_square) = (V::splat(-A * A), V::splat(-B * B));
    let at_a = plus_minus(d[2].mul_add(b_square, d[4]), A, d[1].mul_add(b_square, d[3]));
    let at_b = plus_minus(d[2].mul_add(a_square, d[4]), B, d[1].mul_add(a_square, d[3]));
    let at_zero = d[0].mul_add(product, d[2].mul_add(sum, d[4]));
    let at_infinity = d[1].mul_add(product, d[3].mul_add(sum, d[5]));
    [at_zero, at_a[0], at_a[1], at_b[0], at_b[1], at_infinity]
}

/// Evaluates the polynomial whose coefficients are the weights, of which there is an odd number.
#[inline(always)]
pub(super) fn transform_weights<V: Vector, const TAPS: usize>(g: [V; TAPS]) -> [V; POINTS] {
    if TAPS == 1 {
        return [g[0]; POINTS];
    }
    let (at_a, at_b) = (evaluate_pair(g, A), evaluate_pair(g, B));
    [g[0], at_a[0], at_a[1], at_b[0], at_b[1], g[TAPS - 1]]
}

/// Interpolates the outputs, which lead the result. Lagrange's divisors are applied here, as this
/// transform runs the least often.
#[inline(always)]
pub(super) fn transform_output<V: Vector, const TAPS: usize>(m: [V; POINTS]) -> [V; POINTS] {
    if TAPS == 1 {
        return m;
    }
    let (at_a, at_b) = ([m[1] + m[2], m[1] - m[2]], [m[3] + m[4], m[3] - m[4]]);
    let mut a_factor = 0.5 / (A * A * (A * A - B * B));
    let mut b_factor = 0.5 / (B * B * (B * B - A * A));
    let mut y = [V::zero(); POINTS];
    for i in 0..outputs(TAPS) {
        y[i] = at_a[i % 2].mul_add(V::splat(a_factor), at_b[i % 2] * V::splat(b_factor));
        (a_factor, b_factor) = (a_factor * A, b_factor * B);
    }
    y[0] = m[0].mul_add(V::splat(1.0 / (A * A * B * B)), y[0]);
    y[outputs(TAPS) - 1] = y[outputs(TAPS) - 1] + m[5];
    y
}

/// A polynomial of even degree at `x` and at `-x`.
#[inline(always)]
fn evaluate_pair<V: Vector, const TAPS: usize>(g: [V; TAPS], x: f32) -> [V; 2] {
    let mut parts = [g[TAPS - 1], g[TAPS.saturating_sub(2)]];
    for power in (0..TAPS.saturating_sub(2)).rev() {
        parts[power % 2] = parts[power % 2].mul_add(V::splat(x * x), g[power]);
    }
    plus_minus(parts[0], x, parts[1])
}

#[inline(always)]
fn plus_minus<V: Vector>(even: V, x: f32, odd: V) -> [V; 2] {
    [odd.mul_add(V::splat(x), even), odd.mul_add(V::splat(-x), even)]
}
