//! Tests of the public API.

#[cfg(feature = "ndarray")]
mod arrays;
mod cast;
mod dlpack;
mod empty;
#[cfg(feature = "mmap")]
mod mapped;
#[cfg(feature = "npy")]
mod npy;
#[cfg(feature = "npy")]
mod npz;
mod print;
mod recycler;
#[cfg(feature = "safetensors")]
mod safetensors;
mod support;
mod tensor;
