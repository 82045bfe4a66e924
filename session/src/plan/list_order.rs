//! Lets a list's readers run before the op that changes it, which then needs no copy.

use graphpass::{Graph, NodeId};

use crate::op::LoweredOp;
use crate::ops::list::bulk::ScatterItems;
use crate::ops::list::items::{InsertItem, RemoveItem, ResizeList, SetItem};

/// Moves each change to a list that has other readers, and all that waits for it, as late as may be.
pub(super) fn postpone_edits(graph: &Graph<LoweredOp>, order: &mut [NodeId]) {
    let edits_shared_list = |node: NodeId| {
        let is_shared = graph.input(node, 0).is_some_and(|list| graph.use_count(list) > 1);
        is_shared && edits_list(graph.op(node))
    };
    if !order.iter().any(|&node| edits_shared_list(node)) {
        return;
    }
    // The most such changes on any path to a node. A loop's back edge still has 0.
    let mut depths = vec![0u32; graph.id_bound()];
    for &node in order.iter() {
        let before = graph.predecessors(node).map(|source| depths[source.index()]).max();
        depths[node.index()] = before.unwrap_or(0) + u32::from(edits_shared_list(node));
    }
    order.sort_by_key(|node| depths[node.index()]);
}

fn edits_list(op: &LoweredOp) -> bool {
    op.op::<SetItem>().is_some()
        || op.op::<InsertItem>().is_some()
        || op.op::<RemoveItem>().is_some()
        || op.op::<ResizeList>().is_some()
        || op.op::<ScatterItems>().is_some()
}
