//! SpMM, SDDMM, edge softmax and segment reductions. Each backward pass is the same kernels again,
//! with the edges grouped by the operand whose gradient it is.

use std::ops::{Add, Div, Mul, Sub};

use ndtensor::Tensor;
use tensorill_kernels::sparse::{self, Operation};

use super::arithmetic::{combined, of_divisor};
use super::data::Data;
use super::product::Product;
use super::var::Sink;
use super::{Var, winners};
use crate::passing::{Place, with_float};
use crate::{Domain, Error, Reduction, Relation, Result, memory, rows};

/// A value for each edge: a row of a [`Var`] at its source, at its destination or at the edge
/// itself, or two such rows under `+`, `-`, `*`, `/` or [`dot`](Self::dot).
///
/// Rows broadcast as those of a [`Message`](crate::Message) do. Nothing is computed until [`spmm`]
/// or [`sddmm`] takes it, which refuse a term of more than two rows.
#[derive(Clone, Copy, Debug)]
pub struct Term<'a> {
    /// `None` for a term that nests.
    operation: Option<Operation>,
    operands: [(&'a Var, Place); 2],
}

impl Var {
    /// For each edge, the row of its source: DGL's `u`.
    pub fn src(&self) -> Term<'_> {
        Term::copy(self, Place::Source)
    }

    /// For each edge, the row of its destination: DGL's `v`.
    pub fn dst(&self) -> Term<'_> {
        Term::copy(self, Place::Destination)
    }

    /// For each edge, its own row: DGL's `e`.
    pub fn edge(&self) -> Term<'_> {
        Term::copy(self, Place::Edge)
    }
}

impl<'a> Term<'a> {
    /// The dot product along the last axes, which leaves an axis of 1.
    #[must_use]
    pub fn dot(self, right: Self) -> Self {
        self.join(Operation::Dot, right)
    }

    fn copy(var: &'a Var, place: Place) -> Self {
        Self { operation: Some(Operation::Copy), operands: [(var, place); 2] }
    }

    fn join(self, operation: Operation, right: Self) -> Self {
        let is_flat = [self.operation, right.operation] == [Some(Operation::Copy); 2];
        Self {
            operation: is_flat.then_some(operation),
            operands: [self.operands[0], right.operands[0]],
        }
    }

    fn check(self, relation: &Relation) -> Result<Product> {
        let nests = || {
            Error::argument("a term", "joins at most two rows; compute the inner one with `sddmm`")
        };
        let operation = self.operation.ok_or_else(nests)?;
        for (var, place) in self.operands {
            let (domain, name, count) = match place {
                Place::Source => (Domain::Node, "src", relation.source_count()),
                Place::Destination => (Domain::Node, "dst", relation.destination_count()),
                Place::Edge => (Domain::Edge, "edge", relation.edge_count()),
            };
            rows::check_count(domain, name, var.tensor(), count)?;
        }
        Ok(Product {
            operation,
            operands: self.operands.map(|(var, place)| (var.data.clone(), place)),
        })
    }

    fn vars(self) -> [&'a Var; 2] {
        self.operands.map(|(var, _)| var)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),+) => {$(
        impl $name for Term<'_> {
            type Output = Self;

            fn $method(self, right: Self) -> Self {
                self.join(Operation::$name, right)
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);

/// For each destination, the reduced terms of its in-edges, or zeros if it has none: a generalised
/// product of a sparse and a dense matrix. No term is stored.
///
/// Under `Max` and `Min`, the first edge that wins gets all the gradient.
///
/// ```
/// use graphprop::grad::{Tape, spmm};
/// use graphprop::{Reduction, Relation};
///
/// let (tape, ratings) = (Tape::new(0), Relation::from_edges(2, 1, [(0, 0), (1, 0)])?);
/// let (trust, stars) = (tape.constant([0.25, 0.75])?, tape.constant([1.0, 5.0])?);
/// assert_eq!(spmm(&ratings, trust.src() * stars.edge(), Reduction::Sum)?.item()?, 4.0);
/// # Ok::<(), graphprop::Error>(())
/// ```
pub fn spmm(relation: &Relation, term: Term<'_>, reduction: Reduction) -> Result<Var> {
    let (product, relation) = (term.check(relation)?, relation.clone());
    let data = product.grouped(&relation, Place::Destination, reduction)?;
    if let Reduction::Max | Reduction::Min = reduction {
        let result = data.clone();
        return Var::record(&term.vars(), data, move |gradient, sink| {
            winners::backward(&relation, &product, &result, &gradient, sink)
        });
    }
    let needs = Needs::of(product);
    Var::record(&term.vars(), data, move |mut gradient, sink| {
        if reduction == Reduction::Mean {
            let shares =
                memory::collect(relation.in_degrees()?.into_iter().map(|n| f64::from(n.max(1))))?;
            let shape = [&[shares.len()], &vec![1; gradient.rank() - 1][..]].concat();
            let shares = gradient.with(Tensor::from_vec(&shape, shares)?.cast(gradient.dtype())?);
            gradient = combined(Operation::Div, gradient, &shares)?;
        }
        needs.backward(&relation, (gradient, Place::Destination), sink)
    })
}

/// The term of each edge, by edge id: a generalised sampled product of dense matrices. The
/// [module](super) has an example.
pub fn sddmm(relation: &Relation, term: Term<'_>) -> Result<Var> {
    let (product, relation) = (term.check(relation)?, relation.clone());
    let (data, needs) =
        (product.grouped(&relation, Place::Edge, Reduction::Sum)?, Needs::of(product));
    Var::record(&term.vars(), data, move |gradient, sink| {
        needs.backward(&relation, (gradient, Place::Edge), sink)
    })
}

/// The softmax of a row of scores for each edge, over each destination's in-edges. Each value of a
/// row, such as each head's, is normalised on its own.
pub fn edge_softmax(relation: &Relation, scores: &Var) -> Result<Var> {
    rows::check_count(Domain::Edge, "scores", scores.tensor(), relation.edge_count())?;
    let (incoming, mut data) = (relation.incoming()?, scores.data.alloc(scores.shape())?);
    with_float!(data.dtype(), T => {
        let (values, width) = (scores.data.as_slice::<T>()?, rows::width(&data));
        sparse::softmax(scores.data.cpu(), values, width, &incoming.edges, &incoming.offsets, data.tensor.as_mut_slice()?);
    });
    let (relation, shares) = (relation.clone(), data.clone());
    Var::record(&[scores], data, move |gradient, sink| {
        let of = |operation, left, right| Product { operation, operands: [left, right] };
        let weighted =
            of(Operation::Mul, (gradient.clone(), Place::Edge), (shares.clone(), Place::Edge));
        let means = weighted.grouped(&relation, Place::Destination, Reduction::Sum)?;
        let centred = of(Operation::Sub, (gradient, Place::Edge), (means, Place::Destination));
        sink.add(0, || {
            combined(
                Operation::Mul,
                centred.grouped(&relation, Place::Edge, Reduction::Sum)?,
                &shares,
            )
        })
    })
}

/// Reduces the rows of `values` to `count` rows, of which row `k` goes to `segments[k]`. It pools
/// the nodes of a batch of graphs, say. A segment with no rows gives zeros.
///
/// ```
/// use graphprop::Reduction;
/// use graphprop::grad::{Tape, segment_reduce};
///
/// let values = Tape::new(0).constant([1.0, 5.0, 3.0])?;
/// assert_eq!(segment_reduce(&values, &[0, 1, 0], 3, Reduction::Max)?.tensor(), &[3f32, 5.0, 0.0].into());
/// # Ok::<(), graphprop::Error>(())
/// ```
pub fn segment_reduce(
    values: &Var,
    segments: &[u32],
    count: usize,
    reduction: Reduction,
) -> Result<Var> {
    let relation =
        Relation::from_edges(segments.len(), count, (0..).zip(segments.iter().copied()))?;
    spmm(&relation, values.src(), reduction)
}

/// What the backward pass of a sum of terms needs. A linear term keeps no values.
struct Needs {
    operation: Operation,
    operands: [(Vec<usize>, Place); 2],
    values: Option<[(Data, Place); 2]>,
}

impl Needs {
    fn of(Product { operation, operands }: Product) -> Self {
        let shapes = operands.each_ref().map(|(data, place)| (data.shape().to_vec(), *place));
        let is_linear = matches!(operation, Operation::Copy | Operation::Add | Operation::Sub);
        Self { operation, operands: shapes, values: (!is_linear).then_some(operands) }
    }

    fn backward(
        self,
        relation: &Relation,
        gradient: (Data, Place),
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let sides = if self.operation == Operation::Copy { 0..1 } else { 0..2 };
        sides
            .into_iter()
            .try_for_each(|side| sink.add(side, || self.of_side(relation, &gradient, side)))
    }

    fn of_side(&self, relation: &Relation, gradient: &(Data, Place), side: usize) -> Result<Data> {
        let (shape, place) = &self.operands[side];
        let other = self.values.as_ref().map_or(gradient, |values| &values[1 - side]);
        let last = |shape: &[usize]| shape[1..].last().copied().unwrap_or(1);
        // An operand that is one number for each head is summed over the channels at once.
        let is_summed =
            last(shape) == 1 && last(gradient.0.shape()) > 1 && last(other.0.shape()) > 1;
        let operation = match (self.operation, side) {
            (Operation::Copy | Operation::Add | Operation::Sub, _) => Operation::Copy,
            (Operation::Div, 0) => Operation::Div,
            _ if is_summed => Operation::Dot,
            _ => Operation::Mul,
        };
        let product = Product { operation, operands: [gradient.clone(), other.clone()] };
        let total = product.grouped(relation, *place, Reduction::Sum)?;
        // Rows broadcast from their last axis, with the first set aside.
        let padding = vec![1; total.rank() - shape.len()];
        let total =
            total.sum_to(&[&shape[..1], &padding, &shape[1..]].concat())?.into_shape(shape)?;
        match (self.operation, side, &self.values) {
            (Operation::Sub, 1, _) => total.scaled(-1.0),
            (Operation::Div, 1, Some([_, (divisor, _)])) => of_divisor(total, divisor),
            _ => Ok(total),
        }
    }
}
