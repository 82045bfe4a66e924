//! Fourier transforms. Each one's adjoint is its inverse, times or over the signal's length.

use ndtensor::DType;
use ops::elementwise::Compare::Equal;
use ops::elementwise::ComplexPart;
use ops::movement::{Pad, PadMode, Range, Shape, Squeeze, Stack};
use ops::reduce::{Reduce, Reduction};
use ops_extra::signal::fourier::{Fourier, Transform, Transformer};
use runtime::{OpResult, ensure};

use super::Rules;
use crate::backward::Backward;
use crate::term::Term;

pub fn add(rules: &mut Rules) {
    rules.add(fourier);
}

fn last_sizes(x: Term<'_>, count: usize) -> Term<'_> {
    Term {
        dtype: Some(DType::I64),
        ..x.then(Shape { dtype: DType::I64, start: -(count as i64), end: None }, &[])
    }
}

fn fourier(op: &Fourier, at: &Backward) -> OpResult<()> {
    ensure!(at.optional(2).is_none(), "it has no gradient along chosen axes");
    let ([x], g, sheet) = (at.operands()?, at.g(), at.sheet());
    let transform = op.transformer.transform;
    let own = last_sizes(if transform == Transform::RealForward { x } else { g }, op.rank);
    let lengths = at.optional(1).unwrap_or(own);
    let back = |transform| {
        sheet.op(Fourier { transformer: Transformer::new(transform), rank: op.rank }, &[g, lengths])
    };
    let count = |like| lengths.then(Reduce::new(Reduction::Prod), &[]).cast_like(like);
    let whole = match transform {
        Transform::Forward => back(Transform::Inverse) * count(x),
        Transform::Inverse => back(Transform::Forward) / count(x),
        Transform::RealForward => {
            sheet.op(ComplexPart::Real, &[back(Transform::Inverse)]) * count(x)
        }
        // Each frequency but the lowest and the highest stands for its mirror image too.
        Transform::RealInverse => {
            let spectrum = back(Transform::RealForward);
            let [bins, len] = [spectrum, g].map(|x| last_sizes(x, 1).then(Squeeze, &[]));
            let range = Range { strict: false, counts_in_f64: false, accumulates: false };
            let bin = sheet.constant(0i64).then(range, &[bins, sheet.constant(1i64)]);
            let is_single =
                bin.is(Equal, 0.0).cast_like(bin) + (bin * 2.0).is(Equal, len).cast_like(bin);
            spectrum * ((2.0 - is_single).cast_like(x) / count(x))
        }
    };
    // The signal was cut or padded to its lengths.
    let change = x.shape() - whole.shape();
    at.give(0, || {
        whole.then(
            Pad { mode: PadMode::Constant },
            &[sheet.op(Stack { axis: 1 }, &[change * 0.0, change])],
        )
    });
    Ok(())
}
