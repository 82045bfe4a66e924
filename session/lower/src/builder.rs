//! The lowered graph while it grows.

use std::sync::Arc;

use graphpass::{DeclaredShapes, Dim, Fact, Facts, Graph, NamedOp, NodeId, Operator, Port, Role};
use ops::state::Dereference;
use runtime::{Effects, Error, Kind, LoweredOp, Result, prune};

/// A few bytes of a file can declare any number of outputs.
const MAX_FACTS: usize = 16;

/// The graph that is being built, and what each node of the model has become in it.
pub struct Builder {
    pub graph: Graph<LoweredOp>,
    pub has_switch: bool,
    nodes: Vec<LoweredNode>,
}

#[derive(Clone, Default)]
struct LoweredNode {
    outputs: Vec<Port>,
    /// Once these have run, the model's node has.
    anchors: Vec<NodeId>,
}

impl Builder {
    pub fn for_graph(source: &Graph<NamedOp>) -> Self {
        Self {
            graph: Graph::with_capacity(source.len()),
            has_switch: source.nodes().any(|node| matches!(source.op(node).role(), Role::Switch)),
            nodes: vec![LoweredNode::default(); source.id_bound()],
        }
    }

    pub fn add(&mut self, op: LoweredOp, inputs: Vec<Option<Port>>) -> NodeId {
        let is_pure = op.effects() == Effects::Pure;
        let node = op.add_to(&mut self.graph, inputs);
        if !is_pure {
            self.graph.add_target(node);
        }
        node
    }

    /// Notes what a node of the model has become, and hands on what was `known` of its outputs.
    pub fn record(&mut self, id: NodeId, outputs: Vec<Port>, anchors: Vec<NodeId>, known: &Facts) {
        for (index, port) in outputs.iter().enumerate().take(MAX_FACTS) {
            let facts = &mut self.graph.op_mut(port.node).facts;
            if facts.len() == port.index {
                facts.push(without_symbols(known.of(id.port(index))));
            }
        }
        self.nodes[id.index()] = LoweredNode { outputs, anchors };
    }

    /// What a port of the model has become; nothing yet for the back edge of a loop.
    pub fn port(&self, port: Port) -> Option<Port> {
        self.nodes[port.node.index()].outputs.get(port.index).copied()
    }

    pub fn anchors_of(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        nodes.iter().flat_map(|node| &self.nodes[node.index()].anchors).copied().collect()
    }

    pub fn finish(mut self, source: &Graph<NamedOp>) -> Result<Graph<LoweredOp>> {
        self.close_loops(source);
        for &parameter in source.parameters() {
            self.graph.add_parameter(self.nodes[parameter.index()].anchors[0]);
        }
        for target in self.anchors_of(source.targets()) {
            self.graph.add_target(target);
        }
        for &result in source.results() {
            let no_such_output = || Error::unknown_name("tensor", &source.port_name(result), []);
            let mut port = self.port(result).ok_or_else(no_such_output)?;
            if is_reference(source, result) {
                let origin = &self.graph.op(port.node).origin;
                let read = LoweredOp::new(Kind::Compute(Arc::new(Dereference)), 1, origin);
                port = self.add(read, vec![Some(port)]).into();
            }
            self.graph.add_result(port);
        }
        let all = self.graph.nodes().collect();
        prune(&mut self.graph, all);
        let facts = Facts::infer(&self.graph, DeclaredShapes::Trust);
        for node in self.graph.nodes().collect::<Vec<_>>() {
            let op = self.graph.op_mut(node);
            let ports = (0..op.outputs.min(MAX_FACTS)).map(|index| node.port(index));
            op.facts = ports.map(|port| facts.of(port).clone()).collect();
        }
        Ok(self.graph)
    }

    /// Connects the back edges, whose sources were lowered after the Merges that they feed.
    fn close_loops(&mut self, source: &Graph<NamedOp>) {
        for node in source.nodes().filter(|&node| matches!(source.op(node).role(), Role::Merge)) {
            let Some(merge) = self.port(node.into()) else { continue };
            for (slot, input) in source.inputs(node).iter().enumerate() {
                if self.graph.input(merge.node, slot).is_none() {
                    self.graph.set_input(merge.node, slot, input.and_then(|port| self.port(port)));
                }
            }
        }
    }
}

/// Whether a port of the model carries a reference to a variable, and not its value.
pub fn is_reference(graph: &Graph<NamedOp>, port: Port) -> bool {
    let op = graph.op(port.node);
    op.yields_reference() && (port.index == 0 || matches!(op.role(), Role::Switch))
}

/// A symbol has a meaning only within one inference.
fn without_symbols(fact: &Fact) -> Fact {
    let plain = |dim: &Dim| dim.known().map_or(Dim::Unknown, Dim::Known);
    let dims = fact.shape().map(|dims| dims.iter().map(plain));
    dims.into_iter().fold(Fact::UNKNOWN.with_dtype(fact.dtype()), Fact::with_shape)
}
