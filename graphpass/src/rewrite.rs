//! The edits that passes are made of, each of which keeps deadness, frames and effects intact.
//!
//! A rewrite that drops an input cannot tell cheaply what else that edge carried. So it turns the
//! edge into a control edge, and the pass on control edges later drops those that carry nothing.

use ndtensor::Tensor;
use smallvec::SmallVec;

use crate::{Context, Effects, Graph, NodeId, Operand, Operator, Port, Role};

/// The most control edges that are copied from one node to another. Beyond it the first node stays
/// as their gathering point, so that edges do not multiply along a chain.
pub(crate) const MAX_COPIED_CONTROLS: usize = 8;

/// How many consumers of a port are searched for an `Identity` that can serve as its anchor.
const ANCHOR_SEARCH: usize = 8;

impl<O: Operator> Graph<O> {
    /// The tensor that a port gives, if its node is a constant.
    pub fn constant(&self, port: Port) -> Option<Tensor> {
        match self.op(port.node).role() {
            Role::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn constant_input(&self, node: NodeId, slot: usize) -> Option<Tensor> {
        self.constant(self.input(node, slot)?)
    }

    /// Whether the node lacks this operand.
    pub(crate) fn is_absent(&self, node: NodeId, operand: &Operand) -> bool {
        match operand.slot(self.inputs(node).len()) {
            Some(slot) => self.input(node, slot).is_none(),
            None => *operand == Operand::Absent,
        }
    }

    pub(crate) fn is_switch(&self, node: NodeId) -> bool {
        matches!(self.op(node).role(), Role::Switch)
    }

    pub(crate) fn is_merge(&self, node: NodeId) -> bool {
        matches!(self.op(node).role(), Role::Merge)
    }

    /// Whether a `Merge` consumes any output of the node.
    pub(crate) fn feeds_merge(&self, node: NodeId) -> bool {
        self.data_outputs(node).any(|(_, inlet)| self.is_merge(inlet.node))
    }

    /// Whether the node only computes its outputs from its inputs, and does so when all are live.
    pub(crate) fn is_computation(&self, node: NodeId, role: &Role) -> bool {
        let is_structural = matches!(
            role,
            Role::Parameter
                | Role::ParameterWithDefault
                | Role::Switch
                | Role::Merge
                | Role::Enter { .. }
                | Role::Exit
                | Role::NextIteration
                | Role::LoopCond
                | Role::ControlTrigger
        );
        let op = self.op(node);
        !is_structural
            && op.effects() == Effects::Pure
            && !op.yields_reference()
            && !self.is_parameter(node)
    }

    /// Moves the control edges that leave `from` to `to`.
    pub(crate) fn move_control_outputs(&mut self, from: NodeId, to: NodeId) {
        for waiter in self.take_control_outputs(from) {
            self.add_control(to, waiter);
        }
    }

    pub(crate) fn add_controls(&mut self, sources: &[NodeId], to: NodeId) {
        sources.iter().for_each(|&source| self.add_control(source, to));
    }

    /// Runs an edit that drops inputs of `node`, or the node, and then removes the pure nodes that
    /// only it used. This frees weights early, and keeps use counts true for the next rewrite.
    pub(crate) fn with_cleanup(&mut self, node: NodeId, edit: impl FnOnce(&mut Self)) {
        let mut pending: SmallVec<[NodeId; 8]> = self.predecessors(node).collect();
        edit(self);
        while let Some(node) = pending.pop() {
            if self.contains(node)
                && !self.is_used(node)
                && !self.is_parameter(node)
                && self.op(node).effects() == Effects::Pure
                && !matches!(self.op(node).role(), Role::Parameter)
            {
                pending.extend(self.predecessors(node));
                self.remove(node);
            }
        }
    }

    /// Removes a node, and the pure nodes that only it used.
    pub(crate) fn discard(&mut self, node: NodeId) {
        self.with_cleanup(node, |graph| drop(graph.remove(node)));
    }
}

/// Edges that a rewrite drops, and that a node must still wait for.
#[derive(Default)]
pub(crate) struct Waits {
    nodes: SmallVec<[NodeId; 4]>,
    /// A control edge from a `Switch` is live on both branches, so these need an `Identity`.
    switch_ports: SmallVec<[Port; 1]>,
}

impl Waits {
    pub(crate) fn for_port<O: Operator>(graph: &Graph<O>, port: Port) -> Self {
        let mut waits = Waits::default();
        waits.add_port(graph, port);
        waits
    }

    /// The data inputs of `node`, but for the one at slot `kept`.
    pub(crate) fn for_inputs<O: Operator>(
        graph: &Graph<O>,
        node: NodeId,
        kept: Option<usize>,
    ) -> Self {
        let mut waits = Waits::default();
        waits.add_inputs(graph, node, kept);
        waits
    }

    pub(crate) fn add_port<O: Operator>(&mut self, graph: &Graph<O>, port: Port) {
        let controls = graph.control_inputs(port.node);
        match graph.op(port.node).role() {
            Role::Constant(_) | Role::Parameter if controls.len() <= MAX_COPIED_CONTROLS => {
                self.nodes.extend_from_slice(controls);
            }
            Role::Switch => self.switch_ports.push(port),
            _ => self.nodes.push(port.node),
        }
    }

    fn add_inputs<O: Operator>(&mut self, graph: &Graph<O>, node: NodeId, kept: Option<usize>) {
        for (slot, input) in graph.inputs(node).iter().enumerate() {
            if let Some(port) = input.filter(|_| Some(slot) != kept) {
                self.add_port(graph, port);
            }
        }
    }

    /// Adds what a node waits for, when a consumer skips it and takes its input at slot `kept`.
    pub(crate) fn add_skipped<O: Operator>(&mut self, graph: &Graph<O>, node: NodeId, kept: usize) {
        match graph.control_inputs(node) {
            controls if controls.len() > MAX_COPIED_CONTROLS => self.nodes.push(node),
            controls => {
                self.nodes.extend_from_slice(controls);
                self.add_inputs(graph, node, Some(kept));
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.switch_ports.is_empty()
    }

    /// The sources of the control edges to add. This may add nodes, but not when it declines, so
    /// it should be the last step of a rewrite that can decline.
    pub(crate) fn resolve<O: Operator>(
        mut self,
        graph: &mut Graph<O>,
        context: &mut Context<'_, O>,
    ) -> Option<SmallVec<[NodeId; 4]>> {
        self.switch_ports.sort_unstable();
        self.switch_ports.dedup();
        let mut missing = Vec::new();
        for port in self.switch_ports {
            match find_anchor(graph, port) {
                Some(anchor) => self.nodes.push(anchor),
                // An Identity would read the variable, which may have no value yet.
                None if graph.op(port.node).yields_reference() => return None,
                None => {
                    missing.push((port, context.dialect().identity(context.dtype(graph, port))?))
                }
            }
        }
        for (port, identity) in missing {
            let name = format!("{}/anchor_{}", graph.name(port.node), port.index);
            self.nodes.push(graph.add(name, identity, &[port]));
        }
        Some(self.nodes)
    }
}

/// A node whose control edges are live exactly when `port` is.
fn find_anchor<O: Operator>(graph: &Graph<O>, port: Port) -> Option<NodeId> {
    graph.consumers(port).iter().take(ANCHOR_SEARCH).map(|inlet| inlet.node).find(|&node| {
        matches!(graph.op(node).role(), Role::Identity) && graph.predecessors(node).count() == 1
    })
}

/// Whether the consumers of `node`, which only passes `value` on, may read `value` themselves.
pub(crate) fn may_read_directly<O: Operator>(
    graph: &Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
    value: Port,
) -> bool {
    let role = graph.op(value.node).role();
    // A Merge treats an input from another frame or iteration differently.
    let crosses = matches!(role, Role::Enter { .. } | Role::NextIteration);
    !(crosses && graph.feeds_merge(node))
        && (graph.op(node).yields_reference() || context.is_stable(graph, value))
}

/// Whether control edges may leave the producer of `value`, in place of a node that passes it on.
pub(crate) fn may_anchor_controls<O: Operator>(graph: &Graph<O>, value: Port) -> bool {
    !matches!(graph.op(value.node).role(), Role::Switch | Role::NextIteration)
}

/// Replaces `output` by `value`, which it equals, and tells whether it could. The node goes, or
/// becomes an `Identity` if it must wait for something. Its other outputs lose their consumers.
pub(crate) fn forward<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    output: Port,
    value: Port,
    waits: Waits,
) -> bool {
    let node = output.node;
    let can_vanish = waits.is_empty()
        && graph.control_inputs(node).is_empty()
        && !graph.is_target(node)
        && (graph.control_outputs(node).is_empty() || may_anchor_controls(graph, value))
        && may_read_directly(graph, context, node, value);
    if can_vanish {
        graph.move_uses(output, value);
        graph.move_control_outputs(node, value.node);
        graph.discard(node);
        return true;
    }
    if graph.op(node).yields_reference() {
        return false;
    }
    let dtype = context.dtype(graph, output).or_else(|| context.dtype(graph, value));
    let Some(identity) = context.dialect().identity(dtype) else { return false };
    let Some(controls) = waits.resolve(graph, context) else { return false };
    let others: Vec<_> = graph.data_outputs(node).filter(|(port, _)| *port != output).collect();
    for (_, inlet) in others {
        graph.set_input(inlet.node, inlet.slot, None);
    }
    if output.index != 0 {
        graph.move_uses(output, node.into());
        graph.forget_tensor_name(node.into());
    }
    become_op(graph, node, identity, [value], &controls);
    true
}

/// For a node that takes no data.
pub(crate) const NO_INPUTS: [Port; 0] = [];

/// Gives a node another op and other inputs, and further control inputs.
pub(crate) fn become_op<O: Operator>(
    graph: &mut Graph<O>,
    node: NodeId,
    op: O,
    inputs: impl IntoIterator<Item = impl Into<Option<Port>>>,
    controls: &[NodeId],
) {
    graph.with_cleanup(node, |graph| {
        graph.replace_op(node, op);
        graph.set_inputs(node, inputs.into_iter().map(Into::into));
        graph.add_controls(controls, node);
    });
}

/// Replaces a computation by the constants that it gives, and tells whether it could.
pub(crate) fn become_constants<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
    values: Vec<(Port, Tensor)>,
) -> bool {
    let dialect = context.dialect();
    let ops = values.into_iter().map(|(port, value)| Some((port, dialect.constant(value)?)));
    let Some(ops) = ops.collect::<Option<Vec<_>>>() else { return false };
    let mut ops = ops.into_iter();
    let Some((first_port, first)) = ops.next() else { return false };
    let Some(mut controls) = Waits::for_inputs(graph, node, None).resolve(graph, context) else {
        return false;
    };
    controls.extend_from_slice(graph.control_inputs(node));
    for (port, op) in ops {
        let constant = graph.add(format!("{}/{}", graph.name(node), port.index), op, &[]);
        graph.add_controls(&controls, constant);
        graph.move_uses(port, constant.into());
    }
    // The node itself becomes the first constant, and so keeps its name and control edges.
    if first_port.index != 0 {
        graph.move_uses(first_port, node.into());
        graph.forget_tensor_name(node.into());
    }
    become_op(graph, node, first, NO_INPUTS, &controls);
    true
}

/// Adds a constant that is live when `like` is, in the same frame.
pub(crate) fn add_constant_like<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    name: String,
    op: O,
    like: Port,
) -> Option<Port> {
    let controls = Waits::for_port(graph, like).resolve(graph, context)?;
    let constant = graph.add(name, op, &[]);
    graph.add_controls(&controls, constant);
    Some(constant.into())
}
