//! The questions that rewrites ask of the lowered graph, and the edits that they make.

use std::cell::RefCell;
use std::sync::Arc;

use graphpass::{Fact, Graph, NodeId, Port};
use ndtensor::{DType, Tensor};
use runtime::{Ints, Kind, LoweredOp, Op, Origin, Runtime, Site, Stages, ints, prune};
use rustc_hash::FxHashMap;

use crate::fused::{FastPath, Fused};

pub struct Editor<'a> {
    pub graph: &'a mut Graph<LoweredOp>,
    pub runtime: &'a Runtime,
    pub declined: RefCell<Vec<(Arc<Origin>, &'static str)>>,
    /// For a channels-first value, the same with its channels last, and its rank.
    pub twins: FxHashMap<Port, (Port, usize)>,
}

/// A node's operands, as its op may ask about them.
pub struct At<'a>(pub &'a Graph<LoweredOp>, pub NodeId);

impl Site for At<'_> {
    fn fact(&self, slot: usize) -> Option<Fact> {
        self.0.input(self.1, slot).map(|port| self.0.op(port.node).fact(port.index))
    }

    fn constant(&self, slot: usize) -> Option<&Tensor> {
        self.0.op(self.0.input(self.1, slot)?.node).constant()
    }
}

impl<'a> Editor<'a> {
    pub fn new(graph: &'a mut Graph<LoweredOp>, runtime: &'a Runtime) -> Self {
        Self { graph, runtime, declined: RefCell::default(), twins: FxHashMap::default() }
    }

    /// Goes on if the condition holds, and otherwise notes why the rewrite stops at this node.
    pub fn require(&self, holds: bool, node: NodeId, otherwise: &'static str) -> Option<()> {
        if !holds {
            self.declined.borrow_mut().push((Arc::clone(&self.graph.op(node).origin), otherwise));
        }
        holds.then_some(())
    }

    /// What the node computes with, unless it only steers values.
    pub fn computation(&self, node: NodeId) -> Option<&Arc<dyn Op>> {
        self.graph.op(node).computation()
    }

    pub fn stages(&self, node: NodeId) -> Option<Stages> {
        self.computation(node)?.stages(&At(self.graph, node))
    }

    pub fn is_view(&self, node: NodeId) -> bool {
        self.computation(node).is_some_and(|op| op.as_view().is_some())
    }

    /// The op that gives this port as its first output, if it is a `K`.
    pub fn op<K: Op>(&self, port: impl Into<Port>) -> Option<&K> {
        let port = port.into();
        self.graph.op(port.node).op().filter(|_| port.index == 0)
    }

    pub fn is<K: Op + PartialEq>(&self, port: impl Into<Port>, op: K) -> bool {
        self.op(port) == Some(&op)
    }

    pub fn input(&self, node: NodeId, slot: usize) -> Option<Port> {
        self.graph.input(node, slot)
    }

    pub fn constant(&self, port: Port) -> Option<&Tensor> {
        self.graph.op(port.node).constant()
    }

    pub fn float_constant(&self, port: Port) -> Option<&Tensor> {
        self.constant(port).filter(|tensor| tensor.dtype() == DType::F32 && !tensor.is_empty())
    }

    /// The value of an f32 constant of one element, and of any rank.
    pub fn scalar(&self, port: Port) -> Option<f32> {
        self.float_constant(port)?.to_scalar().ok()
    }

    /// An f32 constant that varies along its last axis only.
    pub fn row(&self, port: Port) -> Option<&Tensor> {
        self.float_constant(port)
            .filter(|row| row.shape().last().is_none_or(|&len| len == row.len()))
    }

    /// An operand that is a constant of integers.
    pub fn ints(&self, node: NodeId, slot: usize) -> Option<Ints> {
        ints(self.constant(self.input(node, slot)?)?).ok()
    }

    /// The one node that reads a port, if nothing else needs the port or its node.
    pub fn only_reader(&self, port: Port) -> Option<NodeId> {
        let graph = &self.graph;
        let is_awaited = !graph.control_outputs(port.node).is_empty() || graph.is_target(port.node);
        match graph.consumers(port) {
            [reader] if !is_awaited && !graph.is_result(port) => Some(reader.node),
            _ => None,
        }
    }

    /// The operand of a binary op that is not `port`, and whether that one is on the left.
    pub fn other_operand(&self, node: NodeId, port: Port) -> Option<(Port, bool)> {
        match *self.graph.inputs(node) {
            [Some(left), Some(right)] if left == port => Some((right, false)),
            [Some(left), Some(right)] if right == port => Some((left, true)),
            _ => None,
        }
    }

    /// Adds a constant that has the origin of `near`.
    pub fn add_constant(&mut self, near: NodeId, tensor: Tensor) -> Port {
        let op = LoweredOp::new(Kind::Constant(tensor), 1, &self.graph.op(near).origin);
        op.add_to(self.graph, Vec::new()).into()
    }

    pub fn add_ints(&mut self, near: NodeId, values: impl IntoIterator<Item = i64>) -> Port {
        self.add_constant(near, Tensor::vector(values.into_iter().collect()))
    }

    /// Adds an op that has the origin and the control inputs of `near`.
    pub fn add(&mut self, near: NodeId, op: Arc<dyn Op>, inputs: Vec<Option<Port>>) -> NodeId {
        let op = LoweredOp::new(Kind::Compute(op), 1, &self.graph.op(near).origin);
        let node = op.add_to(self.graph, inputs);
        self.inherit_controls(near, node);
        node
    }

    /// Gives a node another op and other inputs, and removes what only it had read.
    pub fn replace(&mut self, node: NodeId, op: Arc<dyn Op>, inputs: Vec<Option<Port>>) {
        let earlier = self.graph.predecessors(node).collect();
        self.graph.op_mut(node).kind = Kind::Compute(op);
        self.graph.set_inputs(node, inputs);
        prune(self.graph, earlier);
    }

    /// Makes `heir` wait for all that `node` waits for, as it must to do that node's work.
    pub fn inherit_controls(&mut self, node: NodeId, heir: NodeId) {
        for control in self.graph.control_inputs(node).to_vec() {
            self.graph.add_control(control, heir);
        }
    }

    /// Computes `last` from `inputs` in one step, which is named after `named_after`. All else that
    /// `last` depends on must be constant. What other nodes still read is computed for them as before.
    pub fn fuse(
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
            let parameter =
                LoweredOp::new(Kind::Parameter, 1, &origin).add_to(&mut original, Vec::new());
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
        let copy = self.graph.op(port.node).clone().add_to(into, inputs).port(port.index);
        copies.insert(port, copy);
        copy
    }
}
