#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "the crate is internal")]

pub mod classical;
pub mod ctc;
pub mod image;
pub mod linalg;
pub mod optimizer;
pub mod random;
pub mod signal;
pub mod sparse;
pub mod table;
pub mod text;
pub mod vocabulary;
