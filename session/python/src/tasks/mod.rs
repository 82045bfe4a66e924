//! Whole tasks on a model's folder.

mod chat;
mod encode;
mod folder;
mod generate;
mod transcribe;

pub use chat::Chat;
pub use encode::{Embedder, Reranker};
pub use generate::Generator;
pub use transcribe::Transcriber;
