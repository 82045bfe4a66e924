//! New ops, spelt as the reader spells them.

use graphpass::{Dialect, NamedOp, Operator, Recipe, Role};
use ndtensor::{DType, Tensor};

use crate::roles::stamp;

/// Makes the ops that passes add to a TensorFlow Lite graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TfLiteDialect;

pub(crate) fn constant(value: Tensor) -> NamedOp {
    NamedOp::new("CONSTANT").with_attr("value", value.clone()).with_role(Role::Constant(value))
}

pub(crate) fn plain(name: &'static str) -> NamedOp {
    stamp(NamedOp::new(name))
}

impl Dialect<NamedOp> for TfLiteDialect {
    fn constant(&self, value: Tensor) -> Option<NamedOp> {
        Some(constant(value))
    }

    fn identity(&self, _: Option<DType>) -> Option<NamedOp> {
        Some(plain("IDENTITY"))
    }

    fn no_op(&self) -> Option<NamedOp> {
        Some(plain("NO_OP").with_output_count(0))
    }

    fn transpose(&self, _: Option<DType>, perm: &[i64]) -> Option<Recipe<NamedOp>> {
        Some(Recipe::new(plain("TRANSPOSE")).with_operand(Tensor::vector(perm.to_vec())))
    }

    fn truth(&self, condition: &Tensor) -> Option<bool> {
        condition.to_scalar().ok()
    }

    fn narrow(&self, op: &NamedOp, _: &[usize], outputs: &[usize]) -> Option<NamedOp> {
        let facts = outputs.iter().map(|&index| op.output_fact(index));
        Some(op.clone().with_output_facts(facts).with_output_count(outputs.len()))
    }
}
