//! Graph networks: their layers, and models that were trained here or elsewhere.
//!
//! | to | use |
//! |---|---|
//! | run the weights of PyTorch Geometric or DGL | [`Model`], [`TreeLstm`] |
//! | make one of PyTorch Geometric's models, to [train](crate::train) | [`Config::network`] |
//! | put layers together | [`Network`], with [`Gcn`], [`Sage`], [`Gat`], [`Gin`], [`Appnp`], [`Rgcn`], [`TreeLstmLayer`] |
//! | write a layer | [`Layer`], over the ops of [`grad`](crate::grad) |
//!
//! Models compute in `f32`, and convert weights and features of other types.
//!
//! No weight is passed over. One that is left in a state dict is an error. GCN and APPNP use the edge
//! feature [`WEIGHT`](crate::WEIGHT), and the other layers refuse it unless it is all ones.

mod blockwise;
mod config;
#[cfg(feature = "safetensors")]
mod file;
mod hop;
mod layers;
mod model;
mod network;
mod options;
mod recognise;
mod stock;

pub use crate::grad::Activation;
pub use blockwise::{TreeLstm, TreeState};
pub use config::{Architecture, Config};
#[cfg(feature = "safetensors")]
pub use file::WeightFile;
pub use hop::Hop;
pub(crate) use hop::as_weights;
pub(crate) use layers::setters;
pub use layers::{
    Aggregator, Appnp, Dialect, Embedding, Gat, Gcn, Gin, Jump, Layer, Linear, Norm, Rgcn, Sage,
    TreeLstmLayer,
};
pub use model::Model;
pub use network::Network;
pub(crate) use network::table;
pub use stock::Sizes;

use ndtensor::Tensor;

use crate::grad::Tape;
use crate::{Domain, Error, Graph, Result, error, rows};

/// Makes sure that `features` has a row of `width` values for each node.
fn check_input(graph: &Graph, features: &Tensor, width: usize) -> Result<()> {
    rows::check_count(Domain::Node, "features", features, graph.node_count())?;
    if features.rank() > 2 || rows::width(features) != width {
        return Err(Error::InputWidth { expected: width, shape: features.shape().to_vec() });
    }
    Ok(())
}

/// A weight that is left over is a part of the network that would silently be missing.
fn refuse_unused(tape: &Tape, network: &str) -> Result<()> {
    match &tape.unused()[..] {
        [] => Ok(()),
        unused => Err(Error::Weights(format!(
            "the weights {} would go unused, as they are no part of this {network}; \
             a state dict does not tell how other modules are wired",
            error::list(unused.iter())
        ))),
    }
}
