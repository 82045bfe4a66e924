//! The session through its public API.

#![cfg(all(feature = "onnx", feature = "tensorflow"))]

mod building;
mod evaluation;
mod ops_page;
mod optimizing;
mod fusion;
