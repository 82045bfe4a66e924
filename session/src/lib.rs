#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

#[cfg(feature = "tensorflow")]
pub mod build;
mod compile;
mod explain;
mod feed;
mod formats;
mod freeze;
mod frontend;
mod load_options;
mod model;
mod model_files;
mod optimize;
mod plans;
mod prepared;
mod request;
mod session;
mod session_builder;
mod signature;
mod unsupported;

pub use explain::Explanation;
pub use load_options::LoadOptions;
pub use lower::CustomResult;
pub use model::{Format, Model};
pub use ndtensor::{DType, Tensor};
pub use optimize::{Optimized, Optimizer};
pub use prepared::Prepared;
pub use request::Request;
pub use runtime::{Cancellation, Error, Limits, NodeError, Profile, Result, RunOptions, StepEvent};
pub use session::Session;
pub use session_builder::SessionBuilder;
pub use signature::{NamedTensors, Signature, TensorSpec};
pub use {graphpass, ndtensor};

// Servers rely on this, and a private field could break it unnoticed.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Session, SessionBuilder, Prepared, Model, Optimized, RunOptions, Error)>();
};
