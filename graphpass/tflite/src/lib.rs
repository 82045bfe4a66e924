#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod dialect;
mod error;
mod flatbuffer;
mod import;
mod model;
mod options;
mod roles;
mod schema;
mod signature;

pub use dialect::TfLiteDialect;
pub use error::{Error, Result};
pub use model::Model;
pub use options::LoadOptions;
pub use signature::{Quantization, Signature, TensorInfo};
pub use {graphpass, ndtensor};
