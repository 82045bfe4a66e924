//! Winograd's three transforms along one axis, at zero, some pairs `±x`, and infinity.
//!
//! They take `N` points, and leave the rest of their arrays alone. One point means no transform.
//! Every coefficient is worked out when the code is compiled.

use crate::simd::Vector;

pub(super) const MAX_POINTS: usize = 8;

/// A value at each point: zero, each pair's `x` and `-x`, and infinity.
pub(super) type Points<V> = [V; MAX_POINTS];

/// The points down and across a tile, for a window's height. A tile reads as many inputs.
///
/// Rounding errors grow with the points and multiply across axes, so one axis can afford more.
pub(super) const fn points(window_height: usize) -> [usize; 2] {
    if window_height == 1 { [1, 8] } else { [6, 6] }
}

/// The outputs down and across a tile.
pub(super) const fn outputs([height, width]: [usize; 2]) -> [usize; 2] {
    [points(height)[0] + 1 - height, points(height)[1] + 1 - width]
}

/// The pairs' positive points. They round better than small integers, and their powers are exact.
const fn pairs(points: usize) -> &'static [f32] {
    if points == 8 { &[0.5, 1.0, 2.0] } else { &[0.625, 1.5] }
}

/// A monic polynomial's coefficients, lowest first, and its degree.
type Monic = ([f32; 4], usize);

/// The product of `y - x^2` over all pairs but one, or over all.
#[inline(always)]
fn vanishing(points: usize, except: Option<usize>) -> Monic {
    const fn product(points: usize, except: usize) -> Monic {
        let (mut product, mut degree, mut pair) = ([1.0, 0.0, 0.0, 0.0], 0, 0);
        while pair < pairs(points).len() {
            if pair != except {
                let ([a, b, c, d], y) = (product, pairs(points)[pair] * pairs(points)[pair]);
                (product, degree) = ([-y * a, a - y * b, b - y * c, c - y * d], degree + 1);
            }
            pair += 1;
        }
        (product, degree)
    }
    const fn table(points: usize) -> [Monic; 4] {
        [product(points, 0), product(points, 1), product(points, 2), product(points, 3)]
    }
    (if points == 8 { const { table(8) } } else { const { table(6) } })[except.unwrap_or(3)]
}

#[inline(always)]
pub(super) fn transform_input<V: Vector>(points: usize, d: Points<V>) -> Points<V> {
    let mut values = d;
    if points > 1 {
        values[0] = every_other(&d, 0, vanishing(points, None));
        values[points - 1] = every_other(&d, 1, vanishing(points, None));
        for (pair, &x) in pairs(points).iter().enumerate() {
            let others = vanishing(points, Some(pair));
            [values[2 * pair + 1], values[2 * pair + 2]] =
                plus_minus(every_other(&d, 2, others), x, every_other(&d, 1, others));
        }
    }
    values
}

/// Evaluates the polynomial whose coefficients are the weights.
#[inline(always)]
pub(super) fn transform_weights<V: Vector, const TAPS: usize>(
    points: usize,
    g: [V; TAPS],
) -> Points<V> {
    let mut values = [g[0]; MAX_POINTS];
    if TAPS > 1 {
        values[points - 1] = g[TAPS - 1];
        for (pair, &x) in pairs(points).iter().enumerate() {
            let mut parts = [g[TAPS - 2 + TAPS % 2], g[TAPS - 1 - TAPS % 2]];
            for power in (0..TAPS - 2).rev() {
                parts[power % 2] = parts[power % 2].mul_add(V::splat(x * x), g[power]);
            }
            [values[2 * pair + 1], values[2 * pair + 2]] = plus_minus(parts[0], x, parts[1]);
        }
    }
    values
}

/// Interpolates `outputs` values, which lead the result. Lagrange's divisors are applied here, as
/// this transform runs the least often.
#[inline(always)]
pub(super) fn transform_output<V: Vector>(
    points: usize,
    outputs: usize,
    m: Points<V>,
) -> Points<V> {
    if points == 1 {
        return m;
    }
    let mut values = [V::splat(-0.0); MAX_POINTS];
    values[0] = m[0] * V::splat(1.0 / vanishing(points, None).0[0]);
    values[outputs - 1] = m[points - 1];
    for (pair, &x) in pairs(points).iter().enumerate() {
        let (plus, minus) = (m[2 * pair + 1], m[2 * pair + 2]);
        let ([a, b, c, _], y) = (vanishing(points, Some(pair)).0, x * x);
        let mut factor = 0.5 / (y * (a + y * (b + y * c)));
        for i in 0..outputs {
            let part = if i % 2 == 0 { plus + minus } else { plus - minus };
            values[i] = part.mul_add(V::splat(factor), values[i]);
            factor *= x;
        }
    }
    values
}

/// The sum of every other value from `first` on, weighted by a monic polynomial's coefficients.
#[inline(always)]
fn every_other<V: Vector>(values: &Points<V>, first: usize, (coefficients, degree): Monic) -> V {
    let mut sum = values[first + 2 * degree];
    for power in 0..degree {
        sum = values[first + 2 * power].mul_add(V::splat(coefficients[power]), sum);
    }
    sum
}

#[inline(always)]
fn plus_minus<V: Vector>(even: V, x: f32, odd: V) -> [V; 2] {
    [odd.mul_add(V::splat(x), even), odd.mul_add(V::splat(-x), even)]
}
