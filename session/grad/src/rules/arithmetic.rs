//! Element-wise ops of several operands, casts, and ops that pass a value on.

use ops::control::{EnsureFinite, EnsureShape};
use ops::elementwise::Compare::{Equal, Greater, GreaterEqual, Less, LessEqual};
use ops::elementwise::{
    AddN, Binary, Cast, CastLike, CastOnly, Clip, ComplexPart, IntegersToF64, MakeComplex, Select,
    SelectRows, TruncatingCast, Unary,
};
use ops::quant::ranged::{FakeQuantize, RoundToLevels};
use ops_extra::random::Dropout;
use runtime::OpResult;
use runtime::control::Forward;
use runtime::gradients::Watch;

use super::{Rules, no_gradient, unchanged};
use crate::backward::Backward;
use crate::term::{Operand, Term};

pub fn add(rules: &mut Rules) {
    rules.add(binary);
    rules.add(clip);
    rules.add(complex_part);
    rules.add(fake_quantize);
    rules.add(dropout);
    rules.add(cast::<Cast>);
    rules.add(cast::<CastLike>);
    rules.add(cast::<CastOnly>);
    rules.add(cast::<IntegersToF64>);
    rules.add(cast::<TruncatingCast>);
    rules.add(cast::<RoundToLevels>);
    rules.add(unchanged::<Watch>);
    rules.add(unchanged::<EnsureShape>);
    rules.add(unchanged::<EnsureFinite>);
    rules.add(|_: &SelectRows, at| at.moves([1, 2]));
    rules.add(|_: &Forward, at| {
        at.cotangents()
            .into_iter()
            .enumerate()
            .for_each(|(slot, g)| g.into_iter().for_each(|g| at.give(slot, || g)));
        Ok(())
    });
    rules.add(|_: &AddN, at| {
        (0..at.inputs.len()).for_each(|slot| at.give(slot, || at.g()));
        Ok(())
    });
    rules.add(|_: &Select, at| {
        let ([condition], g) = (at.operands()?, at.g());
        at.give_summed(1, || g.when(condition, 0.0));
        at.give_summed(2, || 0.0.beside(g).when(condition, g));
        Ok(())
    });
    rules.add(|_: &MakeComplex, at| {
        at.give_summed(0, || at.sheet().op(ComplexPart::Real, &[at.g()]));
        at.give_summed(1, || at.sheet().op(ComplexPart::Imaginary, &[at.g()]));
        Ok(())
    });
}

fn cast<K>(_: &K, at: &Backward) -> OpResult<()> {
    let [x] = at.operands()?;
    at.give(0, || at.g().cast_like(x));
    Ok(())
}

fn binary(op: &Binary, at: &Backward) -> OpResult<()> {
    let [x, y] = at.operands()?;
    for (slot, operand) in [x, y].into_iter().enumerate().filter(|(slot, _)| at.wants(*slot)) {
        if let Some(gradient) = of_side(*op, slot == 0, [x, y, at.y(), at.g()])? {
            at.give_summed(slot, || {
                if *op == Binary::Pow { gradient.cast_like(operand) } else { gradient }
            });
        }
    }
    Ok(())
}

/// `z` is the result. Where the two are equal, a maximum's and a minimum's goes to the left.
fn of_side(op: Binary, is_left: bool, [x, y, z, g]: [Term<'_>; 4]) -> OpResult<Option<Term<'_>>> {
    use Binary::*;
    let one_where_zero = || 1.0.beside(x).when(x.is(Equal, 0.0), x);
    Ok(Some(match (op, is_left) {
        (FloorDiv | TruncateDiv, _) | (NextAfter, false) => return Ok(None),
        (Add, _) | (Sub | FloorMod | TruncateMod | NextAfter, true) => g,
        (Sub, false) => -g,
        (Mul, true) => g * y.conj(),
        (Mul, false) => g * x.conj(),
        (MulNoNan, true) => g.with(MulNoNan, y.conj()),
        (MulNoNan, false) => x.conj().with(MulNoNan, g),
        (Div, true) => g / y.conj(),
        (Div, false) => -g * (z / y).conj(),
        (DivNoNan, true) => g.with(DivNoNan, y.conj()),
        (DivNoNan, false) => -g * z.with(DivNoNan, y).conj(),
        (Max, true) => g.when(x.is(GreaterEqual, y), 0.0),
        (Max, false) => 0.0.beside(g).when(x.is(GreaterEqual, y), g),
        (Min, true) => g.when(x.is(LessEqual, y), 0.0),
        (Min, false) => 0.0.beside(g).when(x.is(LessEqual, y), g),
        (Pow, true) => g * x.with(Pow, y.cast_like(x) - 1.0).with(MulNoNan, y.cast_like(x)).conj(),
        (Pow, false) if x.dtype.is_some_and(|dtype| dtype.is_complex()) => {
            g * (z * one_where_zero().map(Unary::Log)).conj()
        }
        (Pow, false) => g * z * x.when(x.is(Greater, 0.0), 1.0).map(Unary::Log),
        (SquaredDifference, _) => g * (x - y) * if is_left { 2.0 } else { -2.0 },
        (FloorMod, false) => -g * x.with(FloorDiv, y),
        (TruncateMod, false) => -g * ((x - z) / y).map(Unary::Round),
        (PRelu, true) => (g * y).when(x.is(Less, 0.0), g),
        (PRelu, false) => g * x.with(Min, 0.0),
        (Xdivy | Xlogy | Xlog1py, true) => g * (x / one_where_zero()).with(op, y).conj(),
        (Xdivy, false) => -g * x.with(Xdivy, y.square()).conj(),
        (Xlogy, false) => g * x.with(Xdivy, y).conj(),
        (Xlog1py, false) => g * x.with(Xdivy, y + 1.0).conj(),
        (Atan2, _) => g * (if is_left { y } else { -x }) / (x.square() + y.square()),
        (Igamma | Igammac, false) => {
            let density = ((x - 1.0).with(Xlogy, y) - y - x.map(Unary::Lgamma)).map(Unary::Exp);
            (if op == Igamma { g } else { -g }) * density
        }
        (Zeta, false) => -g * x * (x + 1.0).with(Zeta, y),
        (Polygamma, false) => g * (x + 1.0).with(Polygamma, y),
        _ => return no_gradient(),
    }))
}

fn clip(_: &Clip, at: &Backward) -> OpResult<()> {
    let ([x], g) = (at.operands()?, at.g());
    let raised = at.optional(1).map_or(x, |low| x.with(Binary::Max, low));
    let below = at.optional(2).map_or(g, |high| g.when(raised.is(LessEqual, high), 0.0));
    at.give_summed(0, || {
        at.optional(1).map_or(below, |low| below.when(x.is(GreaterEqual, low), 0.0))
    });
    at.give_summed(1, || below.when(raised.is(Greater, x), 0.0));
    at.give_summed(2, || g - below);
    Ok(())
}

fn complex_part(part: &ComplexPart, at: &Backward) -> OpResult<()> {
    let ([x], g) = (at.operands()?, at.g());
    let complex = |real, imaginary| at.sheet().op(MakeComplex, &[real, imaginary]);
    let (zero, magnitude) = (0.0.beside(g), || at.sheet().op(ComplexPart::Magnitude, &[x]));
    at.give(0, || match part {
        ComplexPart::Real => complex(g, zero),
        ComplexPart::Imaginary => complex(zero, g),
        ComplexPart::Magnitude => complex(g.with(Binary::DivNoNan, at.y()), zero) * x,
        ComplexPart::Angle => complex(zero, g.with(Binary::DivNoNan, magnitude().square())) * x,
    });
    Ok(())
}

/// Straight through within the range. What lies outside it goes to that end.
fn fake_quantize(op: &FakeQuantize, at: &Backward) -> OpResult<()> {
    let ([x, low, high], g) = (at.operands()?, at.g());
    let sides = at.sheet().op(
        ops::quant::ranged::RangeSides(FakeQuantize { levels: op.levels, axis: op.axis }),
        &[x, low, high],
    );
    for (slot, side, like) in [(0, 0.0, x), (1, -1.0, low), (2, 1.0, high)] {
        at.give(slot, || g.when(sides.is(Equal, side), 0.0).summed_to(like));
    }
    Ok(())
}

fn dropout(_: &Dropout, at: &Backward) -> OpResult<()> {
    let (Some(&kept), Some(is_on), g) = (at.outputs.get(1), at.optional(4), at.g()) else {
        return no_gradient();
    };
    let share = at.optional(3).map_or_else(|| 0.5.beside(g), |share| share.cast_like(g));
    at.give(2, || (g / (1.0 - share.when(is_on, 0.0))).when(kept, 0.0));
    Ok(())
}
