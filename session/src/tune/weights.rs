//! Finding what a model can train.

use graphpass::{Graph, NamedOp, NodeId, Operator, Role};
use ndtensor::Tensor;

use crate::Session;

/// Floats that can train: a SavedModel's variable, or else a constant with at least one axis.
/// Those inside branches and loops are not listed, nor are quantised ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Weight {
    /// The name of its node.
    pub name: String,
    /// Its value in the file.
    pub value: Tensor,
    /// The names of the nodes that read it.
    pub readers: Vec<String>,
    pub(super) node: NodeId,
}

impl Weight {
    /// Whether `text` is part of its name or of a reader's. Exporters give matrices names such as
    /// `onnx::MatMul_812`, and only the reader's tells the layer.
    pub fn mentions(&self, text: &str) -> bool {
        self.name.contains(text) || self.readers.iter().any(|reader| reader.contains(text))
    }
}

pub(super) fn find(session: &Session, has_variables: bool) -> Vec<Weight> {
    let graph = session.model().graph();
    let weight = |node: NodeId| {
        let name = graph.name(node);
        let value = match graph.op(node).role() {
            Role::RefVariable | Role::VariableHandle if has_variables => {
                session.variable(name).ok()
            }
            Role::Constant(value) if !has_variables && value.rank() > 0 => Some(value),
            _ => None,
        };
        let value = value.filter(|value| value.dtype().is_float() && !value.is_empty())?;
        Some(Weight { name: name.into(), value, readers: readers(graph, node), node })
    };
    graph.nodes().filter(|&node| graph.is_used(node)).filter_map(weight).collect()
}

/// Looks through an identity, and through an input that has the weight as its default.
fn readers(graph: &Graph<NamedOp>, weight: NodeId) -> Vec<String> {
    let users = |node: NodeId| graph.consumers(node.into()).iter().map(|inlet| inlet.node);
    let passes_on =
        |node| matches!(graph.op(node).role(), Role::Identity | Role::ParameterWithDefault);
    let next = users(weight).filter(|&node| passes_on(node)).flat_map(users);
    users(weight).chain(next).map(|node| graph.name(node).into()).collect()
}
