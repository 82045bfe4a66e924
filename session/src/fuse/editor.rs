//! The questions that rewrites ask of the lowered graph, and the edits that they make.

use std::sync::Arc;

use graphpass::{Graph, NodeId, Port};
use ndtensor::{DType, Tensor};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::environment::Environment;
use crate::exec::{Ints, Op, ints};
use crate::op::{Kind, LoweredOp};
use crate::ops::fused::{FastPath, Fused};

pub(super) struct Editor<'a> {
    pub(super) graph: &'a mut Graph<LoweredOp>,
    pub(super) environment: &'a Environment,
}

impl<'a> Editor<'a> {
    pub(super) fn new(graph: &'a mut Graph<LoweredOp>, environment: &'a Environment) -> Self {
        Self { graph, environment }
    }

    /// Tries a rewrite on each node, producers first. It gives `None` where it does not apply.
    pub(super) fn sweep(
        &mut self,
        mut rewrite: impl FnMut(&mut Self, NodeId) -> Option<()>,
    ) -> Result<()> {
        for node in self.graph.topological_order()? {
            if self.graph.contains(node) {
                rewrite(self, node);
            }
        }
        prune(self.graph);
        Ok(())
    }

    /// The kernel that gives this port as its first output, if it is a `K`.
    pub(super) fn op<K: Op>(&self, port: impl Into<Port>) -> Option<&K> {
        let port = port.into();
        self.graph.op(port.node).op().filter(|_| port.index == 0)
    }

    pub(super) fn is<K: Op + PartialEq>(&self, port: impl Into<Port>, kernel: K) -> bool {
        self.op(port) == Some(&kernel)
    }

    pub(super) fn fast_path<F: FastPath>(&self, port: impl Into<Port>) -> Option<&F> {
        self.op::<Fused>(port)?.fast_path()
    }

    pub(super) fn input(&self, node: NodeId, slot: usize) -> Option<Port> {
        self.graph.input(node, slot)
    }

    pub(super) fn constant(&self, port: Port) -> Option<&Tensor> {
        self.graph.op(port.node).constant()
    }

    pub(super) fn float_constant(&self, port: Port) -> Option<&Tensor> {
        self.constant(port).filter(|tensor| tensor.dtype() == DType::F32 && !tensor.is_empty())
    }

    /// The value of an f32 constant of one element, and of any rank.
    pub(super) fn scalar(&self, port: Port) -> Option<f32> {
        self.float_constant(port)?.to_scalar().ok()
    }

    /// An f32 constant that varies along its last axis only.
    pub(super) fn row(&self, port: Port) -> Option<&Tensor> {
        self.float_constant(port)
            .filter(|row| row.shape().last().is_none_or(|&len| len == row.len()))
    }

    /// An operand that is a constant of integers.
    pub(super) fn ints(&self, node: NodeId, slot: usize) -> Option<Ints> {
        ints(self.constant(self.input(node, slot)?)?).ok()
    }

    /// The one node that reads a port, if nothing else needs the port or its node.
    pub(super) fn only_reader(&self, port: Port) -> Option<NodeId> {
        let graph = &self.graph;
        let is_awaited = !graph.control_outputs(port.node).is_empty() || graph.is_target(port.node);
        match graph.consumers(port) {
            [reader] if !is_awaited && !graph.is_result(port) => Some(reader.node),
            _ => None,
        }
    }

    /// The operand of a binary op that is not `port`, and whether that one is on the left.
    pub(super) fn other_operand(&self, node: NodeId, port: Port) -> Option<(Port, bool)> {
        match *self.graph.inputs(node) {
            [Some(left), Some(right)] if left == port => Some((right, false)),
            [Some(left), Some(right)] if right == port => Some((left, true)),
            _ => None,
        }
    }

    /// Adds a constant that has the origin of `near`.
    pub(super) fn add_constant(&mut self, near: NodeId, tensor: Tensor) -> Port {
        let origin = Arc::clone(&self.graph.op(near).origin);
        add_node(self.graph, LoweredOp { kind: Kind::Constant(tensor), outputs: 1, origin }, [])
            .into()
    }

    pub(super) fn add_ints(&mut self, near: NodeId, values: impl IntoIterator<Item = i64>) -> Port {
        self.add_constant(near, Tensor::vector(values.into_iter().collect()))
    }

    /// Adds a kernel that has the origin and the control inputs of `near`.
    pub(super) fn add(
        &mut self,
        near: NodeId,
        kernel: Arc<dyn Op>,
        inputs: Vec<Option<Port>>,
    ) -> NodeId {
        let op = LoweredOp {
            kind: Kind::Compute(kernel),
            outputs: 1,
            origin: Arc::clone(&self.graph.op(near).origin),
        };
        let node = add_node(self.graph, op, inputs);
        self.inherit_controls(near, node);
        node
    }

    /// Gives a node another kernel and other inputs, and removes what only it had read.
    pub(super) fn replace(&mut self, node: NodeId, kernel: Arc<dyn Op>, inputs: Vec<Option<Port>>) {
        let earlier = self.graph.predecessors(node).collect();
        self.graph.op_mut(node).kind = Kind::Compute(kernel);
        self.graph.set_inputs(node, inputs);
        prune_from(self.graph, earlier);
    }

    /// Makes `heir` wait for all that `node` waits for, as it must to do that node's work.
    pub(super) fn inherit_controls(&mut self, node: NodeId, heir: NodeId) {
        for control in self.graph.control_inputs(node).to_vec() {
            self.graph.add_control(control, heir);
        }
    }

    /// Computes `last` from `inputs` in one step, which is named after `named_after`. All else that
    /// `last` depends on must be constant. What other nodes still read is computed for them as before.
    pub(super) fn fuse(
        &mut self,
        named_after: NodeId,
        last: NodeId,
        inputs: Vec<Option<Port>>,
        fast: impl FastPath,
    ) {
        let mut original = Graph::new();
        let mut copies: FxHashMap<Port, Port> = FxHashMap::default();
        let origin = Arc::clone(&self.graph.op(named_after).origin);
        for input in &inputs {
            let op = LoweredOp { kind: Kind::Parameter, outputs: 1, origin: Arc::clone(&origin) };
            let parameter = add_node(&mut original, op, []);
            original.add_parameter(parameter);
            copies.extend(input.map(|port| (port, parameter.into())));
        }
        let result = self.copy(last.into(), last, &mut original, &mut copies);
        original.add_result(result);
        self.graph.op_mut(last).origin = origin;
        self.replace(last, Arc::new(Fused::new(fast, original)), inputs);
    }

    /// Recurses no deeper than a rewrite's pattern is long.
    fn copy(
        &mut self,
        port: Port,
        heir: NodeId,
        into: &mut Graph<LoweredOp>,
        copies: &mut FxHashMap<Port, Port>,
    ) -> Port {
        if let Some(&copy) = copies.get(&port) {
            return copy;
        }
        self.inherit_controls(port.node, heir);
        let sources = self.graph.inputs(port.node).to_vec().into_iter();
        let inputs: Vec<_> =
            sources.map(|input| Some(self.copy(input?, heir, into, copies))).collect();
        let copy = add_node(into, self.graph.op(port.node).clone(), inputs).port(port.index);
        copies.insert(port, copy);
        copy
    }

    /// The node's kernel, to be used in another node.
    pub(super) fn shared_op(&self, node: NodeId) -> Option<Arc<dyn Op>> {
        match &self.graph.op(node).kind {
            Kind::Compute(kernel) => Some(Arc::clone(kernel)),
            _ => None,
        }
    }
}

/// Lowered nodes are known by their origins, so a number is name enough.
pub(crate) fn add_node(
    graph: &mut Graph<LoweredOp>,
    op: LoweredOp,
    inputs: impl IntoIterator<Item = Option<Port>>,
) -> NodeId {
    graph.add_with_slots(graph.id_bound().to_string(), op, inputs)
}

/// Removes the nodes that nothing uses.
pub(crate) fn prune(graph: &mut Graph<LoweredOp>) {
    prune_from(graph, graph.nodes().collect());
}

fn prune_from(graph: &mut Graph<LoweredOp>, mut candidates: Vec<NodeId>) {
    while let Some(node) = candidates.pop() {
        if graph.contains(node) && !graph.is_used(node) && !graph.is_parameter(node) {
            candidates.extend(graph.predecessors(node));
            graph.remove(node);
        }
    }
}
