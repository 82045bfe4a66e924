#![doc = include_str!("../README.md")]

#[cfg(feature = "ndarray")]
mod arrays;
mod buffer;
mod byte_string;
mod cast;
mod compare;
mod device;
pub mod dlpack;
mod dtype;
mod element;
mod empty;
mod error;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod files;
#[cfg(feature = "mmap")]
mod mapped;
#[cfg(feature = "npy")]
pub mod npy;
#[cfg(feature = "npy")]
pub mod npz;
mod print;
mod rearrange;
mod recycler;
#[cfg(feature = "safetensors")]
pub mod safetensors;
#[cfg(feature = "save")]
mod save;
mod shape;
mod strided;
mod tensor;

pub use half::{bf16, f16};
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use num_complex::{Complex32, Complex64};

pub use byte_string::ByteString;
pub use device::{Device, DeviceKind};
pub use dtype::DType;
pub use element::Element;
pub use empty::TensorOptions;
pub use error::{Error, Result};
#[cfg(feature = "mmap")]
pub use mapped::MappedFile;
pub use recycler::Recycler;
#[cfg(feature = "save")]
#[doc(hidden)]
pub use save::Draft;
#[cfg(feature = "save")]
pub use save::save_bytes;
pub use tensor::Tensor;
