//! Trained graph networks, for inference.
//!
//! [`Model`] runs PyTorch Geometric's GCN, GraphSAGE, GAT and GIN from their state dicts, and
//! [`TreeLstm`] a child-sum Tree-LSTM. All compute in `f32`, and convert weights and features of
//! other types.
//!
//! No weight is passed over. One that is left in a state dict is an error. A GCN uses the edge
//! feature [`WEIGHT`](crate::WEIGHT), and the other networks refuse it unless it is all ones.

mod block;
mod config;
mod edge_weights;
mod gat;
mod gcn;
mod gin;
mod linear;
mod model;
mod sage;
mod scope;
mod tree_lstm;
mod weights;

pub use config::{Activation, Architecture, Config};
pub use model::Model;
pub use tree_lstm::{TreeLstm, TreeState};

use ndtensor::{DType, Tensor};
use tensorill_kernels::Activation as Fused;

use self::block::{Block, Scratch};
use self::linear::Linear;
use crate::{Domain, Error, Graph, Result, rows};

/// A graph convolution, in two parts: one that each node does alone, and one that gathers what its
/// neighbours made in the first.
trait Layer: Send + Sync {
    fn input_width(&self) -> usize;

    fn output_width(&self) -> usize;

    /// What turns a node's input into the row that is gathered; without it, the input is gathered.
    /// Linear maps commute with sums, so a layer that narrows the rows does that first.
    fn projection(&self) -> Option<&Linear>;

    /// Computes the block's rows of output.
    fn finish(
        &self,
        block: &Block,
        activation: Fused,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<()>;
}

/// Makes sure that `features` has a row of `width` values for each node.
fn check_input(graph: &Graph, features: &Tensor, width: usize) -> Result<()> {
    rows::check_count(Domain::Node, "features", features, graph.node_count())?;
    if features.rank() > 2 || rows::width(features) != width {
        return Err(Error::InputWidth { expected: width, shape: features.shape().to_vec() });
    }
    Ok(())
}

fn to_f32(name: &str, tensor: &Tensor) -> Result<Tensor> {
    match tensor.dtype() {
        found @ (DType::C64 | DType::C128 | DType::String) => {
            Err(Error::NotFloat { name: name.into(), found })
        }
        _ => Ok(tensor.cast(DType::F32)?),
    }
}
