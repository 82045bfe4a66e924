//! The attributes of a node.

use buffa::bytes::Bytes;
use graphpass::Attr;
use ndtensor::Tensor;

use super::graph::Subgraph;
use super::tensor::opaque;
use super::{Importer, Scope};
use crate::proto::{self, kind};
use crate::{Error, Result};

/// An attribute whose subgraphs are not closed yet.
pub(super) enum Pending {
    Ready(Attr),
    Graph(Box<Subgraph>),
    Graphs(Vec<Subgraph>),
}

impl Pending {
    pub fn subgraphs(&self) -> &[Subgraph] {
        match self {
            Pending::Ready(_) => &[],
            Pending::Graph(graph) => std::slice::from_ref(graph),
            Pending::Graphs(graphs) => graphs,
        }
    }

    /// `captured` must hold all that the subgraphs capture.
    pub fn close(self, captured: &[String]) -> Attr {
        match self {
            Pending::Ready(value) => value,
            Pending::Graph(graph) => Attr::Body(graph.into_body(captured)),
            Pending::Graphs(graphs) => {
                Attr::Bodies(graphs.into_iter().map(|graph| graph.into_body(captured)).collect())
            }
        }
    }
}

impl Importer {
    /// `None` if it stands for an attribute of a function that the call does not give.
    pub(super) fn attribute(
        &mut self,
        mut message: proto::Attribute,
        scope: Scope<'_>,
    ) -> Result<Option<Pending>> {
        if !message.ref_attr_name.is_empty() {
            let bound = scope.frame.bindings.get(&message.ref_attr_name);
            return bound.map(|value| self.bound(value)).transpose();
        }
        let value = match kind_of(&message) {
            kind::FLOAT => Attr::Float(message.f.unwrap_or_default()),
            kind::INT => Attr::Int(message.i.unwrap_or_default()),
            kind::STRING => Attr::Bytes(message.s.unwrap_or_default().to_vec()),
            kind::FLOATS => Attr::Floats(message.floats),
            kind::INTS => Attr::Ints(message.ints),
            kind::STRINGS => Attr::Strings(message.strings.iter().map(|s| s.to_vec()).collect()),
            kind::TENSOR => self.constant(message.t.take().unwrap_or_default())?,
            kind::TENSORS => {
                let tensors = message.tensors.into_iter().map(|tensor| self.tensor(tensor));
                Attr::Tensors(tensors.collect::<Result<_>>()?)
            }
            kind::SPARSE_TENSOR if message.name == "sparse_value" => {
                Attr::Tensor(self.dense(message.sparse_tensor.take().unwrap_or_default())?)
            }
            kind::GRAPH => {
                let graph = self
                    .graph(message.g.take().unwrap_or_default(), scope.nested(self.max_nesting)?)?;
                return Ok(Some(Pending::Graph(Box::new(graph))));
            }
            kind::GRAPHS => {
                let scope = scope.nested(self.max_nesting)?;
                let graphs = message.graphs.into_iter().map(|graph| self.graph(graph, scope));
                return Ok(Some(Pending::Graphs(graphs.collect::<Result<_>>()?)));
            }
            kind if message.t.is_set() || message.g.is_set() => {
                let problem = format!("it holds a tensor or a graph, but its type is {kind}");
                return Err(Error::invalid(format!("attribute `{}`", message.name), problem));
            }
            _ => opaque(&message)?,
        };
        Ok(Some(Pending::Ready(value)))
    }

    /// A copy of the value that a call gave to an attribute.
    fn bound(&mut self, value: &Attr) -> Result<Pending> {
        self.spend(match value {
            Attr::Bytes(bytes) | Attr::Opaque(bytes) => bytes.len(),
            Attr::Ints(numbers) => size_of_val(&numbers[..]),
            Attr::Floats(numbers) => size_of_val(&numbers[..]),
            Attr::Strings(strings) => strings.iter().map(|s| size_of::<Bytes>() + s.len()).sum(),
            Attr::Tensors(tensors) => tensors.len() * size_of::<Tensor>(),
            _ => 0,
        })?;
        Ok(match value {
            Attr::Body(body) => Pending::Graph(Box::new(self.reopen(body)?)),
            Attr::Bodies(bodies) => {
                Pending::Graphs(bodies.iter().map(|body| self.reopen(body)).collect::<Result<_>>()?)
            }
            _ => Pending::Ready(value.clone()),
        })
    }
}

/// The oldest files do not say which field holds the value.
fn kind_of(message: &proto::Attribute) -> i32 {
    let present = [
        (message.kind, message.kind != 0),
        (kind::FLOAT, message.f.is_some()),
        (kind::INT, message.i.is_some()),
        (kind::STRING, message.s.is_some()),
        (kind::TENSOR, message.t.is_set()),
        (kind::GRAPH, message.g.is_set()),
        (kind::FLOATS, !message.floats.is_empty()),
        (kind::STRINGS, !message.strings.is_empty()),
    ];
    present.into_iter().find(|&(_, is_set)| is_set).map_or(kind::INTS, |(kind, _)| kind)
}
