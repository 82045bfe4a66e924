//! Rewrites of the lowered graph that make it faster.

use graphpass::{Graph, NodeId, Port};

use crate::Result;
use crate::environment::Environment;
use crate::op::Op;

pub(crate) fn fuse(graph: &mut Graph<Op>, _environment: &Environment) -> Result<()> {
    prune(graph);
    Ok(())
}

/// Lowered nodes are known by their origins, so a number is name enough.
pub(crate) fn add_node(
    graph: &mut Graph<Op>,
    op: Op,
    inputs: impl IntoIterator<Item = Option<Port>>,
) -> NodeId {
    graph.add_with_slots(graph.id_bound().to_string(), op, inputs)
}

/// Removes the nodes that nothing uses.
pub(crate) fn prune(graph: &mut Graph<Op>) {
    let mut candidates: Vec<NodeId> = graph.nodes().collect();
    while let Some(node) = candidates.pop() {
        if graph.contains(node) && !graph.is_used(node) && !graph.is_parameter(node) {
            candidates.extend(graph.predecessors(node));
            graph.remove(node);
        }
    }
}
