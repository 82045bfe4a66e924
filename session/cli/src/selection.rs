//! Which part of a model a command is about: a signature or fetches, and initialisers.

use anyhow::{Result, ensure};
use graphpass::{Effects, Graph, NamedOp, NodeId, Operator, Port, Role};
use session::{Model, Signature, TensorSpec};

#[derive(clap::Args)]
pub struct Selection {
    /// The SavedModel's signature [default: serving_default, or the only one]
    #[arg(long, value_name = "NAME")]
    pub signature: Option<String>,

    /// A tensor to compute, as in `logits:0` [default: the model's outputs]
    #[arg(long, value_name = "TENSOR")]
    pub fetch: Vec<String>,

    /// An op to run first, such as the variables' initialiser
    #[arg(long, value_name = "OP")]
    pub init: Vec<String>,
}

/// A tensor of the graph, and what the user calls it.
pub struct Named {
    pub name: String,
    pub tensor: String,
}

impl Named {
    /// The signature's input or output of this name, or else the tensor of this name.
    pub fn among(specs: &[TensorSpec], name: &str) -> Self {
        let spec = specs.iter().find(|spec| spec.name == name);
        Named { name: name.into(), tensor: spec.map_or(name, |spec| &spec.tensor).into() }
    }
}

impl Selection {
    pub fn signature<'a>(&self, model: &'a Model) -> Result<Option<&'a Signature>> {
        Ok(match (&self.signature, model.signatures()) {
            (Some(name), _) => Some(model.signature(name)?),
            (None, [only]) => Some(only),
            (None, _) => model.signature(Signature::DEFAULT).ok(),
        })
    }

    pub fn outputs(&self, model: &Model) -> Result<Vec<Named>> {
        let specs = self.signature(model)?.map(Signature::outputs);
        let names: Vec<String> = match specs {
            _ if !self.fetch.is_empty() => self.fetch.clone(),
            Some(specs) => specs.iter().map(|spec| spec.name.clone()).collect(),
            None => {
                let known: Vec<_> = model.signatures().iter().map(Signature::name).collect();
                ensure!(known.is_empty(), "choose a --signature: {}", known.join(", "));
                let graph = model.graph();
                unconsumed_outputs(graph).into_iter().map(|port| graph.port_name(port)).collect()
            }
        };
        ensure!(!names.is_empty(), "the model has no outputs of its own: name one with --fetch");
        let mut seen = std::collections::HashSet::new();
        let distinct = names.iter().filter(|name| seen.insert(*name));
        Ok(distinct.map(|name| Named::among(specs.unwrap_or_default(), name)).collect())
    }
}

/// What a GraphDef is for, as far as one can tell: the outputs of the nodes that nothing uses.
pub fn unconsumed_outputs(graph: &Graph<NamedOp>) -> Vec<Port> {
    let ends = graph.nodes().filter(|&node| !graph.is_used(node));
    // Stray placeholders, constants and assignments are outputs only if there is nothing else.
    let (computed, stray): (Vec<NodeId>, _) = ends.partition(|&node| {
        let op = graph.op(node);
        let is_state = op.yields_reference() || matches!(op.role(), Role::VariableHandle);
        let is_source = graph.inputs(node).is_empty() && op.effects() == Effects::Pure;
        op.output_count() > 0 && !is_state && !is_source
    });
    let ports =
        |node: NodeId| (0..graph.op(node).output_count()).map(move |index| node.port(index));
    (if computed.is_empty() { stray } else { computed }).into_iter().flat_map(ports).collect()
}
