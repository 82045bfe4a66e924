//! Matrix products and Einstein sums.

use ops::movement::{Expand, Flatten};
use ops::nn::MatMul;
use ops::nn::einsum::Einsum;
use ops::nn::einsum::equation::{ELLIPSIS, Equation};
use runtime::{OpResult, ensure};

use super::Rules;
use crate::backward::{Backward, sizes};
use crate::deferred::{Operands, by_formula};
use crate::term::Term;

pub fn add(rules: &mut Rules) {
    rules.add(product);
    rules.add(einsum);
}

/// `flips` says which of the two are transposed.
pub fn times<'a>(a: Term<'a>, b: Term<'a>, flips: [bool; 2]) -> Term<'a> {
    a.then(MatMul::new(flips[0], flips[1]), &[b])
}

fn product(op: &MatMul, at: &Backward) -> OpResult<()> {
    let ([a, b], g, (flip_a, flip_b)) = (at.operands()?, at.g(), (op.transpose_a, op.transpose_b));
    // The result's rank tells of the operand that nothing is known about.
    let (Some(rank_b @ 2..), false) = (b.fact().rank(), op.broadcasts_depth) else {
        return by_formula(at, of_matrices);
    };
    let rank_a = a.fact().rank();
    if rank_b == 2 && !flip_a {
        let rows = |x: Term<'_>| {
            if rank_a == Some(2) {
                Term { port: x.port, ..g }
            } else {
                Term { port: x.port, ..g }.then(Flatten { axis: -1 }, &[])
            }
        };
        at.give(0, || times(g, b.conj(), [false, !flip_b]));
        let (a, g) = (rows(a.conj()), rows(g));
        at.give(1, || if flip_b { times(g, a, [true, false]) } else { times(a, g, [true, false]) });
        return Ok(());
    } else if rank_a.is_none_or(|rank| rank < 2) {
        return by_formula(at, of_matrices);
    }
    let (left, right) = (a.conj(), b.conj());
    at.give(0, || {
        if flip_a { times(right, g, [flip_b, true]) } else { times(g, right, [false, !flip_b]) }
            .summed_to(a)
    });
    at.give(1, || {
        if flip_b { times(g, left, [true, flip_a]) } else { times(left, g, [!flip_a, false]) }
            .summed_to(b)
    });
    Ok(())
}

/// The same product of operands that are matrices, or batches of them, of one depth.
fn of_matrices<'a>(op: &MatMul, operands: &Operands<'a>) -> OpResult<Vec<Term<'a>>> {
    let (a, b) = (operands.get(0)?, operands.get(1)?);
    let (mut shapes, mut flips) = ([sizes(a)?, sizes(b)?], [op.transpose_a, op.transpose_b]);
    for side in 0..2 {
        ensure!(!shapes[side].is_empty(), "a scalar is no matrix");
        if shapes[side].len() == 1 {
            shapes[side].insert(side, 1);
            flips[side] = false;
        }
    }
    let axes =
        [shapes[0].len() - 1 - usize::from(flips[0]), shapes[1].len() - 2 + usize::from(flips[1])];
    let depth = shapes[0][axes[0]].max(shapes[1][axes[1]]);
    let [a, b] = [0, 1].map(|side| {
        let (matrix, mut shape) = ([a, b][side].reshape(&shapes[side]), shapes[side].clone());
        if std::mem::replace(&mut shape[axes[side]], depth) == depth {
            return matrix;
        }
        matrix
            .then(
                Expand { mutual: false },
                &[operands.sheet.ints(shape.iter().map(|&size| size as i64))],
            )
            .reshape(&shape)
    });
    Ok(vec![times(a, b, flips)])
}

/// An operand's gradient is the sum in which it and the result change places.
fn einsum(Einsum(equation): &Einsum, at: &Backward) -> OpResult<()> {
    if equation.inputs.iter().chain([&equation.output]).any(|labels| labels.contains(&ELLIPSIS)) {
        return by_formula(at, |Einsum(equation): &Einsum, operands| {
            let terms = Vec::from_iter(operands.all.iter().flatten().copied());
            let ranks =
                terms.iter().map(|&term| Ok(sizes(term)?.len())).collect::<OpResult<Vec<_>>>()?;
            Ok(vec![operands.sheet.op(Einsum(equation.for_ranks(&ranks)?), &terms)])
        });
    }
    let operands = Vec::from_iter(at.inputs.iter().flatten().copied().zip(&equation.inputs));
    for (slot, &(x, own)) in operands.iter().enumerate() {
        at.give(slot, || {
            let others = operands
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != slot)
                .map(|(_, &(x, labels))| (x.conj(), labels));
            // The ones give the sizes of the axes that only this operand has.
            let all =
                [(at.g(), &equation.output)].into_iter().chain(others).chain([(x.ones(), own)]);
            let (terms, inputs): (Vec<_>, _) =
                all.map(|(term, labels)| (term, labels.clone())).unzip();
            at.sheet().op(Einsum(Equation { inputs, output: own.clone() }), &terms).summed_to(x)
        });
    }
    Ok(())
}
