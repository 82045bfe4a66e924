#![doc = include_str!("../README.md")]

mod folder;
mod skim;
mod source;

pub use folder::is_in_model_folder;
pub use skim::{Field, Payloads, Schema, Skimmed};
pub use source::{Source, bytes_of};
