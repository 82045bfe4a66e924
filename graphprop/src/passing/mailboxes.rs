//! Groups a frontier's edges by destination, at a cost that depends on the frontier alone.

use crate::adjacency::Adjacency;
use crate::{EdgeId, Graph, NodeId, Result, memory};

/// The nodes that a step reduces at, and the edges along which each gets its messages. It is
/// filled anew for each frontier, and keeps its memory.
#[derive(Default)]
pub(crate) struct Mailboxes {
    /// Strictly ascending.
    pub targets: Vec<NodeId>,
    /// One row for each target.
    pub mail: Adjacency,
    sorted_edges: Vec<(NodeId, EdgeId)>,
}

impl Mailboxes {
    pub fn fill_from_nodes(
        &mut self,
        incoming: &Adjacency,
        nodes: &[NodeId],
        keep_empty: bool,
    ) -> Result<()> {
        self.targets.clear();
        self.mail.clear();
        let is_target = |&node: &NodeId| keep_empty || !incoming.span(node).is_empty();
        memory::extend(&mut self.targets, nodes.iter().copied().filter(is_target))?;
        self.targets.sort_unstable();
        for repeats in self.targets.chunk_by(NodeId::eq) {
            let span = incoming.span(repeats[0]);
            let count = span.len().saturating_mul(repeats.len());
            memory::reserve(&mut self.mail.neighbours, count)?;
            memory::reserve(&mut self.mail.edges, count)?;
            for entry in span {
                for _ in repeats {
                    self.mail.neighbours.push(incoming.neighbours[entry]);
                    self.mail.edges.push(incoming.edges[entry]);
                }
            }
            self.mail.end_row()?;
        }
        self.targets.dedup();
        Ok(())
    }

    pub fn fill_from_edges(&mut self, graph: &Graph, edges: &[EdgeId]) -> Result<()> {
        self.targets.clear();
        self.mail.clear();
        self.sorted_edges.clear();
        memory::extend(
            &mut self.sorted_edges,
            edges.iter().map(|&edge| (graph.ends(edge).1, edge)),
        )?;
        self.sorted_edges.sort_unstable();
        for group in self.sorted_edges.chunk_by(|one, next| one.0 == next.0) {
            memory::push(&mut self.targets, group[0].0)?;
            let edges = group.iter().map(|&(_, edge)| edge);
            memory::extend(
                &mut self.mail.neighbours,
                edges.clone().map(|edge| graph.ends(edge).0),
            )?;
            memory::extend(&mut self.mail.edges, edges)?;
            self.mail.end_row()?;
        }
        Ok(())
    }
}
