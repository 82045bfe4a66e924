//! The session through its public API.

#![cfg(all(feature = "onnx", feature = "tensorflow"))]

mod building;
mod built_files;
mod calls;
mod carrying;
mod error_kinds;
mod evaluation;
mod feeds;
mod fine_tuning;
mod fusion;
mod initializers;
mod limits;
mod lists;
mod loading;
mod maths;
mod onnx;
#[cfg(feature = "tflite")]
mod ops_page;
mod optimizers;
mod optimizing;
mod refusals;
mod rewritten_files;
mod saving;
mod state;
mod static_shapes;
#[cfg(feature = "tflite")]
mod tflite;
mod training;
#[cfg(feature = "onnx")]
mod trees;
#[cfg(feature = "onnx")]
mod values;

/// The folder of a conformance case.
fn case(name: &str) -> std::path::PathBuf {
    xtask_cases::folder().unwrap().join(name)
}
