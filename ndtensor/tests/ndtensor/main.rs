//! Tests of the public API.

#[cfg(all(feature = "npy", feature = "safetensors"))]
mod archive;
#[cfg(feature = "ndarray")]
mod arrays;
mod axes;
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
#[cfg(feature = "serde")]
mod serde;
mod support;
mod tensor;
#[cfg(feature = "torch")]
mod torch;
