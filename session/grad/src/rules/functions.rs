//! Functions of one number.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, TAU};

use ops::elementwise::Compare::{Greater, Less};
use ops::elementwise::special::Function;
use ops::elementwise::{Binary, Unary, WherePositive};
use runtime::OpResult;

use super::{Rules, no_gradient};
use crate::backward::Backward;
use crate::term::{Operand, Term};

pub fn add(rules: &mut Rules) {
    rules.add(unary);
    rules.add(|_: &WherePositive, at| {
        let [_, test] = at.operands()?;
        at.give(0, || at.g().then(WherePositive, &[test]));
        Ok(())
    });
}

fn unary(function: &Unary, at: &Backward) -> OpResult<()> {
    use Unary::*;
    let ([x], y, g) = (at.operands()?, at.y(), at.g());
    let gradient = match *function {
        Floor | Ceil | Round | Sign if x.dtype.is_none_or(|dtype| !dtype.is_complex()) => {
            return Ok(());
        }
        Neg => -g,
        Conj => g.conj(),
        // By the result, so that the operand need not be kept.
        Relu => g.then(WherePositive, &[y]),
        Relu6 => g.then(WherePositive, &[y]).when(y.is(Less, 6.0), 0.0),
        LeakyRelu(slope) => g.when(x.is(Greater, 0.0), g * f64::from(slope)),
        ThresholdedRelu(limit) => g.when(x.is(Greater, f64::from(limit)), 0.0),
        Shrink { limit, .. } => g.when(x.map(Abs).is(Greater, f64::from(limit)), 0.0),
        HardSigmoid { alpha, .. } => (g * f64::from(alpha)).then(WherePositive, &[y * (1.0 - y)]),
        _ => g * slope(*function, x, y)?.conj(),
    };
    at.give(0, || gradient);
    Ok(())
}

fn slope<'a>(function: Unary, x: Term<'a>, y: Term<'a>) -> OpResult<Term<'a>> {
    use Unary::*;
    let (one, bell) = (|| 1.0.beside(x), |x: Term<'a>, width: f64| (x.square() * -width).map(Exp));
    Ok(match function {
        Abs => x.map(Sign),
        Square => x * 2.0,
        Reciprocal => -y.square(),
        Sqrt => 0.5 / y,
        Rsqrt => y * y.square() * -0.5,
        Exp => y,
        Expm1 => x.map(Exp),
        Log => x.map(Reciprocal),
        Log1p => (x + 1.0).map(Reciprocal),
        Sin => x.map(Cos),
        Cos => -x.map(Sin),
        Tan => y.square() + 1.0,
        Asin => (1.0 - x.square()).map(Rsqrt),
        Acos => -(1.0 - x.square()).map(Rsqrt),
        Atan => (x.square() + 1.0).map(Reciprocal),
        Sinh => x.map(Cosh),
        Cosh => x.map(Sinh),
        Tanh => 1.0 - y.square(),
        Asinh => y.map(Cosh).map(Reciprocal),
        Acosh => y.map(Sinh).map(Reciprocal),
        Atanh => (1.0 - x.square()).map(Reciprocal),
        Erf => bell(x, 1.0) * FRAC_2_SQRT_PI,
        Erfc => bell(x, 1.0) * -FRAC_2_SQRT_PI,
        Erfinv => bell(y, -1.0) / FRAC_2_SQRT_PI,
        Ndtri => bell(y, -0.5) * TAU.sqrt(),
        Lgamma => x.map(Digamma),
        Digamma => one().with(Binary::Polygamma, x),
        Special(function) => bessel(function, x, y),
        Sigmoid => y * (1.0 - y),
        HardSwish => {
            (x / 3.0 + 0.5).when(x.map(Abs).is(Less, 3.0), x.is(Greater, 0.0).cast_like(x))
        }
        Silu => y + x.map(Sigmoid) * (1.0 - y),
        Gelu => (x * -FRAC_1_SQRT_2).map(Erfc) * 0.5 + x * bell(x, 0.5) / TAU.sqrt(),
        GeluTanh => {
            let (scale, cubic) = (FRAC_2_SQRT_PI * FRAC_1_SQRT_2, 0.044715);
            let t = (x * (x.square() * cubic + 1.0) * scale).map(Tanh);
            (t + 1.0 + x * (1.0 - t.square()) * (x.square() * (3.0 * cubic) + 1.0) * scale) * 0.5
        }
        Elu { alpha, scale } => {
            (x.map(Exp) * f64::from(alpha)).when(x.is(Less, 0.0), 1.0) * f64::from(scale)
        }
        Celu(alpha) => (x / f64::from(alpha)).map(Exp).when(x.is(Less, 0.0), 1.0),
        Softplus => x.map(Sigmoid),
        Softsign => (x.map(Abs) + 1.0).square().map(Reciprocal),
        Mish => {
            let t = x.map(Softplus).map(Tanh);
            t + x * (1.0 - t.square()) * x.map(Sigmoid)
        }
        _ => return no_gradient(),
    })
}

/// Each order's derivative has the other order.
fn bessel<'a>(function: Function, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    use Function::*;
    let (order, other, sign) = match function {
        BesselJ(n) => (n, BesselJ(1 - n), if n == 0 { -1.0 } else { 1.0 }),
        BesselY(n) => (n, BesselY(1 - n), if n == 0 { -1.0 } else { 1.0 }),
        BesselI(n) => (n, BesselI(1 - n), 1.0),
        ScaledBesselI(n) => (n, ScaledBesselI(1 - n), 1.0),
        BesselK(n) => (n, BesselK(1 - n), -1.0),
        ScaledBesselK(n) => (n, ScaledBesselK(1 - n), -1.0),
    };
    let mut slope = x.map(Unary::Special(other)) * sign;
    if order == 1 {
        slope = slope - (y / x).when(x.is(ops::elementwise::Compare::NotEqual, 0.0), 0.5);
    }
    match function {
        ScaledBesselI(_) => slope - y * x.map(Unary::Sign),
        ScaledBesselK(_) => slope + y,
        _ => slope,
    }
}
