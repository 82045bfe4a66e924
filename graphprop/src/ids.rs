//! How nodes and edges are numbered.

use std::fmt;

/// A node's number, from 0, which is also its row in every node feature.
pub type NodeId = u32;
/// An edge's number, from 0 in the order of adding, which is also its row in every edge feature.
pub type EdgeId = u32;

/// The edge feature that holds a graph's weights. A Matrix Market file's values go there, and the
/// networks of [`nn`](crate::nn) look there.
pub const WEIGHT: &str = "weight";

/// What an id or a feature belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    /// The nodes.
    Node,
    /// The edges.
    Edge,
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Node => "node",
            Self::Edge => "edge",
        })
    }
}
