//! A graph while it grows. Several signatures' subgraphs go into one.

use std::collections::HashMap;

use graphpass::{Attr, Graph, NamedOp, NodeId, Port};
use ndtensor::Tensor;

use crate::dialect::{constant, plain};

/// A variable's container and shared name.
pub type VariableKey = [String; 2];

pub fn variable_key(handle: &NamedOp) -> VariableKey {
    let text = |name| handle.attr(name).and_then(Attr::as_str).unwrap_or_default().to_owned();
    ["container", "shared_name"].map(text)
}

#[derive(Default)]
pub struct Builder {
    pub graph: Graph<NamedOp>,
    handles: HashMap<VariableKey, Port>,
}

impl Builder {
    pub fn constant(&mut self, name: &str, value: Tensor) -> Port {
        self.graph.add(name, constant(value), &[]).into()
    }

    pub fn reshape(&mut self, name: &str, x: Port, shape: &[i64]) -> Port {
        let shape = self.constant(&format!("{name}/shape"), Tensor::vector(shape.to_vec()));
        self.graph.add(name, plain("RESHAPE"), &[x, shape]).into()
    }

    /// The one node of a variable, which goes by its name.
    pub fn handle(&mut self, op: &NamedOp) -> Port {
        let entry = self.handles.entry(variable_key(op));
        *entry.or_insert_with_key(|[_, name]| self.graph.add(name, op.clone(), &[]).into())
    }

    pub fn assign(&mut self, handle: &NamedOp, value: Port) -> NodeId {
        let handle = self.handle(handle);
        let name = format!("{}/assign", self.graph.name(handle.node));
        self.graph.add(name, plain("ASSIGN_VARIABLE").with_output_count(0), &[handle, value])
    }
}
