//! Short cuts for the counters and sums of loops, where all the time would go to dispatch.

use std::num::Wrapping;
use std::ops::{Add, Mul, Sub};

use ndtensor::{DType, Element, Tensor};

use crate::value::Value;

/// An op that the executor does by itself, if both operands are scalars of a common dtype.
#[derive(Clone, Copy, Debug)]
pub enum ScalarOp {
    Add,
    Sub,
    Mul,
    And,
    /// Bits 0, 1, 2 and 4 are the results for unordered, less, equal and greater.
    Compare {
        outcomes: u8,
    },
}

impl ScalarOp {
    #[inline]
    pub fn apply(self, x: &Value, y: &Value) -> Option<Scalar> {
        let (Value::Tensor(x), Value::Tensor(y)) = (x, y) else { return None };
        if x.rank() + y.rank() > 0 || x.dtype() != y.dtype() {
            return None;
        }
        match (self, x.dtype()) {
            (_, DType::I32) => self.on([x, y], Wrapping, |n| Scalar::I32(n.0)),
            (_, DType::I64) => self.on([x, y], Wrapping, |n| Scalar::I64(n.0)),
            (_, DType::F32) => self.on([x, y], |n| n, Scalar::F32),
            (Self::And, DType::Bool) => {
                Some(Scalar::Bool(x.to_scalar::<bool>().ok()? & y.to_scalar::<bool>().ok()?))
            }
            _ => None,
        }
    }

    #[inline]
    fn on<
        T: Element + Copy,
        N: PartialOrd + Add<Output = N> + Sub<Output = N> + Mul<Output = N>,
    >(
        self,
        [x, y]: [&Tensor; 2],
        number: impl Fn(T) -> N,
        result: impl Fn(N) -> Scalar,
    ) -> Option<Scalar> {
        let (x, y) = (number(*x.as_slice().ok()?.first()?), number(*y.as_slice().ok()?.first()?));
        Some(match self {
            Self::Add => result(x + y),
            Self::Sub => result(x - y),
            Self::Mul => result(x * y),
            Self::And => return None,
            Self::Compare { outcomes } => {
                let order = u8::from(x < y) | u8::from(x == y) << 1 | u8::from(x > y) << 2;
                Scalar::Bool(outcomes >> order & 1 == 1)
            }
        })
    }
}

/// Such an op's result. Unlike a tensor, it fits in registers.
#[derive(Clone, Copy)]
pub enum Scalar {
    Bool(bool),
    I32(i32),
    I64(i64),
    F32(f32),
}

impl Scalar {
    /// Builds the tensor where it is to stay.
    #[inline]
    pub(crate) fn write_to(self, place: &mut Value) {
        match self {
            Self::Bool(value) => place.set(Tensor::scalar(value).into()),
            Self::I32(value) => place.set(Tensor::scalar(value).into()),
            Self::I64(value) => place.set(Tensor::scalar(value).into()),
            Self::F32(value) => place.set(Tensor::scalar(value).into()),
        }
    }
}
