//! New ops, spelt as one version of the standard op set spells them.

use graphpass::{Attr, Dialect, Fact, NamedOp, Operator, Recipe, Role};
use ndtensor::{DType, Tensor};

use crate::{roles, types};

/// Makes the ops that passes, or you, add to an ONNX graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OnnxDialect {
    opset: i64,
}

impl OnnxDialect {
    /// The dialect of this version of the standard op set.
    pub fn new(opset: i64) -> Self {
        OnnxDialect { opset }
    }

    /// That version.
    pub fn opset(&self) -> i64 {
        self.opset
    }

    /// The op of a graph's input.
    pub fn input(&self, declared: Fact) -> NamedOp {
        NamedOp::new("Input").with_role(Role::Parameter).with_output_facts([declared])
    }

    /// Gives a standard op this version, and the role and effects that follow from its name,
    /// attributes and output count. They hold whichever of its optional inputs it is given.
    #[must_use]
    pub fn stamp(&self, op: NamedOp) -> NamedOp {
        roles::stamp(op.with_version(self.opset), None)
    }

    fn plain(&self, name: &'static str) -> NamedOp {
        self.stamp(NamedOp::new(name))
    }
}

pub(crate) fn constant(value: Tensor, opset: i64) -> NamedOp {
    let op = NamedOp::new("Constant").with_version(opset).with_attr("value", value.clone());
    op.with_role(Role::Constant(value))
}

impl Dialect<NamedOp> for OnnxDialect {
    fn constant(&self, value: Tensor) -> Option<NamedOp> {
        Some(constant(value, self.opset))
    }

    fn identity(&self, dtype: Option<DType>) -> Option<NamedOp> {
        // A value of unknown type may be a sequence or an optional, which took until 16.
        (dtype.is_some() || !(11..16).contains(&self.opset)).then(|| self.plain("Identity"))
    }

    fn add(&self, _: Option<DType>) -> Option<NamedOp> {
        // Before opset 7, arithmetic broadcast by other rules.
        (self.opset >= 7).then(|| self.plain("Add"))
    }

    fn cast(&self, from: DType, to: DType) -> Option<NamedOp> {
        let op = NamedOp::new("Cast").with_attr("to", i64::from(types::code_of(to)));
        (self.opset >= 6 && !from.is_complex() && !to.is_complex()).then(|| self.stamp(op))
    }

    fn transpose(&self, _: Option<DType>, perm: &[i64]) -> Option<Recipe<NamedOp>> {
        let op = NamedOp::new("Transpose").with_attr("perm", Attr::Ints(perm.to_vec()));
        Some(Recipe::new(self.stamp(op)))
    }

    fn with_bias(&self, op: &NamedOp) -> Option<NamedOp> {
        (self.opset >= 7 && matches!(op.name(), "Conv" | "Gemm")).then(|| op.clone())
    }

    fn truth(&self, condition: &Tensor) -> Option<bool> {
        condition.to_scalar().ok()
    }

    fn narrow(&self, op: &NamedOp, inputs: &[usize], outputs: &[usize]) -> Option<NamedOp> {
        let role = match op.role() {
            Role::Loop { carried } => {
                let kept = inputs.iter().filter(|&slot| (2..2 + carried).contains(slot));
                Role::Loop { carried: kept.count() }
            }
            role @ (Role::If | Role::Call) => role,
            _ => return None,
        };
        // ONNX has no node without outputs, and until opset 11 no loop without carried values.
        let carries_nothing = matches!(role, Role::Loop { carried: 0 }) && self.opset < 11;

        (!outputs.is_empty() && !carries_nothing)
            .then(|| op.clone().with_role(role).with_output_count(outputs.len()))
    }
}
