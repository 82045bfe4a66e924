//! Whole tasks on a model's folder.

mod encode;
mod folder;
mod generate;
mod transcribe;

pub use encode::{Embedder, Reranker};
pub use generate::Generator;
pub use transcribe::Transcriber;
