//! What a model says of its inputs, outputs and variables.

use pyo3::prelude::*;
use session::graphpass::{Dim, Fact, Operator, Role, ValueType};
use session::{DType, Model, TensorSpec};

/// The fields of `tensorill.TensorSpec`.
#[derive(IntoPyObject)]
pub struct Spec {
    name: String,
    dtype: Option<&'static str>,
    shape: Option<Vec<Option<Size>>>,
    #[pyo3(item("type"))]
    type_name: String,
    has_default: bool,
    quantization: Option<(f32, i64)>,
}

#[derive(IntoPyObject)]
enum Size {
    Known(i64),
    Named(String),
}

pub fn describe(model: &Model, specs: &[TensorSpec]) -> Vec<Spec> {
    let size = |dim: &Dim| match dim {
        Dim::Named(name) => Some(Size::Named(name.to_string())),
        _ => dim.known().map(Size::Known),
    };
    let graph = model.graph();
    let describe = |spec: &TensorSpec| Spec {
        name: spec.name.clone(),
        dtype: spec.fact.dtype().map(DType::name),
        shape: spec.fact.shape().map(|dims| dims.iter().map(size).collect()),
        type_name: model.value_type(&spec.name).map_or_else(|| tensor_name(&spec.fact), type_name),
        has_default: (graph.find_tensor(&spec.tensor))
            .is_some_and(|port| graph.op(port.node).role() == Role::ParameterWithDefault),
        quantization: model.quantization(spec),
    };
    specs.iter().map(describe).collect()
}

/// In ONNX's notation, such as `seq(map(int64,tensor(float)))`.
fn type_name(declared: &ValueType) -> String {
    match declared {
        ValueType::Tensor(fact) => tensor_name(fact),
        ValueType::Sequence(item) => format!("seq({})", type_name(item)),
        ValueType::Optional(value) => format!("optional({})", type_name(value)),
        &ValueType::Map { key, value } => {
            format!("map({},tensor({}))", element_name(key), element_name(value))
        }
        #[allow(unreachable_patterns)]
        other => other.to_string(),
    }
}

fn tensor_name(fact: &Fact) -> String {
    format!("tensor({})", fact.dtype().map_or("undefined", element_name))
}

fn element_name(dtype: DType) -> &'static str {
    match dtype {
        DType::F32 => "float",
        DType::F64 => "double",
        other => other.name(),
    }
}
