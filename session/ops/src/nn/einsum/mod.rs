//! Einstein sums of any form, as a series of batched matrix products.

pub mod equation;

use ndtensor::Tensor;
use runtime::{
    Args, Context, Dims, Op, OpResult, Outputs, Role, View, bail, ensure, halves_via_f32,
};
use rustc_hash::FxHashMap;

use super::matmul::MatMul;
use crate::movement::{Strided, broadcast_to, transpose};
use crate::reduce::Reduction;
use crate::util::{AxisFlags, expect_same_dtype, volume};
use equation::{Equation, Label, Labels, Roles, is_better_swapped, order};

/// An axis of size 1 broadcasts against the others of its label. A label that the result repeats is a diagonal.
#[derive(Debug)]
pub struct Einsum(pub Equation);

impl Op for Einsum {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (first, operands) = (args.tensor(0)?, args.rest(0)?);
        halves_via_f32!(self, args, cx, first.dtype());
        let ranks: Dims = operands.iter().map(|operand| operand.rank()).collect();
        let Equation { inputs, output } = self.0.for_ranks(&ranks)?;
        let (mut sizes, mut terms) = (FxHashMap::default(), Vec::new());
        for (operand, labels) in operands.iter().zip(&inputs) {
            expect_same_dtype(first, operand)?;
            let term = Term::new(cx, operand, labels)?;
            for (&label, &size) in term.labels.iter().zip(term.values.shape()) {
                let known = *sizes.entry(label).or_insert(size);
                ensure!(known == size, "axes of one label have the sizes {known} and {size}");
            }
            terms.push(term);
        }

        let mut product = terms.remove(0);
        while !terms.is_empty() {
            // A term with a label in common goes first, so that no outer product is formed early.
            let is_linked = |term: &Term| term.labels.iter().any(|x| product.labels.contains(x));
            let next = terms.remove(terms.iter().position(is_linked).unwrap_or(0));
            let later = terms.iter().flat_map(|term| &term.labels);
            let kept: Labels = output.iter().chain(later).copied().collect();
            product = product.times(cx, next, &kept)?;
        }
        let shape: Dims = output.iter().map(|label| *sizes.get(label).unwrap_or(&1)).collect();
        let product = product.sum(cx, |label| !output.contains(label))?;
        if !equation::has_repeats(&output) {
            return Ok(product.arrange(cx, &output)?.into_shape(&shape)?.into());
        }
        let mut result = cx.zeros(first.dtype(), &shape)?;
        let (view, labels) = diagonal(&shape, &output)?;
        view.write(&mut result, &product.arrange(cx, &labels)?)?;
        Ok(result.into())
    }
}

/// A tensor whose axes have different labels, and sizes other than 1.
struct Term {
    values: Tensor,
    labels: Labels,
}

/// The view in which each label comes once, without the axes of size 1, and its labels.
fn diagonal(shape: &[usize], given: &[Label]) -> OpResult<(Strided, Labels)> {
    let (mut view, mut labels) = (Strided::whole(shape), Labels::new());
    for (axis, label) in std::mem::take(&mut view.axes).into_iter().zip(given) {
        let first = given.iter().zip(shape).find(|(other, _)| *other == label);
        ensure!(first.is_some_and(|(_, &len)| len == axis.len), "a diagonal is not square");
        match labels.iter().position(|other| other == label) {
            Some(at) => view.axes[at].stride += axis.stride,
            None if axis.len == 1 => {}
            None => {
                view.axes.push(axis);
                labels.push(*label);
            }
        }
    }
    Ok((view, labels))
}

impl Term {
    fn new(cx: &mut Context, operand: &Tensor, given: &[Label]) -> OpResult<Self> {
        let (view, labels) = diagonal(operand.shape(), given)?;
        Ok(Self { values: view.read(cx, operand)?, labels })
    }

    fn sizes(&self, labels: &[Label]) -> Dims {
        order(&self.labels, labels).iter().map(|&axis| self.values.shape()[axis]).collect()
    }

    fn sum(self, cx: &mut Context, is_summed: impl Fn(&Label) -> bool) -> OpResult<Self> {
        let summed: AxisFlags = self.labels.iter().map(&is_summed).collect();
        if !summed.contains(&true) {
            return Ok(self);
        }
        let labels: Labels = self.labels.iter().copied().filter(|x| !is_summed(x)).collect();
        let sums = Reduction::Sum.apply(cx, &self.values, &summed)?;
        Ok(Self { values: sums.into_shape(&self.sizes(&labels))?, labels })
    }

    fn arrange(self, cx: &mut Context, labels: &[Label]) -> OpResult<Tensor> {
        let arranged = transpose(cx, &self.values, &order(&self.labels, labels));
        cx.recycle(self.values);
        arranged
    }

    /// The term as a batch of matrices, and whether they are stored transposed.
    fn matrices(
        self,
        cx: &mut Context,
        roles: &Roles,
        [mut down, mut across]: [&[Label]; 2],
    ) -> OpResult<(Tensor, bool)> {
        // Whichever way leaves the last axis last is copied in runs, or not at all.
        let is_transposed = !across.is_empty() && self.labels.last() == down.last();
        if is_transposed {
            std::mem::swap(&mut down, &mut across);
        }
        let shape = [&roles.batch[..], down, across].map(|labels| volume(&self.sizes(labels)));
        Ok((self.arrange(cx, &roles.layout(down, across))?.into_shape(&shape)?, is_transposed))
    }

    /// The product, summed over all labels but those that are `kept`.
    fn times(self, cx: &mut Context, other: Self, kept: &[Label]) -> OpResult<Self> {
        let mut left = self.sum(cx, |x| !kept.contains(x) && !other.labels.contains(x))?;
        let mut right = other.sum(cx, |x| !kept.contains(x) && !left.labels.contains(x))?;
        if is_better_swapped(&left.labels, &right.labels, kept) {
            std::mem::swap(&mut left, &mut right);
        }
        let roles = Roles::new(&left.labels, &right.labels, kept);
        let mut shape = left.sizes(&roles.layout(&roles.rows, &[]));
        shape.extend(right.sizes(&roles.columns));
        let (a, transpose_a) = left.matrices(cx, &roles, [&roles.rows, &roles.depth])?;
        let (b, transpose_b) = right.matrices(cx, &roles, [&roles.depth, &roles.columns])?;
        let product = cx.run(&MatMul::new(transpose_a, transpose_b), [a.into(), b.into()])?;
        let values = product.into_first()?.into_shape(&shape)?;
        Ok(Self { values, labels: roles.layout(&roles.rows, &roles.columns) })
    }
}

/// Gives the last axes, which must have the sizes `from`, the sizes `to`.
#[derive(Debug)]
pub struct ReshapeTail {
    pub from: Dims,
    pub to: Dims,
}

impl View for ReshapeTail {
    fn shape(&self, old: &[usize], _: Option<&Tensor>) -> OpResult<Dims> {
        match old.strip_suffix(&self.from[..]) {
            Some(head) => Ok(head.iter().chain(&self.to).copied().collect()),
            None => bail!("the last axes must have the sizes {:?}", self.from),
        }
    }

    fn role(&self) -> Role {
        Role::Opaque
    }
}

/// The same for last axes that need only broadcast to those sizes.
#[derive(Debug)]
pub struct BroadcastTail(pub ReshapeTail);

impl Op for BroadcastTail {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (mut x, from) = (args.take(0)?, &self.0.from);
        if let Some(head) = x.rank().checked_sub(from.len()).filter(|_| !x.shape().ends_with(from))
        {
            x = broadcast_to(cx, &x, &[&x.shape()[..head], from].concat())?;
        }
        cx.run(&self.0, [x.into()])
    }
}
