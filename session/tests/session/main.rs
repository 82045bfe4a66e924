//! The session through its public API.

#![cfg(all(feature = "onnx", feature = "tensorflow"))]

mod building;
mod evaluation;
mod fusion;
mod lists;
mod maths;
mod onnx;
mod ops_page;
mod optimizing;
mod state;
