//! Finding and keeping the part of a graph that some nodes reach.

use graphpass::{Graph, NamedOp, NodeId};
use rustc_hash::FxHashSet;

/// The `ends`, and all that they reach by way of `next`.
pub(super) fn reached<I: Iterator<Item = NodeId>>(
    ends: impl IntoIterator<Item = NodeId>,
    next: impl Fn(NodeId) -> I,
) -> FxHashSet<NodeId> {
    let (mut pending, mut seen) = (Vec::from_iter(ends), FxHashSet::default());
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            pending.extend(next(node));
        }
    }
    seen
}

pub(super) fn retain(graph: &mut Graph<NamedOp>, keep: impl Fn(NodeId) -> bool) {
    let others: Vec<NodeId> = graph.nodes().rev().filter(|&node| !keep(node)).collect();
    others.into_iter().for_each(|node| drop(graph.remove(node)));
}
