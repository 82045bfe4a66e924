//! Topological order by levels, and the cycle that prevents one.

use super::{Direction, Frontiers};
use crate::relation::occurrences;
use crate::{Domain, Error, Graph, NodeId, Result, memory};

impl Graph {
    /// The nodes in topological order: first those without in-edges, ascending, then each node in
    /// the frontier after that of its last predecessor.
    ///
    /// # Errors
    /// [`Error::Cycle`], which holds one of the graph's cycles. A self loop is a cycle.
    ///
    /// # Example
    /// ```
    /// use graphprop::{Direction, Frontiers, Graph};
    ///
    /// let mut graph = Graph::from_edges(3, [(1, 0), (2, 0)])?;
    /// let order = graph.topological_nodes(Direction::Forward)?;
    /// assert_eq!(order, Frontiers::of_nodes([&[1, 2][..], &[0]]));
    ///
    /// graph.add_edge(0, 2)?;
    /// let error = graph.topological_nodes(Direction::Forward).unwrap_err();
    /// assert_eq!(error.to_string(), "the graph has a cycle: 0 -> 2 -> 0");
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn topological_nodes(&self, direction: Direction) -> Result<Frontiers> {
        let exits = self.exits(direction)?;
        let mut waiting = occurrences(self.node_count(), &exits.neighbours)?;

        let mut ids = memory::with_capacity(self.node_count())?;
        ids.extend(self.ids(Domain::Node).filter(|&node| waiting[node as usize] == 0));
        let mut offsets = vec![0];
        let mut head = 0;
        while head < ids.len() {
            let level = head..ids.len();
            head = level.end;
            memory::push(&mut offsets, level.end)?;
            for position in level {
                for &next in exits.neighbours_of(ids[position]) {
                    waiting[next as usize] -= 1;
                    if waiting[next as usize] == 0 {
                        ids.push(next);
                    }
                }
            }
        }
        if ids.len() < self.node_count() {
            return Err(Error::Cycle { nodes: self.find_cycle(&waiting, direction)? });
        }
        Ok(Frontiers { domain: Domain::Node, ids, offsets, labels: None })
    }

    /// Each node that still waits does so for another such node, so following those must loop.
    fn find_cycle(&self, waiting: &[u32], direction: Direction) -> Result<Vec<NodeId>> {
        let mut blocker = memory::zeroed::<NodeId>(waiting.len())?;
        let mut node = 0;
        for (src, dst) in self.edges() {
            let (from, to) = if direction == Direction::Forward { (src, dst) } else { (dst, src) };
            if waiting[from as usize] > 0 {
                blocker[to as usize] = from;
                node = to;
            }
        }
        let mut passed = memory::zeroed::<bool>(waiting.len())?;
        while !std::mem::replace(&mut passed[node as usize], true) {
            node = blocker[node as usize];
        }

        let mut cycle = vec![node];
        let mut next = blocker[node as usize];
        while next != node {
            memory::push(&mut cycle, next)?;
            next = blocker[next as usize];
        }
        if direction == Direction::Forward {
            cycle.reverse();
        }
        let lowest = (0..cycle.len()).min_by_key(|&at| cycle[at]).unwrap_or(0);
        cycle.rotate_left(lowest);
        Ok(cycle)
    }
}
