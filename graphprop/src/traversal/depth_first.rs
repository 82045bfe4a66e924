//! Depth-first search, on a stack of its own.

use super::{Direction, Frontiers};
use crate::adjacency::Adjacency;
use crate::{Domain, EdgeId, Graph, NodeId, Result, memory};

/// Why a depth-first search reports an edge. The discriminants are DGL's labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DfsLabel {
    /// The edge leads to a new node.
    Tree = 0,
    /// A tree edge once more, after its subtree is done. It keeps its id and its direction.
    Reverse = 1,
    /// The edge leads to a node that was visited before.
    NonTree = 2,
}

/// What [`Graph::dfs_edges`] reports. By default it walks forward and reports tree edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct DfsOptions {
    direction: Direction,
    reverse_edges: bool,
    nontree_edges: bool,
}

impl DfsOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets which way the search walks.
    pub fn direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// Sets whether to report [`DfsLabel::Reverse`] edges.
    pub fn reverse_edges(self, reverse_edges: bool) -> Self {
        Self { reverse_edges, ..self }
    }

    /// Sets whether to report [`DfsLabel::NonTree`] edges.
    pub fn nontree_edges(self, nontree_edges: bool) -> Self {
        Self { nontree_edges, ..self }
    }
}

impl Graph {
    /// The edges of a depth-first search from each of `sources`, with their
    /// [labels](Frontiers::labels).
    ///
    /// Every source walks on its own. Frontier `k` holds step `k` of each walk, in the order of
    /// the sources, so one edge can occur twice in a frontier.
    ///
    /// # Errors
    /// If a source does not exist.
    ///
    /// # Example
    /// ```
    /// use graphprop::{DfsOptions, Graph};
    ///
    /// let graph = Graph::from_edges(3, [(0, 1), (1, 2), (2, 0)])?;
    /// let walk = graph.dfs_edges(&[0], DfsOptions::new().reverse_edges(true))?;
    /// assert_eq!(walk.ids(), [0, 1, 1, 0]);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn dfs_edges(&self, sources: &[NodeId], options: DfsOptions) -> Result<Frontiers> {
        self.check_ids(Domain::Node, sources)?;
        let mut search = Search {
            exits: self.exits(options.direction)?,
            options,
            visited_in: memory::zeroed(self.node_count())?,
            steps: Vec::new(),
            walk_lengths: Vec::new(),
        };
        for &source in sources {
            search.walk(source)?;
        }
        search.interleave()
    }
}

struct Search<'a> {
    exits: &'a Adjacency,
    options: DfsOptions,
    /// The number, from 1, of the last walk that visited each node. Nothing needs clearing.
    visited_in: Vec<usize>,
    /// The steps of all walks, one walk after another.
    steps: Vec<(EdgeId, DfsLabel)>,
    walk_lengths: Vec<usize>,
}

impl Search<'_> {
    fn walk(&mut self, source: NodeId) -> Result<()> {
        let (walk, first_step) = (self.walk_lengths.len() + 1, self.steps.len());
        self.visited_in[source as usize] = walk;
        // For each node on the path: the edge that led to it, and the entries left to scan.
        let mut path = vec![(None, self.exits.span(source))];
        while let Some((entered_by, unscanned)) = path.last_mut() {
            let Some(entry) = unscanned.next() else {
                if let Some(edge) = entered_by.filter(|_| self.options.reverse_edges) {
                    memory::push(&mut self.steps, (edge, DfsLabel::Reverse))?;
                }
                path.pop();
                continue;
            };
            let (edge, next) = (self.exits.edges[entry], self.exits.neighbours[entry]);
            if std::mem::replace(&mut self.visited_in[next as usize], walk) != walk {
                memory::push(&mut self.steps, (edge, DfsLabel::Tree))?;
                memory::push(&mut path, (Some(edge), self.exits.span(next)))?;
            } else if self.options.nontree_edges {
                memory::push(&mut self.steps, (edge, DfsLabel::NonTree))?;
            }
        }
        memory::push(&mut self.walk_lengths, self.steps.len() - first_step)
    }

    /// Puts step `k` of every walk into frontier `k`.
    fn interleave(self) -> Result<Frontiers> {
        let mut walks = Vec::new();
        let mut rest = self.steps.as_slice();
        for &length in &self.walk_lengths {
            let (walk, later) = rest.split_at(length);
            memory::push(&mut walks, walk.iter())?;
            rest = later;
        }

        let mut ids = memory::with_capacity(self.steps.len())?;
        let mut labels = memory::with_capacity(self.steps.len())?;
        let mut offsets = vec![0];
        while ids.len() < self.steps.len() {
            walks.retain_mut(|walk| {
                let Some(&(edge, label)) = walk.next() else { return false };
                ids.push(edge);
                labels.push(label);
                true
            });
            memory::push(&mut offsets, ids.len())?;
        }
        Ok(Frontiers { domain: Domain::Edge, ids, offsets, labels: Some(labels) })
    }
}
