#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

// First, as rustdoc lists the methods of `Graph` in the order of the modules.
mod graph;

mod adjacency;
mod batch;
mod error;
mod features;
mod interop;
mod memory;
pub mod nn;
mod numbering;
mod passing;
#[cfg(feature = "read")]
pub mod read;
mod rows;
mod sample;
mod subgraph;
mod threads;
mod traversal;

#[doc = include_str!("../from-dgl.md")]
pub mod from_dgl {}

pub use ndtensor::{self, DType, Tensor};

pub use batch::Batch;
pub use error::{Error, Result};
pub use features::{Features, FeaturesMut};
pub use graph::{Domain, EdgeId, Graph, NodeId, WEIGHT};
pub use passing::{Edge, Mailbox, Message, Node, Operand, Reducer, Reduction, Rule, Update};
pub use subgraph::Subgraph;
pub use threads::Threads;
pub use traversal::{DfsLabel, DfsOptions, Direction, Frontiers};
