//! graphprop's graphs, networks and training.

mod graph;
mod network;
mod rule;
mod training;

pub use graph::Graph;
pub use network::Network;
pub use training::train;
