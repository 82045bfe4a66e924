#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod admit;
#[cfg(feature = "tensorflow")]
pub mod build;
#[cfg(feature = "tensorflow")]
mod checkpoint;
mod compile;
mod explain;
mod feeds;
mod formats;
mod freeze;
mod frontend;
mod gradients;
mod load_options;
mod metadata;
mod model;
mod model_files;
mod optimize;
mod plans;
mod prepared;
mod request;
mod session;
mod session_builder;
mod signature;
mod state;
#[cfg(feature = "tensorflow")]
mod tensorflow_error;
#[cfg(feature = "tensorflow")]
pub mod tune;
mod unsupported;
mod value;
mod variables;

pub use explain::Explanation;
pub use feeds::Feeds;
pub use load_options::LoadOptions;
pub use lower::CustomResult;
pub use metadata::Metadata;
pub use model::{Format, Model};
pub use ndtensor::{DType, Tensor};
pub use optimize::{Optimized, Optimizer};
pub use prepared::Prepared;
pub use request::Request;
pub use runtime::{
    Cancellation, Error, ErrorKind, Limits, NodeError, Profile, Result, RunOptions, StepEvent,
};
pub use session::Session;
pub use session_builder::SessionBuilder;
pub use signature::{NamedTensors, Signature, TensorSpec};
pub use state::State;
#[cfg(feature = "onnx")]
pub use tensorill_onnx as onnx;
#[cfg(feature = "tensorflow")]
pub use tensorill_tensorflow as tensorflow;
#[cfg(feature = "tflite")]
pub use tensorill_tflite as tflite;
pub use value::Value;
pub use {graphpass, ndtensor};

// Servers rely on this, and a private field could break it unnoticed.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Session, SessionBuilder, Prepared, Model, Optimized, RunOptions, State, Error)>();
};
