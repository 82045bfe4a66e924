#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "the crate is internal")]

mod attributes;
mod builder;
mod custom;
#[cfg(any(feature = "onnx", feature = "tensorflow"))]
mod einsum;
mod environment;
mod folder;
mod formulas;
mod halves;
mod node;
#[cfg(feature = "onnx")]
pub mod onnx;
pub mod own;
#[cfg(any(feature = "onnx", feature = "tensorflow", feature = "tflite"))]
mod random;
mod rules;
mod structure;
#[cfg(feature = "tensorflow")]
pub mod tensorflow;
#[cfg(feature = "tflite")]
pub mod tflite;
mod walk;

pub use custom::{CustomOp, CustomResult};
pub use environment::{Environment, Resources};
pub use folder::Folder;
pub use rules::RuleSet;
pub use walk::{Settings, lower};
