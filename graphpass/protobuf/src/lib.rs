#![doc = include_str!("../README.md")]

mod skim;
mod source;

pub use skim::{Field, Payloads, Schema, Skimmed};
pub use source::{Source, bytes_of};
