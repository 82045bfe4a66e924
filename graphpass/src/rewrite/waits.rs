//! What a node must still wait for when a rewrite drops some of its inputs.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{Context, Graph, NodeId, Operator, Port, Role};

/// The most control edges that are copied from one node to another. Beyond it the first node stays
/// as their gathering point, so that edges do not multiply along a chain.
pub(crate) const MAX_COPIED_CONTROLS: usize = 8;

/// How many consumers of a port are searched for an `Identity` that can serve as its anchor.
const ANCHOR_SEARCH: usize = 8;

/// How many computations one rewrite looks through, so that it costs no more in a larger graph.
const MAX_SKIPPED: usize = 16;

/// Edges that a rewrite drops, and that a node must still wait for.
#[derive(Clone, Default)]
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

    /// For a node that is to read `kept` in place of its inputs. The computations in between drop
    /// out, and leave behind only what they waited for. `None` if that would delay the read of a
    /// variable.
    pub(crate) fn for_replacement<O: Operator>(
        graph: &Graph<O>,
        context: &mut Context<'_, O>,
        node: NodeId,
        kept: &[Port],
    ) -> Option<Self> {
        let data = |node| graph.inputs(node).iter().flatten().copied();
        if kept
            .iter()
            .any(|&port| !context.is_stable(graph, port) && data(node).all(|old| old != port))
        {
            return None;
        }
        // What the kept ports are computed from needs no edge of its own.
        let mut covered = kept.to_vec();
        for index in 0..MAX_SKIPPED {
            if let Some(port) = covered.get(index).filter(|port| graph.is_computation(port.node)) {
                covered.extend(data(port.node).take(MAX_SKIPPED));
            }
        }
        let mut covered: FxHashSet<Port> = covered.into_iter().collect();

        let (mut waits, mut pending, mut skipped) =
            (Waits::default(), Vec::from_iter(data(node)), 0);
        while let Some(port) = pending.pop() {
            if !covered.insert(port) {
                continue;
            }
            let controls = graph.control_inputs(port.node);
            let anchors = |input: Port| graph.is_switch(input.node) && !covered.contains(&input);
            if skipped < MAX_SKIPPED
                && controls.len() <= MAX_COPIED_CONTROLS
                && (1..=MAX_SKIPPED).contains(&graph.inputs(port.node).len())
                && graph.is_computation(port.node)
                && context.has_stable_inputs(graph, port.node)
                && !data(port.node).any(anchors)
            {
                skipped += 1;
                waits.nodes.extend_from_slice(controls);
                pending.extend(data(port.node));
            } else {
                waits.add_port(graph, port);
            }
        }
        Some(waits)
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

    /// As [`Self::resolve`], if that needs no new node.
    pub(crate) fn resolve_in_place<O: Operator>(
        self,
        graph: &Graph<O>,
    ) -> Option<SmallVec<[NodeId; 4]>> {
        let anchors = self.switch_ports.iter().map(|&port| find_anchor(graph, port));
        self.nodes.into_iter().map(Some).chain(anchors).collect()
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
