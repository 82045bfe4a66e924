//! Arithmetic with NumPy's broadcasting, and sums.

use tensorill_kernels::sparse::{self, Messages, Operation};

use super::data::Data;
use super::{Var, sddmm};
use crate::passing::{formula, table, with_float};
use crate::{Relation, Result, memory, rows};

/// `a` and `b` under an operation other than a copy or a dot product, if their shapes broadcast.
pub(super) fn combine(operation: Operation, a: Data, b: &Data) -> Result<Option<Data>> {
    if a.shape() == b.shape() {
        return with_float!(a.dtype(), T => match operation {
            Operation::Add => a.zip(b, |a: T, b| a + b),
            Operation::Sub => a.zip(b, |a: T, b| a - b),
            Operation::Mul => a.zip(b, |a: T, b| a * b),
            _ => a.zip(b, |a: T, b| a / b),
        })
        .map(Some);
    }
    // Each row of the result is a message from one row of each operand.
    let rank = a.rank().max(b.rank());
    let padded = |x: &Data| x.reshape(&[&vec![1; rank - x.rank()], x.shape()].concat());
    let (left, right) = (padded(&a)?, padded(b)?);
    let formula = formula(&"", operation, [rows::shape(&left), rows::shape(&right)], None);
    let count = match (left.shape()[0], right.shape()[0]) {
        (1, count) | (count, 1) => Some(count),
        (count, other) => (count == other).then_some(count),
    };
    let (Ok(formula), Some(count)) = (formula, count) else { return Ok(None) };
    let picks = |len| if len == count { memory::count_up(count) } else { memory::zeroed(count) };
    let (left_rows, right_rows) = (picks(left.shape()[0])?, picks(right.shape()[0])?);
    let mut out = a.alloc(&[&[count], formula.shape()].concat())?;
    with_float!(a.dtype(), T => {
        let messages = Messages::paired(&formula, table::<T>(&left, &left_rows)?, table(&right, &right_rows)?);
        sparse::map(a.cpu(), &messages, None, out.tensor.as_mut_slice()?);
    });
    Ok(Some(out))
}

/// As [`combine`], for shapes that are known to broadcast.
pub(super) fn combined(operation: Operation, a: Data, b: &Data) -> Result<Data> {
    Ok(combine(operation, a, b)?.expect("the forward pass has checked the shapes"))
}

/// The gradient of a divisor, from the result's gradient times the dividend.
pub(super) fn of_divisor(product: Data, divisor: &Data) -> Result<Data> {
    with_float!(divisor.dtype(), T => product.zip(divisor, |product: T, by| -product / by / by))
}

#[allow(clippy::should_implement_trait, reason = "these can fail, and borrow their operands")]
impl Var {
    /// The sum, with NumPy's broadcasting, as the next three have.
    pub fn add(&self, other: &Var) -> Result<Var> {
        self.clone().binary(Operation::Add, other)
    }

    /// The difference.
    pub fn sub(&self, other: &Var) -> Result<Var> {
        self.clone().binary(Operation::Sub, other)
    }

    /// The product, value by value.
    pub fn mul(&self, other: &Var) -> Result<Var> {
        self.clone().binary(Operation::Mul, other)
    }

    /// The quotient.
    pub fn div(&self, other: &Var) -> Result<Var> {
        self.clone().binary(Operation::Div, other)
    }

    /// Each value times `factor`.
    pub fn scale(&self, factor: f64) -> Result<Var> {
        let data = self.data.clone().scaled(factor)?;
        Var::record(&[self], data, move |gradient, sink| sink.add(0, || gradient.scaled(factor)))
    }

    /// The sums along an axis, which stays with a length of 1.
    pub fn sum_axis(&self, axis: usize) -> Result<Var> {
        self.data.len_of(axis)?;
        let mut shape = self.shape().to_vec();
        shape[axis] = 1;
        self.sum_to(&shape)
    }

    /// As [`sum_axis`](Self::sum_axis), for the means.
    pub fn mean_axis(&self, axis: usize) -> Result<Var> {
        self.sum_axis(axis)?.scale(1.0 / self.shape()[axis] as f64)
    }

    /// The sum of all values, with no axes.
    pub fn sum(&self) -> Result<Var> {
        self.sum_to(&[])
    }

    /// The mean of all values.
    pub fn mean(&self) -> Result<Var> {
        self.sum()?.scale(1.0 / self.data.len() as f64)
    }

    fn sum_to(&self, shape: &[usize]) -> Result<Var> {
        let whole = self.shape().to_vec();
        Var::record(&[self], self.data.clone().sum_to(shape)?, move |gradient, sink| {
            sink.add(0, || combined(Operation::Add, gradient.zeros(&whole)?, &gradient))
        })
    }

    /// Works in place where nothing else holds this value.
    pub(crate) fn into_sum(self, other: &Var) -> Result<Var> {
        self.binary(Operation::Add, other)
    }

    /// Each row's dot products along the last axis with `vector`, which is one row.
    pub(crate) fn dot_rows(&self, vector: &Var) -> Result<Var> {
        let count = self.data.len_of(0)?;
        let edges =
            Relation::from_edge_index(count, 1, memory::count_up(count)?, memory::zeroed(count)?)?;
        sddmm(&edges, self.src().dot(vector.dst()))
    }

    fn binary(mut self, operation: Operation, other: &Var) -> Result<Var> {
        let misfit = || Var::misfit(&format!("{operation:?}").to_lowercase(), &[&self, other]);
        let (misfit, shapes) = (
            (self.shape() != other.shape()).then(misfit),
            [self.shape().to_vec(), other.shape().to_vec()],
        );
        let is_linear = matches!(operation, Operation::Add | Operation::Sub);
        let kept = (!is_linear).then(|| (self.data.clone(), other.data.clone()));
        let Some(data) = combine(operation, self.take_data(), &other.data)? else {
            return Err(misfit.expect("equal shapes go together"));
        };
        Var::record(&[&self, other], data, move |gradient, sink| {
            sink.add(1, || match &kept {
                None if operation == Operation::Add => gradient.clone().sum_to(&shapes[1]),
                None => gradient.clone().sum_to(&shapes[1])?.scaled(-1.0),
                Some((left, right)) => {
                    let product =
                        combined(Operation::Mul, gradient.clone(), left)?.sum_to(&shapes[1])?;
                    if operation == Operation::Mul {
                        Ok(product)
                    } else {
                        of_divisor(product, right)
                    }
                }
            })?;
            sink.add(0, || match &kept {
                None => gradient.sum_to(&shapes[0]),
                Some((_, right)) => combined(operation, gradient, right)?.sum_to(&shapes[0]),
            })
        })
    }
}
