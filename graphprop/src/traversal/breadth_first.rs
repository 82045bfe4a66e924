//! Breadth-first search, level by level.

use super::{Direction, Frontiers};
use crate::adjacency::Adjacency;
use crate::{Domain, Graph, NodeId, Result, memory};

impl Graph {
    /// The nodes by their distance from `sources`: first the sources as given, then each level.
    /// Nodes that no source reaches never appear.
    ///
    /// # Errors
    /// If a source does not exist.
    ///
    /// # Example
    /// ```
    /// use graphprop::{Direction, Frontiers, Graph};
    ///
    /// let graph = Graph::from_edges(4, [(0, 2), (0, 1), (1, 3)])?;
    /// let levels = graph.bfs_nodes(&[0], Direction::Forward)?;
    /// assert_eq!(levels, Frontiers::of_nodes([&[0][..], &[2, 1], &[3]]));
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn bfs_nodes(&self, sources: &[NodeId], direction: Direction) -> Result<Frontiers> {
        self.check_ids(Domain::Node, sources)?;
        let (ids, offsets) = search(self.exits(direction)?, sources, |_, _| {})?;
        Ok(Frontiers { domain: Domain::Node, ids, offsets, labels: None })
    }

    /// For each level after the sources, the edge that first reached each of its nodes.
    ///
    /// # Errors
    /// If a source does not exist.
    pub fn bfs_edges(&self, sources: &[NodeId], direction: Direction) -> Result<Frontiers> {
        self.check_ids(Domain::Node, sources)?;
        let exits = self.exits(direction)?;
        let mut ids = memory::zeroed(self.node_count() + 1)?;
        let (nodes, levels) = search(exits, sources, |position, entry| {
            ids[position - sources.len()] = exits.edges[entry];
        })?;
        ids.truncate(nodes.len() - sources.len());
        let mut offsets = levels;
        offsets.iter_mut().for_each(|offset| *offset = offset.saturating_sub(sources.len()));
        offsets.dedup();
        Ok(Frontiers { domain: Domain::Edge, ids, offsets, labels: None })
    }
}

/// Returns the nodes in the order found, and the offsets of the levels among them.
///
/// Whether a neighbour is new cannot be predicted, so there is no branch on it: each is written
/// at the queue's tail, which only a new one advances. `offer` sees each such write as (position,
/// entry of `exits`); the last for a position is the one that counts.
fn search(
    exits: &Adjacency,
    sources: &[NodeId],
    mut offer: impl FnMut(usize, usize),
) -> Result<(Vec<NodeId>, Vec<usize>)> {
    let node_count = exits.offsets.len() - 1;
    let mut seen = memory::zeroed::<bool>(node_count)?;
    let mut queue = memory::zeroed(node_count + sources.len() + 1)?;
    queue[..sources.len()].copy_from_slice(sources);
    for &source in sources {
        seen[source as usize] = true;
    }

    let mut offsets = vec![0];
    let (mut head, mut tail) = (0, sources.len());
    while head < tail {
        let level_end = tail;
        memory::push(&mut offsets, level_end)?;
        while head < level_end {
            let span = exits.span(queue[head]);
            for (entry, &neighbour) in span.clone().zip(&exits.neighbours[span]) {
                queue[tail] = neighbour;
                offer(tail, entry);
                tail += usize::from(!std::mem::replace(&mut seen[neighbour as usize], true));
            }
            head += 1;
        }
    }
    queue.truncate(tail);
    Ok((queue, offsets))
}
