//! Lets a value's readers run before the op that changes it in place, which then needs no copy.

use graphpass::{Graph, NodeId};

use crate::lowered::LoweredOp;

/// Moves each change to a value that has other readers, and all that waits for it, as late as may be.
pub(super) fn postpone_updates(graph: &Graph<LoweredOp>, order: &mut [NodeId]) {
    let updates_shared = |node: NodeId| {
        let updated = graph.op(node).computation().and_then(|op| graph.input(node, op.updates()?));
        updated.is_some_and(|value| graph.use_count(value) > 1)
    };
    if !order.iter().any(|&node| updates_shared(node)) {
        return;
    }
    // The most such changes on any path to a node. A loop's back edge still has 0.
    let mut depths = vec![0u32; graph.id_bound()];
    for &node in order.iter() {
        let before = graph.predecessors(node).map(|source| depths[source.index()]).max();
        depths[node.index()] = before.unwrap_or(0) + u32::from(updates_shared(node));
    }
    order.sort_by_key(|node| depths[node.index()]);
}
