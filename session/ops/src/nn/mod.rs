//! The layers of neural networks.

pub mod attention;
mod batch_norm;
pub mod conv;
pub mod einsum;
mod loss;
mod matmul;
mod normalize;
mod pool;
pub mod recurrent;
pub mod resize;
mod softmax;
mod unpool;
mod window;

pub use self::{
    batch_norm::*, loss::*, matmul::*, normalize::*, pool::*, softmax::*, unpool::*, window::*,
};
