#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
// One op set serves both formats, so a build without one of them has kernels to spare.
#![cfg_attr(not(all(feature = "onnx", feature = "tensorflow")), allow(unused))]

#[cfg(feature = "tensorflow")]
pub mod build;
mod builder;
mod custom;
mod environment;
mod error;
mod exec;
mod feed;
mod folder;
mod freeze;
mod fuse;
mod limits;
mod load;
mod lower;
mod model;
mod op;
mod ops;
mod optimize;
mod parts;
mod plan;
mod prepared;
mod profile;
mod request;
mod run_options;
mod session;
mod signature;
mod simplify;
mod support;

pub use builder::SessionBuilder;
pub use custom::CustomResult;
pub use error::{Error, NodeError, Result};
pub use limits::Limits;
pub use load::LoadOptions;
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
