//! What a user's closure sees of the graph.

use ndtensor::Element;

use super::Scene;
use crate::{EdgeId, Features, NodeId, Result};

/// An edge, as a message function sees it. Reading a feature fails if it is missing or not of
/// type `T`.
#[derive(Clone, Copy, Debug)]
pub struct Edge<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) id: EdgeId,
}

impl<'a> Edge<'a> {
    /// The edge's id.
    pub fn id(self) -> EdgeId {
        self.id
    }

    /// The ids of its source and its destination.
    pub fn ends(self) -> (NodeId, NodeId) {
        self.scene.relation.ends(self.id)
    }

    /// A node feature at its source.
    pub fn src<T: Element>(self, name: &str) -> Result<&'a [T]> {
        self.scene.sources.row(name, self.ends().0)
    }

    /// A node feature at its destination.
    pub fn dst<T: Element>(self, name: &str) -> Result<&'a [T]> {
        self.scene.destinations.row(name, self.ends().1)
    }

    /// One of its own features.
    pub fn data<T: Element>(self, name: &str) -> Result<&'a [T]> {
        self.scene.edges.row(name, self.id)
    }
}

/// A node, as a reduce or apply function sees it.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    pub(super) features: &'a Features,
    pub(super) id: NodeId,
}

impl<'a> Node<'a> {
    /// The node's id.
    pub fn id(self) -> NodeId {
        self.id
    }

    /// One of its features. Fails if that is missing or not of type `T`.
    pub fn data<T: Element>(self, name: &str) -> Result<&'a [T]> {
        self.features.row(name, self.id)
    }
}

/// The messages that one node gets in one step, by ascending edge id. There is at least one.
#[derive(Clone, Copy, Debug)]
pub struct Mailbox<'a, T> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) edges: &'a [EdgeId],
    pub(super) values: &'a [T],
    pub(super) width: usize,
}

impl<'a, T> Mailbox<'a, T> {
    /// The number of messages.
    #[allow(clippy::len_without_is_empty, reason = "a mailbox is never empty")]
    pub fn len(&self) -> usize {
        self.edges.len()
    }

    /// The number of values in each message.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The messages.
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = &'a [T]> + ExactSizeIterator + use<'a, T> {
        let (values, width) = (self.values, self.width);
        (0..self.len()).map(move |message| &values[message * width..][..width])
    }

    /// The edge along which each message came.
    pub fn edges(
        &self,
    ) -> impl DoubleEndedIterator<Item = Edge<'a>> + ExactSizeIterator + use<'a, T> {
        let scene = self.scene;
        self.edges.iter().map(move |&id| Edge { scene, id })
    }
}
