//! Reductions, scans and segments.

use ndtensor::DType;
use ops::elementwise::Compare::Equal;
use ops::elementwise::{Binary, Unary};
use ops::index::{Bounds, Combine, Gather, Scatter};
use ops::movement::{Expand, Size};
use ops::reduce::{Accumulation, Cumulative, Fold, Reduce, Reduction, Segment, SegmentOp};
use runtime::OpResult;

use super::{Rules, no_gradient};
use crate::backward::Backward;
use crate::shapes::KeepAxes;
use crate::term::{Operand, Term};

pub fn add(rules: &mut Rules) {
    rules.add(reduce);
    rules.add(segment);
    rules.add(cumulative);
}

/// `y` and `g` broadcast to `x`, as does what `fold` makes of another tensor of its shape.
fn of_extreme<'a>([x, y, g]: [Term<'a>; 3], fold: &dyn Fn(Fold, Term<'a>) -> Term<'a>) -> Term<'a> {
    // Equal values share it.
    let won = x.is(Equal, y).cast_like(x);
    won * g.with(Binary::DivNoNan, fold(Fold::Sum, won))
}

/// The product of all the others, which a quotient gives only where there is no zero.
fn of_product<'a>([x, _, g]: [Term<'a>; 3], fold: &dyn Fn(Fold, Term<'a>) -> Term<'a>) -> Term<'a> {
    let (zeros, safe) = without_zeros(x);
    (g * (fold(Fold::Prod, safe) / safe).conj()).when(fold(Fold::Sum, zeros).is(Equal, zeros), 0.0)
}

/// 1 at each zero, and `x` with 1 in their place.
fn without_zeros(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let is_zero = x.is(Equal, 0.0);
    (is_zero.cast_like(x), 1.0.beside(x).when(is_zero, x))
}

fn reduce(op: &Reduce, at: &Backward) -> OpResult<()> {
    let ([x], axes, sheet) = (at.operands()?, at.optional(1), at.sheet());
    let keep = |result: Term<'_>| Term { dtype: x.dtype, port: result.port, sheet };
    let restore = |result| match op.keep_dims {
        true => result,
        false => keep(
            sheet.many(
                KeepAxes { empty_is_all: op.empty_is_all },
                &[Some(result), Some(x.shape()), axes],
                1,
            )[0],
        ),
    };
    let fold = |fold, values| {
        let kind = if fold == Fold::Prod { Reduction::Prod } else { Reduction::Sum };
        keep(sheet.many(Reduce { op: kind, keep_dims: true, ..*op }, &[Some(values), axes], 1)[0])
    };
    let (y, g) = (restore(at.y()), restore(at.g()));
    let (spread, size) = (
        |g: Term<'_>| keep(g).then(Expand { mutual: false }, &[x.shape()]),
        |term| sheet.op(Size { dtype: DType::I64 }, &[term]),
    );
    at.give(0, || match op.op {
        Reduction::Sum => spread(g),
        Reduction::Mean => spread(
            g * (size(g).cast_like(sheet.constant(0f64)) / size(x).cast_like(sheet.constant(0f64)))
                .cast_like(g),
        ),
        Reduction::Max | Reduction::Min => of_extreme([x, y, g], &fold),
        Reduction::Prod => of_product([x, y, g], &fold),
        Reduction::L1 => g * x.map(Unary::Sign),
        Reduction::L2 => x * g.with(Binary::DivNoNan, y),
        Reduction::SumSquare => x * (g * 2.0),
        Reduction::LogSum => spread(g / y.map(Unary::Exp)),
        Reduction::LogSumExp => g * (x - y).map(Unary::Exp),
    });
    Ok(())
}

fn segment(op: &Segment, at: &Backward) -> OpResult<()> {
    let ([data, ids], rows) = (at.operands()?, at.optional(3));
    let x = rows.map_or(data, |rows| data.then(Gather::STRICT, &[rows]));
    let back = |result: Term<'_>| {
        Term { port: result.port, ..data }
            .then(Gather { bounds: Bounds::Skip, ..Gather::STRICT }, &[ids])
    };
    let fold = |fold, values| {
        back(
            at.sheet().many(
                Segment { op: SegmentOp::Fold(fold), is_sorted: op.is_sorted },
                &[Some(values), Some(ids), at.optional(2)],
                1,
            )[0],
        )
    };
    let (y, g, counts) = (back(at.y()), back(at.g()), || fold(Fold::Sum, x.ones()));
    let gradient = match op.op {
        SegmentOp::Fold(Fold::Sum) => g,
        SegmentOp::Fold(Fold::Prod) => of_product([x, y, g], &fold),
        SegmentOp::Fold(Fold::Max | Fold::Min) => of_extreme([x, y, g], &fold),
        SegmentOp::Mean => g.with(Binary::DivNoNan, counts()),
        SegmentOp::SqrtN => g.with(Binary::DivNoNan, counts().map(Unary::Sqrt)),
    };
    match rows {
        Some(rows) => {
            at.give_into(0, |total| total.then(Scatter::rows(Combine::Add), &[rows, gradient]))
        }
        None => at.give(0, || gradient),
    }
    Ok(())
}

fn cumulative(op: &Cumulative, at: &Backward) -> OpResult<()> {
    let ([x, axis], g) = (at.operands()?, at.g());
    let scan = |values: Term<'_>, kind, reverse| {
        Term { port: values.port, ..x }
            .then(Cumulative { op: kind, exclusive: op.exclusive, reverse }, &[axis])
    };
    let back = |values| scan(values, Accumulation::Sum, !op.reverse);
    let gradient = match op.op {
        Accumulation::Sum => back(g),
        Accumulation::Prod => {
            let (zeros, safe) = without_zeros(x);
            let (terms, met) = (
                g * scan(safe, op.op, op.reverse).conj(),
                scan(zeros, Accumulation::Sum, op.reverse),
            );
            let [of_others, of_zeros] =
                [0.0, 1.0].map(|count| back(terms.when(met.is(Equal, count), 0.0)));
            of_zeros.when(x.is(Equal, 0.0), of_others / safe.conj())
        }
        Accumulation::LogSumExp => return no_gradient(),
    };
    at.give(0, || gradient);
    Ok(())
}
