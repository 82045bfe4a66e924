//! Gathers, scatters, and other picks by index.

use ops::elementwise::{Binary, Compare};
use ops::index::{
    Band, Bounds, Columns, Combine, FromDiagonals, FromTensorDiagonal, Gather, GetDiagonals,
    Indexing, OneHot, Overwrite, Partition, Scatter, SetDiagonals, Stitch, TensorDiagonal,
    Triangle,
};
use ops::movement::Unsqueeze;
use ops::nn::{NegativeLogLikelihood, Summary};
use ops::reduce::{Reduce, Reduction, TopK};
use runtime::OpResult;

use super::movement::first_moves;
use super::{Rules, no_gradient};
use crate::backward::Backward;

const ADD_ELEMENTS: Scatter =
    Scatter { indexing: Indexing::Elements, bounds: Bounds::Strict, combine: Combine::Add };

pub fn add(rules: &mut Rules) {
    rules.add(scatter);
    rules.add(likelihood);
    rules.add(first_moves::<Band>);
    rules.add(first_moves::<Columns>);
    rules.add(first_moves::<FromTensorDiagonal>);
    rules.add(first_moves::<Partition>);
    rules.add(first_moves::<TensorDiagonal>);
    rules.add(first_moves::<Triangle>);
    rules.add(|_: &GetDiagonals, at| at.moves([0, 2]));
    rules.add(|_: &SetDiagonals, at| at.moves([0, 1]));
    rules.add(|_: &FromDiagonals, at| at.moves([0, 4]));
    rules.add(|_: &OneHot, at| at.moves([2, 3]));
    rules.add(|_: &Overwrite, at| at.moves([0, 1]));
    rules.add(|_: &Stitch, at| at.moves(at.inputs.len() / 2..at.inputs.len()));
    // The gradient is sparse: only the picked rows of the total are touched.
    rules.add(|&Gather { indexing, bounds }, at| {
        let add = Scatter { indexing, bounds, combine: Combine::Add };
        at.give_into(0, |total| {
            at.sheet().many(add, &[Some(total), at.optional(1), Some(at.g()), at.optional(2)], 1)[0]
        });
        Ok(())
    });
    rules.add(|op: &TopK, at| {
        let Some(&indices) = at.outputs.get(1) else { return no_gradient() };
        at.give_into(0, |total| {
            total.then(ADD_ELEMENTS, &[indices, at.g(), at.sheet().constant(op.axis)])
        });
        Ok(())
    });
}

fn scatter(op: &Scatter, at: &Backward) -> OpResult<()> {
    let ([data, indices, updates], axis, g) = (at.operands()?, at.optional(3), at.g());
    let gather = Gather { indexing: op.indexing, bounds: op.bounds };
    let pick = |x| at.sheet().many(gather, &[Some(x), Some(indices), axis], 1)[0];
    let (of_data, of_updates) = match op.combine {
        Combine::Replace => return at.moves([0, 2]),
        Combine::Add => (g, pick(g)),
        Combine::Sub => (g, -pick(g)),
        // Equal values share it.
        Combine::Min | Combine::Max => {
            let won = [(data, at.y()), (updates, pick(at.y()))]
                .map(|(x, best)| x.is(Compare::Equal, best).cast_like(g));
            let add = Scatter { combine: Combine::Add, ..*op };
            let share = g.with(
                Binary::DivNoNan,
                at.sheet().many(add, &[Some(won[0]), Some(indices), Some(won[1]), axis], 1)[0],
            );
            (share * won[0], pick(share) * won[1])
        }
        Combine::Mul | Combine::Div => return no_gradient(),
    };
    at.give(0, || of_data);
    at.give(2, || of_updates.summed_to(updates));
    Ok(())
}

fn likelihood(op: &NegativeLogLikelihood, at: &Backward) -> OpResult<()> {
    at.refuse(2, "weights")?;
    let ([_, mut labels], g, sheet) = (at.operands()?, at.g(), at.sheet());
    let mut weights = labels.ones().cast_like(g);
    if let Some(ignored) = op.ignored_label {
        let counts = labels.is(Compare::NotEqual, ignored as f64);
        (labels, weights) = (labels.when(counts, 0.0), counts.cast_like(g));
    }
    if let Some(of_classes) = at.optional(2) {
        weights = weights * of_classes.then(Gather::STRICT, &[labels]).cast_like(g);
    }
    if op.summary == Summary::Mean {
        weights = weights / weights.then(Reduce::new(Reduction::Sum), &[]);
    }
    let [places, slopes] = [labels, -(weights * g)].map(|x| x.then(Unsqueeze, &[sheet.ints([1])]));
    at.give_into(0, |total| total.then(ADD_ELEMENTS, &[places, slopes, sheet.constant(1i64)]));
    Ok(())
}
