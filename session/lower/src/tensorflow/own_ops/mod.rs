//! The ops that know TensorFlow's files and records.

pub(super) mod examples;
pub(super) mod files;
