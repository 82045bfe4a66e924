#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
// One op set serves both formats, so a build without one of them has kernels to spare.
#![cfg_attr(not(all(feature = "onnx", feature = "tensorflow")), allow(unused))]

#[cfg(feature = "tensorflow")]
pub mod build;
mod builder;
mod compile;
mod error;
mod exec;
mod explain;
mod feed;
mod formats;
mod freeze;
mod frontend;
mod fuse;
mod limits;
mod load_options;
mod lower;
mod lowered;
mod model;
mod ops;
mod optimize;
mod parts;
mod plan;
mod plans;
mod prepared;
mod profile;
mod request;
mod run_options;
mod session;
mod signature;
mod support;

pub use builder::SessionBuilder;
pub use error::{Error, NodeError, Result};
pub use explain::Explanation;
pub use limits::Limits;
pub use load_options::LoadOptions;
pub use lower::custom::CustomResult;
pub use model::{Format, Model};
pub use ndtensor::{DType, Tensor};
pub use optimize::{Optimized, Optimizer};
pub use prepared::Prepared;
pub use profile::{Profile, StepEvent};
pub use request::Request;
pub use run_options::{Cancellation, RunOptions};
pub use session::Session;
pub use signature::{NamedTensors, Signature, TensorSpec};
pub use {graphpass, ndtensor};

// Servers rely on this, and a private field could break it unnoticed.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Session, SessionBuilder, Prepared, Model, Optimized, RunOptions, Error)>();
};
