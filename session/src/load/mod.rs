//! From a file to a [`Model`](crate::Model), through its format's crate.

#[cfg(feature = "onnx")]
mod onnx;
