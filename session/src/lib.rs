#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

#[cfg(feature = "tensorflow")]
pub mod build;
mod builder;
mod compile;
mod explain;
mod feed;
mod formats;
mod freeze;
mod frontend;
mod load_options;
mod model;
mod optimize;
mod parts;
mod plans;
mod prepared;
mod request;
mod session;
mod signature;
mod support;

pub use builder::SessionBuilder;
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
pub use signature::{NamedTensors, Signature, TensorSpec};
pub use {graphpass, ndtensor};

// Servers rely on this, and a private field could break it unnoticed.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Session, SessionBuilder, Prepared, Model, Optimized, RunOptions, Error)>();
};
