//! The ops that know TensorFlow's files and records.

pub mod examples;
pub mod files;
pub mod saving;
pub mod shortlist;
pub mod tensors;
