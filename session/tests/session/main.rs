//! The session through its public API.

#![cfg(all(feature = "onnx", feature = "tensorflow"))]

mod building;
mod evaluation;
mod feeds;
mod fusion;
mod limits;
mod lists;
mod maths;
mod onnx;
mod ops_page;
mod optimizing;
mod refusals;
mod rewritten_files;
mod state;
