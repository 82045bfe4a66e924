//! Traversals, each of which yields [`Frontiers`]. None of them recurses.

mod breadth_first;
mod depth_first;
mod frontiers;
mod topological;

pub use depth_first::{DfsLabel, DfsOptions};
pub use frontiers::Frontiers;

use crate::adjacency::Adjacency;
use crate::{Graph, Result};

/// Which way a traversal walks. Messages flow from source to destination either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From an edge's source to its destination.
    #[default]
    Forward,
    /// From an edge's destination to its source.
    Reverse,
}

impl Graph {
    /// The edges by which a walk leaves each node.
    fn exits(&self, direction: Direction) -> Result<&Adjacency> {
        Ok(match direction {
            Direction::Forward => self.outgoing()?,
            Direction::Reverse => self.incoming()?,
        })
    }
}
