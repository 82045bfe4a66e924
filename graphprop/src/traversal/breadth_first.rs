//! Breadth-first search, level by level.

use super::{Direction, Frontiers};
use crate::adjacency::Adjacency;
use crate::{Domain, EdgeId, Graph, NodeId, Result, memory};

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
        let (ids, offsets) = search(self.exits(direction)?, sources, &mut [])?;
        Ok(Frontiers { domain: Domain::Node, ids, offsets, labels: None })
    }

    /// For each level after the sources, the edge that first reached each of its nodes.
    ///
    /// # Errors
    /// If a source does not exist.
    pub fn bfs_edges(&self, sources: &[NodeId], direction: Direction) -> Result<Frontiers> {
        self.check_ids(Domain::Node, sources)?;
        let mut ids = memory::zeroed(self.node_count() + sources.len() + 1)?;
        let (nodes, mut offsets) = search(self.exits(direction)?, sources, &mut ids)?;
        ids.truncate(nodes.len());
        ids.drain(..sources.len());
        offsets.iter_mut().for_each(|offset| *offset = offset.saturating_sub(sources.len()));
        offsets.dedup();
        Ok(Frontiers { domain: Domain::Edge, ids, offsets, labels: None })
    }
}

/// Returns the nodes in the order found, and the offsets of the levels among them. If `finders` is
/// not empty, it gets the edge that found each node, at the node's position.
///
/// Two things keep memory busy. The exits of a batch of nodes are gathered before any is looked at,
/// so that their cache misses overlap. And there is no branch on whether a neighbour is new, which
/// cannot be predicted: each is written at the queue's tail, which only a new one advances.
fn search(
    exits: &Adjacency,
    sources: &[NodeId],
    finders: &mut [EdgeId],
) -> Result<(Vec<NodeId>, Vec<usize>)> {
    const BATCH: usize = 64;
    let node_count = exits.offsets.len() - 1;
    let mut seen = memory::zeroed::<bool>(node_count)?;
    let mut queue = memory::zeroed(node_count + sources.len() + 1)?;
    queue[..sources.len()].copy_from_slice(sources);
    for &source in sources {
        seen[source as usize] = true;
    }

    let (mut offsets, mut neighbours, mut edges) = (vec![0], Vec::new(), Vec::new());
    let (mut head, mut tail) = (0, sources.len());
    while head < tail {
        if head == offsets[offsets.len() - 1] {
            memory::push(&mut offsets, tail)?;
        }
        let batch = head..offsets[offsets.len() - 1].min(head + BATCH);
        head = batch.end;
        neighbours.clear();
        edges.clear();
        for &node in &queue[batch] {
            memory::extend(&mut neighbours, exits.neighbours_of(node).iter().copied())?;
            if !finders.is_empty() {
                memory::extend(&mut edges, exits.edges_of(node).iter().copied())?;
            }
        }
        for (at, &neighbour) in neighbours.iter().enumerate() {
            queue[tail] = neighbour;
            if let Some(&edge) = edges.get(at) {
                finders[tail] = edge;
            }
            tail += usize::from(!std::mem::replace(&mut seen[neighbour as usize], true));
        }
    }
    queue.truncate(tail);
    Ok((queue, offsets))
}
