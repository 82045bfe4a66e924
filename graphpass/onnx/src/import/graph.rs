//! One graph: its inputs, constants and nodes, joined by their tensors' names.
//!
//! A name that a graph does not define is a capture, which the graph around it must supply.

use std::collections::HashMap;
use std::sync::Arc;

use graphpass::{Attr, Body, Effects, Fact, Graph, NamedOp, NodeId, Operator, Port, Role};

use super::node::NODE_COST;
use super::{Importer, Scope};
use crate::body::Declarations;
use crate::{Error, OnnxDialect, Result, dialect, proto, types};

/// The first IR version in which an initialiser that is also an input may be replaced by a feed.
const OVERRIDABLE_SINCE: i64 = 4;

/// A graph whose captured values are not among its parameters yet.
pub(super) struct Subgraph {
    pub name: String,
    pub graph: Graph<NamedOp>,
    pub declarations: Declarations,
    captures: Vec<(String, NodeId)>,
}

impl Importer {
    pub(super) fn graph(&mut self, message: proto::Graph, scope: Scope<'_>) -> Result<Subgraph> {
        let proto::Graph { doc_string, metadata_props, .. } = message;
        let inputs = message.input.iter().filter(|_| scope.depth == 0);
        let declared = message.value_info.into_iter().chain(inputs.chain(&message.output).cloned());
        let mut built = Subgraph {
            name: message.name,
            graph: Graph::with_capacity(message.node.len() + message.initializer.len()),
            declarations: Declarations {
                notes: proto::Notes { doc_string, metadata_props },
                types: declared.map(|info| (info.name.clone(), info)).collect(),
            },
            captures: Vec::new(),
        };
        let constants = self.initialisers(
            message.initializer,
            message.sparse_initializer,
            scope.standard_opset(),
        )?;
        let may_override = scope.depth == 0 && self.ir_version >= OVERRIDABLE_SINCE;
        built.add_sources(message.input, constants, may_override, scope)?;

        // Nodes should come in running order, but other runtimes do not insist on it.
        let mut unconnected = Vec::with_capacity(message.node.len());
        for node in message.node {
            let node = self.node(node, scope)?;
            let id = built.graph.add(&node.name, node.op, &[]);
            for (index, name) in
                node.outputs.iter().enumerate().filter(|(_, name)| !name.is_empty())
            {
                built.graph.name_tensor(name, id.port(index))?;
            }
            unconnected.push((id, node.inputs));
        }
        for (node, names) in unconnected {
            for (slot, name) in names.iter().enumerate() {
                let port = (!name.is_empty()).then(|| built.resolve(name)).transpose()?;
                built.graph.set_input(node, slot, port);
            }
        }
        for output in &message.output {
            let port = built.resolve(&output.name)?;
            built.graph.add_named_result(&output.name, port);
        }
        Ok(built)
    }

    fn initialisers(
        &mut self,
        dense: Vec<proto::Tensor>,
        sparse: Vec<proto::SparseTensor>,
        opset: i64,
    ) -> Result<Vec<(String, NamedOp)>> {
        let mut constants = Vec::with_capacity(dense.len() + sparse.len());
        for tensor in dense {
            let (name, (value, bytes)) = (tensor.name.clone(), self.initialiser(tensor)?);
            let op = constant_op(value, opset);
            constants
                .push((name, bytes.into_iter().fold(op, |op, x| op.with_attr(types::BYTES, x))));
        }
        for tensor in sparse {
            constants
                .push((tensor.values.name.clone(), dialect::constant(self.dense(tensor)?, opset)));
        }
        Ok(constants)
    }

    /// A copy of a closed body, to which captures can be added.
    pub(super) fn reopen(&mut self, body: &Body) -> Result<Subgraph> {
        self.spend_on_copy(body.graph(), 0)?;
        Ok(Subgraph {
            name: body.name().to_owned(),
            graph: Graph::clone(body.graph()),
            declarations: body.extra::<Declarations>().cloned().unwrap_or_default(),
            captures: Vec::new(),
        })
    }

    /// The copy shares the inner bodies, but whoever walks or writes the model meets them again.
    fn spend_on_copy(&mut self, graph: &Graph<NamedOp>, depth: usize) -> Result<()> {
        if depth > self.max_nesting {
            return Err(Error::TooDeep { limit: self.max_nesting });
        }
        self.spend(graph.len().saturating_mul(NODE_COST))?;
        let mut inner = graph.nodes().flat_map(|node| graph.op(node).bodies());
        inner.try_for_each(|body| self.spend_on_copy(body, depth + 1))
    }
}

/// The op of a constant: a tensor, or an opaque attribute.
pub(super) fn constant_op(value: Attr, opset: i64) -> NamedOp {
    match value {
        Attr::Tensor(tensor) => dialect::constant(tensor, opset),
        _ => {
            let op = NamedOp::new("Constant").with_version(opset).with_attr("value", value);
            op.with_effects(Effects::Pure)
        }
    }
}

fn input_op(declared: Fact) -> NamedOp {
    OnnxDialect::new(crate::NEWEST_OPSET).input(declared)
}

impl Subgraph {
    /// Adds the inputs and the initialisers.
    fn add_sources(
        &mut self,
        inputs: Vec<proto::ValueInfo>,
        constants: Vec<(String, NamedOp)>,
        may_override: bool,
        scope: Scope<'_>,
    ) -> Result<()> {
        // Of two initialisers with one name, the later one counts.
        let mut latest = HashMap::with_capacity(constants.len());
        for (name, op) in constants {
            let node = self.graph.add(&name, op, &[]);
            if let Some(earlier) = latest.insert(name, node) {
                self.graph.remove(earlier);
            }
        }
        for info in inputs {
            let (name, mut fact) = (info.name.clone(), types::fact_of(&info));
            if scope.depth > 0 || fact.rank() == Some(0) {
                // Only feeds are checked against their declared shapes. Many writers declare no
                // axes when they know none, so ONNX Runtime takes any shape for that.
                fact = Fact::UNKNOWN.with_dtype(fact.dtype());
            }
            let op = input_op(fact).with_extra(Arc::new(info));
            let node = match latest.get(&name).copied() {
                None => self.graph.add(&name, op, &[]),
                Some(_) if !may_override => continue,
                Some(default) => {
                    latest.remove(&name);
                    self.graph.rename(default, format!("{name}/default"));
                    self.graph.add(
                        &name,
                        op.with_role(Role::ParameterWithDefault),
                        &[default.into()],
                    )
                }
            };
            self.graph.add_parameter(node);
            self.graph.name_tensor(name, node.into())?;
        }
        for (name, node) in latest {
            self.graph.name_tensor(name, node.into())?;
        }
        Ok(())
    }

    fn resolve(&mut self, name: &str) -> Result<Port> {
        if let Some(port) = self.graph.find_named_tensor(name) {
            return Ok(port);
        }
        let node = self.graph.add(name, input_op(Fact::UNKNOWN), &[]);
        self.graph.name_tensor(name, node.into())?;
        self.captures.push((name.to_owned(), node));
        Ok(node.into())
    }

    pub fn captured(&self) -> impl Iterator<Item = &str> {
        self.captures.iter().map(|(name, _)| name.as_str())
    }

    /// Checks that nothing is captured, for a graph that has no surroundings.
    pub fn closed(self) -> Result<Self> {
        let Some((name, node)) = self.captures.first() else { return Ok(self) };
        Err(match self.graph.successors(*node).next() {
            Some(user) => {
                let problem = format!("it reads `{name}`, which nothing produces");
                Error::of_node(self.graph.name(user), self.graph.op(user).name(), problem)
            }
            None => Error::invalid(format!("output `{name}`"), "nothing produces it"),
        })
    }

    /// Appends a parameter for each of the `captured` names, used here or not.
    pub fn into_body(mut self, captured: &[String]) -> Body {
        let used: HashMap<_, _> = self.captures.into_iter().collect();
        for name in captured {
            let unused = || self.graph.add(name, input_op(Fact::UNKNOWN), &[]);
            let node = used.get(name).copied().unwrap_or_else(unused);
            self.graph.add_parameter(node);
        }
        Body::new(self.name, self.graph).with_extra(Arc::new(self.declarations))
    }
}
