//! The ops that passes add to a TensorFlow graph.

use graphpass::{Attr, Dialect, NamedOp, Operator, Recipe, Role};
use ndtensor::{DType, Tensor};

use crate::DataType;
use crate::op::{self, standard};

/// Lets `graphpass`'s passes add TensorFlow's ops to a graph.
#[derive(Clone, Copy, Debug, Default)]
pub struct TensorFlow;

impl Dialect<NamedOp> for TensorFlow {
    fn constant(&self, value: Tensor) -> Option<NamedOp> {
        standard("Const", [("dtype", value.dtype().into()), ("value", value.into())])
    }

    /// Without a `dtype`, as for a resource or a list, export takes the type from the input.
    fn identity(&self, dtype: Option<DType>) -> Option<NamedOp> {
        match dtype {
            Some(dtype) => standard("Identity", [("T", dtype.into())]),
            None => standard("Identity", []),
        }
    }

    fn no_op(&self) -> Option<NamedOp> {
        standard("NoOp", [])
    }

    fn add(&self, dtype: Option<DType>) -> Option<NamedOp> {
        standard("AddV2", [("T", dtype?.into())])
    }

    fn cast(&self, from: DType, to: DType) -> Option<NamedOp> {
        standard("Cast", [("SrcT", from.into()), ("DstT", to.into())])
    }

    fn transpose(&self, dtype: Option<DType>, perm: &[i64]) -> Option<Recipe<NamedOp>> {
        let perm: Vec<i32> =
            perm.iter().map(|&axis| axis.try_into().ok()).collect::<Option<_>>()?;
        let op = standard("Transpose", [("T", dtype?.into()), ("Tperm", DType::I32.into())])?;
        Some(Recipe::new(op).with_operand(Tensor::vector(perm)))
    }

    fn narrow(&self, op: &NamedOp, inputs: &[usize], outputs: &[usize]) -> Option<NamedOp> {
        let after_selector = || inputs.iter().filter_map(|slot| slot.checked_sub(1)).collect();
        let lists: Vec<(&str, Vec<usize>)> = match op.role() {
            Role::Call => vec![("Tin", inputs.into()), ("Tout", outputs.into())],
            Role::If | Role::Case => vec![("Tin", after_selector()), ("Tout", outputs.into())],
            Role::While if inputs == outputs => vec![("T", inputs.into())],
            _ => return None,
        };
        let mut narrowed = op.clone();
        for (name, kept) in lists {
            let types = pick(&DataType::list_of_attr(op.attr(name)?)?, &kept)?;
            narrowed = narrowed.with_attr(name.to_owned(), DataType::list_to_attr(&types));
        }
        if let Some(Attr::Shapes(shapes)) = op.attr("output_shapes") {
            let kept = pick(shapes, outputs).unwrap_or_default();
            narrowed = narrowed.with_attr("output_shapes", Attr::Shapes(kept));
        }
        // TensorFlow's private notes on these ops count inputs and outputs by position.
        let mut attrs = op::attrs_of(&narrowed);
        attrs.retain(|(name, _)| !POSITIONAL_NOTES.contains(&name.as_str()));
        let stamped = op::stamp(op::definition(op)?, attrs).ok()?;
        Some(op::with_device(stamped, op.device().unwrap_or_default()))
    }
}

const POSITIONAL_NOTES: [&str; 2] = ["_read_only_resource_inputs", "_num_original_outputs"];

fn pick<T: Clone>(all: &[T], kept: &[usize]) -> Option<Vec<T>> {
    kept.iter().map(|&index| all.get(index).cloned()).collect()
}
