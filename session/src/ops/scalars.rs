//! Short cuts for the counters and sums of loops, where all the time would go to dispatch.

use ndtensor::{DType, Tensor};

use super::binary::Binary;
use super::compare::Compare;
use super::number::{Number, Ordered};
use crate::exec::Value;
use crate::op::LoweredOp;

/// An op that the executor does by itself, if both operands are scalars of a common type.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ScalarOp {
    Binary(Binary),
    Compare(Compare),
}

/// Such an op's result. Unlike a tensor, it fits in registers.
#[derive(Clone, Copy)]
pub(crate) enum Scalar {
    Bool(bool),
    I32(i32),
    I64(i64),
    F32(f32),
}

impl ScalarOp {
    pub(crate) fn of(op: &LoweredOp) -> Option<Self> {
        op.op().copied().map(Self::Binary).or_else(|| op.op().copied().map(Self::Compare))
    }

    #[inline]
    pub(crate) fn apply(self, x: &Value, y: &Value) -> Option<Scalar> {
        let (Value::Tensor(x), Value::Tensor(y)) = (x, y) else { return None };
        if x.rank() + y.rank() > 0 || x.dtype() != y.dtype() {
            return None;
        }
        match (self, x.dtype()) {
            (_, DType::I32) => self.on_numbers(x, y, Scalar::I32),
            (_, DType::I64) => self.on_numbers(x, y, Scalar::I64),
            (_, DType::F32) => self.on_numbers(x, y, Scalar::F32),
            (Self::Binary(Binary::And), DType::Bool) => {
                Some(Scalar::Bool(x.to_scalar::<bool>().ok()? & y.to_scalar::<bool>().ok()?))
            }
            _ => None,
        }
    }

    #[inline]
    fn on_numbers<T: Number + Ordered>(
        self,
        x: &Tensor,
        y: &Tensor,
        wrap: impl Fn(T) -> Scalar,
    ) -> Option<Scalar> {
        let (x, y) = (*x.as_slice::<T>().ok()?.first()?, *y.as_slice::<T>().ok()?.first()?);
        Some(match self {
            Self::Binary(Binary::Add) => wrap(x.plus(y)),
            Self::Binary(Binary::Sub) => wrap(x.minus(y)),
            Self::Binary(Binary::Mul) => wrap(x.times(y)),
            Self::Binary(_) => return None,
            Self::Compare(Compare::Equal) => Scalar::Bool(x == y),
            Self::Compare(Compare::NotEqual) => Scalar::Bool(x != y),
            Self::Compare(Compare::Less) => Scalar::Bool(x < y),
            Self::Compare(Compare::LessEqual) => Scalar::Bool(x <= y),
            Self::Compare(Compare::Greater) => Scalar::Bool(x > y),
            Self::Compare(Compare::GreaterEqual) => Scalar::Bool(x >= y),
        })
    }
}

impl Scalar {
    /// Builds the tensor where it is to stay.
    #[inline]
    pub(crate) fn write_to(self, place: &mut Value) {
        match self {
            Self::Bool(value) => *place = Tensor::scalar(value).into(),
            Self::I32(value) => *place = Tensor::scalar(value).into(),
            Self::I64(value) => *place = Tensor::scalar(value).into(),
            Self::F32(value) => *place = Tensor::scalar(value).into(),
        }
    }
}
