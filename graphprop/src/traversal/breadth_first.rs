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
        let (ids, offsets) = search(self.exits(direction)?, sources)?;
        Ok(Frontiers { domain: Domain::Node, ids, offsets, labels: None })
    }

    /// For each level after the sources, the edge that first reached each of its nodes.
    ///
    /// # Errors
    /// If a source does not exist.
    pub fn bfs_edges(&self, sources: &[NodeId], direction: Direction) -> Result<Frontiers> {
        self.check_ids(Domain::Node, sources)?;
        let exits = self.exits(direction)?;
        let (nodes, mut offsets) = search(exits, sources)?;
        // In the order of the search, the next edge to the next new node is the one that found it.
        let found = &nodes[sources.len()..];
        let mut ids = memory::with_capacity(found.len())?;
        for entry in nodes.iter().flat_map(|&node| exits.span(node)) {
            if found.get(ids.len()) == Some(&exits.neighbours[entry]) {
                ids.push(exits.edges[entry]);
            }
        }
        offsets.iter_mut().for_each(|offset| *offset = offset.saturating_sub(sources.len()));
        offsets.dedup();
        Ok(Frontiers { domain: Domain::Edge, ids, offsets, labels: None })
    }
}

/// Returns the nodes in the order found, and the offsets of the levels among them.
fn search(exits: &Adjacency, sources: &[NodeId]) -> Result<(Vec<NodeId>, Vec<usize>)> {
    /// The neighbours of this many nodes are gathered first, so that their cache misses overlap.
    const BATCH: usize = 64;
    let node_count = exits.offsets.len() - 1;
    let mut seen = memory::zeroed::<bool>(node_count)?;
    let mut queue = memory::zeroed(node_count + sources.len() + 1)?;
    queue[..sources.len()].copy_from_slice(sources);
    for &source in sources {
        seen[source as usize] = true;
    }

    let (mut offsets, mut candidates) = (vec![0], Vec::new());
    let (mut level, mut tail) = (0..sources.len(), sources.len());
    while !level.is_empty() {
        memory::push(&mut offsets, level.end)?;
        for start in level.clone().step_by(BATCH) {
            candidates.clear();
            for &node in &queue[start..level.end.min(start + BATCH)] {
                let neighbours = exits.neighbours_of(node);
                memory::reserve(&mut candidates, neighbours.len())?;
                candidates.extend_from_slice(neighbours);
            }
            tail += admit(&candidates, &mut seen, &mut queue[tail..]);
        }
        level = level.end..tail;
    }
    queue.truncate(tail);
    Ok((queue, offsets))
}

/// Writes the candidates that are new to the start of `room`, and counts them.
///
/// Whether one is new cannot be predicted, so there is no branch on it: each is written, and only
/// a new one advances the count. `room` needs one spare place for that.
fn admit(candidates: &[NodeId], seen: &mut [bool], room: &mut [NodeId]) -> usize {
    let mut count = 0;
    for &node in candidates {
        room[count] = node;
        count += usize::from(!std::mem::replace(&mut seen[node as usize], true));
    }
    count
}
