//! From a file's ops to the lowered set.

mod attributes;
mod builder;
pub(crate) mod custom;
mod einsum;
pub(crate) mod environment;
pub(crate) mod folder;
mod formulas;
mod halves;
mod node;
#[cfg(feature = "onnx")]
pub(crate) mod onnx;
mod random;
mod rules;
mod structure;
#[cfg(feature = "tensorflow")]
pub(crate) mod tensorflow;
mod walk;

use node::{Node, Ports};
pub(crate) use rules::RuleSet;
pub(crate) use walk::{Settings, lower};
