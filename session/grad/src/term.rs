//! Adding nodes to a lowered graph by writing formulas.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use graphpass::{DeclaredShapes, Effects, Fact, Facts, Graph, Operator, Port};
use ndtensor::{DType, Tensor};
use ops::elementwise::{Binary, CastLike, Compare, Select, Unary};
use ops::movement::{FillLike, Reshape, Shape, Transpose};
use ops::reduce::{Reduce, Reduction};
use runtime::{Kind, LoweredOp, Op, Origin, prune};

use crate::shapes::SumTo;

/// A graph that grows.
pub struct Sheet {
    pub graph: RefCell<Graph<LoweredOp>>,
    /// The node that errors in new nodes are put down to.
    pub origin: RefCell<Arc<Origin>>,
}

/// A value in a [`Sheet`].
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub sheet: &'a Sheet,
    pub port: Port,
    /// Where it is known, numbers in formulas become constants of it.
    pub dtype: Option<DType>,
}

impl Sheet {
    pub fn new(graph: Graph<LoweredOp>, origin: &Arc<Origin>) -> Self {
        Self { graph: graph.into(), origin: Arc::clone(origin).into() }
    }

    pub fn at(&self, port: Port) -> Term<'_> {
        Term {
            sheet: self,
            port,
            dtype: self.graph.borrow().op(port.node).fact(port.index).dtype(),
        }
    }

    pub fn node(&self, kind: Kind, outputs: usize) -> LoweredOp {
        LoweredOp::new(kind, outputs, &self.origin.borrow())
    }

    pub fn add<'a>(&'a self, op: LoweredOp, inputs: &[Option<Term<'a>>]) -> Vec<Term<'a>> {
        let (outputs, is_pure) = (op.outputs, op.effects() == Effects::Pure);
        let ports = inputs.iter().map(|input| input.map(|term| term.port)).collect();
        let node = op.add_to(&mut self.graph.borrow_mut(), ports);
        if !is_pure {
            self.graph.borrow_mut().add_target(node);
        }
        (0..outputs).map(|index| self.at(node.port(index))).collect()
    }

    pub fn many<'a>(
        &'a self,
        op: impl Op,
        inputs: &[Option<Term<'a>>],
        outputs: usize,
    ) -> Vec<Term<'a>> {
        self.add(self.node(Kind::Compute(Arc::new(op)), outputs), inputs)
    }

    pub fn op<'a>(&'a self, op: impl Op, inputs: &[Term<'a>]) -> Term<'a> {
        self.many(op, &Vec::from_iter(inputs.iter().copied().map(Some)), 1)[0]
    }

    pub fn constant(&self, value: impl Into<Tensor>) -> Term<'_> {
        self.add(self.node(Kind::Constant(value.into()), 1), &[])[0]
    }

    pub fn ints(&self, values: impl IntoIterator<Item = i64>) -> Term<'_> {
        self.constant(Tensor::vector(values.into_iter().collect()))
    }

    pub fn parameter(&self, fact: Fact) -> Term<'_> {
        let term =
            self.add(LoweredOp { facts: vec![fact], ..self.node(Kind::Parameter, 1) }, &[])[0];
        self.graph.borrow_mut().add_parameter(term.port.node);
        term
    }
}

/// A term, or a number in the dtype of the term beside it.
pub trait Operand<'a> {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        match other.dtype.and_then(|dtype| Tensor::scalar(self).cast(dtype).ok()) {
            Some(number) => other.sheet.constant(number),
            None => other.sheet.constant(self).cast_like(other),
        }
    }
}

impl<'a> Term<'a> {
    pub fn fact(self) -> Fact {
        self.sheet.graph.borrow().op(self.port.node).fact(self.port.index)
    }

    pub fn value(self) -> Option<Tensor> {
        self.sheet.graph.borrow().op(self.port.node).constant().cloned()
    }

    /// An op on this and `others` whose result has this dtype.
    pub fn then(self, op: impl Op, others: &[Self]) -> Self {
        Self { dtype: self.dtype, ..self.sheet.op(op, &[&[self], others].concat()) }
    }

    pub fn map(self, function: Unary) -> Self {
        self.then(function, &[])
    }

    pub fn with(self, function: Binary, other: impl Operand<'a>) -> Self {
        let other = other.beside(self);
        Self { dtype: self.dtype.or(other.dtype), ..self.then(function, &[other]) }
    }

    pub fn is(self, relation: Compare, other: impl Operand<'a>) -> Self {
        Self { dtype: Some(DType::Bool), ..self.then(relation, &[other.beside(self)]) }
    }

    /// This where `condition` holds, and `other` elsewhere.
    pub fn when(self, condition: Self, other: impl Operand<'a>) -> Self {
        Self { dtype: self.dtype, ..condition.then(Select, &[self, other.beside(self)]) }
    }

    pub fn square(self) -> Self {
        self.map(Unary::Square)
    }

    /// A complex gradient is the cotangent times the conjugate of the derivative, as in TensorFlow.
    pub fn conj(self) -> Self {
        if self.dtype.is_some_and(|dtype| !dtype.is_complex()) {
            self
        } else {
            self.map(Unary::Conj)
        }
    }

    pub fn cast_like(self, other: Self) -> Self {
        match other.dtype {
            Some(dtype) if self.dtype == Some(dtype) => self,
            Some(dtype) => {
                Self { dtype: Some(dtype), ..self.then(ops::elementwise::Cast(dtype), &[]) }
            }
            None => self.sheet.op(CastLike, &[self, other]),
        }
    }

    /// A constant if it can be, so that the value need not be kept for it.
    pub fn shape(self) -> Self {
        match self.fact().known_shape() {
            Some(sizes) => self.sheet.ints(sizes.iter().map(|&size| size as i64)),
            None => Self { dtype: Some(DType::I64), ..self.then(Shape::whole(DType::I64), &[]) },
        }
    }

    pub fn zeros(self) -> Self {
        self.filled(FillLike::Zeros)
    }

    pub fn ones(self) -> Self {
        self.filled(FillLike::Ones)
    }

    pub fn shaped_like(self, other: Self) -> Self {
        self.then(Reshape { zero_copies: false }, &[other.shape()])
    }

    /// The result knows its shape.
    pub fn reshape(self, sizes: &[usize]) -> Self {
        let shaped = self.then(
            Reshape { zero_copies: false },
            &[self.sheet.ints(sizes.iter().map(|&size| size as i64))],
        );
        let fact = Fact::UNKNOWN
            .with_dtype(self.dtype)
            .with_shape(sizes.iter().map(|&size| graphpass::Dim::Known(size as _)));
        self.sheet.graph.borrow_mut().op_mut(shaped.port.node).facts = vec![fact];
        shaped
    }

    pub fn permute(self, order: &[i64]) -> Self {
        self.then(Transpose, &[self.sheet.ints(order.iter().copied())])
    }

    /// The axes stay, with the size 1.
    pub fn reduce(self, op: Reduction, axes: impl IntoIterator<Item = i64>) -> Self {
        self.then(
            Reduce { keep_dims: true, empty_is_all: false, ..Reduce::new(op) },
            &[self.sheet.ints(axes)],
        )
    }

    /// Undoes the broadcasting of `operand`.
    pub fn summed_to(self, operand: Self) -> Self {
        self.then(SumTo, &[operand.shape()])
    }

    fn filled(self, op: FillLike) -> Self {
        if self.dtype.is_some() {
            0.0.beside(self).then(op, &[self.shape()])
        } else {
            self.then(op, &[])
        }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),+) => {$(
        impl<'a, R: Operand<'a>> $name<R> for Term<'a> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.with(Binary::$name, right)
            }
        }

        impl<'a> $name<Term<'a>> for f64 {
            type Output = Term<'a>;

            fn $method(self, right: Term<'a>) -> Term<'a> {
                self.beside(right).with(Binary::$name, right)
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Unary::Neg)
    }
}

/// Removes what nothing needs, and works out the facts of the new nodes.
pub fn tidy(graph: &mut Graph<LoweredOp>) {
    prune(graph, graph.nodes().collect());
    let facts = Facts::infer(graph, DeclaredShapes::Trust);
    for node in graph.nodes().collect::<Vec<_>>() {
        let op = graph.op_mut(node);
        if op.outputs <= op.facts.len().max(1) {
            op.facts = (0..op.outputs).map(|index| facts.of(node.port(index)).clone()).collect();
        }
    }
}
