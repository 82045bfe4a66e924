//! The edits that passes are made of, each of which keeps deadness, frames and effects intact.
//!
//! A rewrite that drops an input cannot tell cheaply what else that edge carried. So it turns the
//! edge into a control edge, and the pass on control edges later drops those that carry nothing.

mod replace;
mod waits;

use ndtensor::Tensor;
use smallvec::SmallVec;

pub(crate) use self::waits::{MAX_COPIED_CONTROLS, Waits};
use crate::{Context, Effects, Graph, NodeId, Operand, Operator, Port, Role};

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

    /// Whether the node only computes its outputs from its inputs: it is pure, and is no parameter
    /// and no part of a branch's or a loop's steering.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp, Role};
    /// let mut graph = Graph::new();
    /// let random = graph.add("random", NamedOp::new("Random"), &[]);
    /// let negated = graph.add("negated", NamedOp::new("Neg").with_role(Role::Neg), &[random.into()]);
    /// assert!(graph.is_computation(negated) && !graph.is_computation(random));
    /// ```
    pub fn is_computation(&self, node: NodeId) -> bool {
        let op = self.op(node);
        op.effects() == Effects::Pure && !op.yields_reference() && !self.is_structural(node)
    }

    /// Whether the node takes values in or steers them, so that no other op can do its work.
    fn is_structural(&self, node: NodeId) -> bool {
        use Role::*;
        let role = self.op(node).role();
        matches!(role, Parameter | ParameterWithDefault | Switch | Merge | ControlTrigger)
            || matches!(role, Enter { .. } | Exit | NextIteration | LoopCond)
            || self.is_parameter(node)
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

/// Whether the consumers of `node`, which only passes `value` on, may read `value` themselves.
fn may_read_directly<O: Operator>(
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

/// Lets the consumers of a node that only passes `value` on read that, and wait for `controls` in
/// its place. It tells whether they could. The node goes, unless control edges hang on it.
pub(crate) fn bypass<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    output: Port,
    value: Port,
    controls: &[NodeId],
) -> bool {
    let node = output.node;
    let must_stay = graph.is_target(node)
        || !(graph.control_outputs(node).is_empty() || may_anchor_controls(graph, value));
    // A Merge ignores dead control inputs, and a result cannot have any.
    let can_hand_on = || {
        !must_stay
            && controls.len() <= MAX_COPIED_CONTROLS
            && !graph.gives_result(node)
            && !graph.feeds_merge(node)
    };
    if !may_read_directly(graph, context, node, value) || !(controls.is_empty() || can_hand_on()) {
        return false;
    }
    if !controls.is_empty() {
        for waiter in graph.successors(node).collect::<Vec<_>>() {
            graph.add_controls(controls, waiter);
        }
    }
    graph.move_uses(output, value);
    if !must_stay {
        graph.move_control_outputs(node, value.node);
        graph.discard(node);
    }
    true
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
