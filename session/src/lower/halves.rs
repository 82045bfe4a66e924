//! Keeps an ONNX model's f16 values in f32 from one op to the next, as ONNX Runtime does.
//!
//! An op gets its operands widened and its result narrowed. The next op reads the result from before
//! the narrowing, so that is pruned. What is left fuses and packs like a model in f32.

use graphpass::{DeclaredShapes, Facts, Graph, NamedOp, NodeId, Operator, Port, Role};
use ndtensor::DType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Node, Ports};
use crate::exec::OpResult;
use crate::ops::cast::CastOnly;

/// The ops that round, and whose first result has the dtype of their data.
#[rustfmt::skip]
const COMPUTING: &[&str] = &[
    "Add", "AveragePool", "BatchNormalization", "Celu", "Clip", "Conv", "ConvTranspose", "Cos",
    "CumSum", "Div", "Einsum", "Elu", "Erf", "Exp", "Gelu", "Gemm", "GlobalAveragePool",
    "GroupNormalization", "HardSigmoid", "HardSwish", "InstanceNormalization",
    "LayerNormalization", "LeakyRelu", "Log", "LogSoftmax", "LpNormalization", "MatMul", "Mean",
    "MeanVarianceNormalization", "Mish", "Mul", "PRelu", "Pow", "RMSNormalization", "Reciprocal",
    "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean", "ReduceProd",
    "ReduceSum", "ReduceSumSquare", "Resize", "Selu", "Sigmoid", "Sin", "Softmax", "Softplus",
    "Softsign", "Sqrt", "Sub", "Sum", "Tanh", "com.microsoft.FusedMatMul",
];

/// The same for ops that round nothing. They work in f32 only where their data is there already.
#[rustfmt::skip]
const EXACT: &[&str] = &[
    "Abs", "Concat", "Expand", "Flatten", "GlobalMaxPool", "Identity", "Max", "MaxPool", "Min",
    "Neg", "Pad", "ReduceMax", "ReduceMin", "Relu", "Reshape", "Slice", "Split", "Squeeze",
    "Transpose", "Unsqueeze", "Where",
];

/// The ops whose result's dtype does not depend on their data's.
const READING: &[&str] = &["Cast", "Shape", "Size"];

pub(super) struct Halves {
    facts: Facts,
    /// For a lowered value in f16, the same in f32.
    wide: FxHashMap<Port, Port>,
    /// Those of them that were computed in f32.
    narrowed: FxHashSet<Port>,
}

impl Halves {
    /// Nothing, if the graph has no source of f16.
    pub(super) fn of(graph: &Graph<NamedOp>) -> Option<Self> {
        let gives_half = |op: &NamedOp| match op.role() {
            Role::Cast(dtype) => dtype == DType::F16,
            Role::Constant(tensor) => tensor.dtype() == DType::F16,
            _ => op.output_fact(0).dtype() == Some(DType::F16),
        };
        graph.nodes().any(|node| gives_half(graph.op(node))).then(|| Self {
            facts: Facts::infer(graph, DeclaredShapes::Ignore),
            wide: FxHashMap::default(),
            narrowed: FxHashSet::default(),
        })
    }

    pub(super) fn lower(
        &mut self,
        (graph, id): (&Graph<NamedOp>, NodeId),
        node: &mut Node<'_>,
        rule: impl FnOnce(&Node<'_>) -> OpResult<Ports>,
    ) -> OpResult<Ports> {
        let name = &*node.origin.op;
        let dtype = |slot| self.facts.of(graph.input(id, slot)?).dtype();
        let is_wide = |slot| node.unread(slot).is_some_and(|port| self.narrowed.contains(&port));
        let keeps_half = matches!(graph.op(id).role(), Role::Cast(DType::F16));
        if keeps_half && is_wide(0) {
            return rule(node).and(node.inputs());
        }
        let only_reads = READING.contains(&name);
        let widens = match name {
            // Its result has the dtype of its scale.
            "RMSNormalization" if !is_wide(1) && dtype(1) != Some(DType::F16) => false,
            _ if COMPUTING.contains(&name) => is_wide(0) || dtype(0) == Some(DType::F16),
            _ if EXACT.contains(&name) => (0..node.input_count()).any(is_wide),
            _ => only_reads && is_wide(0),
        };
        let has_other_results = (1..node.output_count()).any(|output| node.is_used(output));
        if !widens || (has_other_results && name != "Split") {
            return rule(node);
        }

        let (widen, narrow) = (CastOnly(DType::F16, DType::F32), CastOnly(DType::F32, DType::F16));
        let operand = |slot| {
            let port = node.unread(slot)?;
            Some(match dtype(slot) {
                Some(other) if other != DType::F16 => port,
                _ => *self.wide.entry(port).or_insert_with(|| node.emit(widen, [port])),
            })
        };
        node.operands = Some((0..node.input_count()).map(operand).collect());
        let mut results = rule(node)?;
        for result in results.iter_mut().filter(|_| !only_reads) {
            let wide = std::mem::replace(result, node.emit(narrow, [*result]));
            self.wide.insert(*result, wide);
            self.narrowed.insert(*result);
        }
        Ok(results)
    }
}
