#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

// First, as rustdoc lists the methods of `Graph` in the order of the modules.
mod graph;

mod adjacency;
mod batch;
mod block;
mod error;
mod features;
pub mod grad;
mod hetero;
mod ids;
mod interop;
mod memory;
pub mod nn;
mod numbering;
mod passing;
mod random;
#[cfg(feature = "read")]
pub mod read;
mod relation;
mod rows;
mod sample;
mod subgraph;
mod threads;
pub mod train;
mod traversal;

#[doc = include_str!("../from-dgl.md")]
pub mod from_dgl {}

pub use ndtensor::{self, DType, Tensor};

pub use batch::Batch;
pub use block::Block;
pub use error::{Error, Result};
pub use features::{Features, FeaturesMut};
pub use graph::Graph;
pub use hetero::{EDGE_TYPE, HeteroGraph, NODE_TYPE};
pub use ids::{Domain, EdgeId, NodeId, WEIGHT};
pub use passing::{Edge, Mailbox, Message, Node, Operand, Reducer, Reduction, Rule, Update};
pub use relation::Relation;
pub use subgraph::Subgraph;
pub use threads::Threads;
pub use traversal::{DfsLabel, DfsOptions, Direction, Frontiers};
