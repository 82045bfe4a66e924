//! The session through its public API.

#![cfg(all(feature = "onnx", feature = "tensorflow"))]

mod building;
mod evaluation;
mod fusion;
mod onnx;
mod lists;
mod ops_page;
mod optimizing;
mod state;
