#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod body;
mod dialect;
mod error;
mod export;
mod import;
mod model;
mod options;
mod proto;
mod roles;
#[cfg(test)]
mod tests;
mod types;

pub use body::{captured_inputs, declared_result};
pub use dialect::OnnxDialect;
pub use error::{Error, Result};
pub use model::Model;
pub use options::LoadOptions;
pub use types::{PackedConstant, dtype_of, packed_constant, unsupported_constant};
pub use {graphpass, ndtensor};

/// The newest version of the standard op set whose rules are known.
pub const NEWEST_OPSET: i64 = 29;
