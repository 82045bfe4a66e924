//! The result of a traversal: a sequence of groups of nodes or of edges.

use super::DfsLabel;
use crate::{Domain, EdgeId, NodeId};

/// Groups of nodes or of edges, to be processed one group after another.
///
/// Traversals produce them, and [`Graph::propagate`](crate::Graph::propagate) passes messages
/// along them. [`of_nodes`](Self::of_nodes) and [`of_edges`](Self::of_edges) make a schedule of
/// your own.
///
/// As in DGL, a traversal scans a node's edges by ascending edge id, and a frontier keeps the order
/// in which its members were found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frontiers {
    pub(super) domain: Domain,
    pub(super) ids: Vec<u32>,
    /// Frontier `k` is `ids[offsets[k]..offsets[k + 1]]`.
    pub(super) offsets: Vec<usize>,
    pub(super) labels: Option<Vec<DfsLabel>>,
}

impl Frontiers {
    /// Frontiers whose nodes each pull over all their in-edges.
    pub fn of_nodes(frontiers: impl IntoIterator<Item = impl AsRef<[NodeId]>>) -> Self {
        Self::collect(Domain::Node, frontiers)
    }

    /// Frontiers whose edges each send one message.
    pub fn of_edges(frontiers: impl IntoIterator<Item = impl AsRef<[EdgeId]>>) -> Self {
        Self::collect(Domain::Edge, frontiers)
    }

    /// Whether the ids are those of nodes or of edges.
    pub fn domain(&self) -> Domain {
        self.domain
    }

    /// The number of frontiers.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there is no frontier.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ids of each frontier in turn.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u32]> + ExactSizeIterator {
        self.split(&self.ids)
    }

    /// The ids of all frontiers, one frontier after another.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// For a depth-first search, the label of each edge, frontier by frontier.
    pub fn labels(&self) -> Option<impl ExactSizeIterator<Item = &[DfsLabel]>> {
        Some(self.split(self.labels.as_ref()?))
    }

    fn collect(domain: Domain, frontiers: impl IntoIterator<Item = impl AsRef<[u32]>>) -> Self {
        let (mut ids, mut offsets) = (Vec::new(), vec![0]);
        for frontier in frontiers {
            ids.extend_from_slice(frontier.as_ref());
            offsets.push(ids.len());
        }
        Self { domain, ids, offsets, labels: None }
    }

    fn split<'a, T>(
        &'a self,
        items: &'a [T],
    ) -> impl DoubleEndedIterator<Item = &'a [T]> + ExactSizeIterator {
        self.offsets.windows(2).map(|ends| &items[ends[0]..ends[1]])
    }
}
