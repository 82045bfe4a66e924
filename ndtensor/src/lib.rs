#![doc = include_str!("../README.md")]

#[cfg(any(feature = "npy", feature = "safetensors"))]
mod archive;
#[cfg(feature = "ndarray")]
mod arrays;
mod buffer;
#[cfg(any(feature = "npy", feature = "safetensors", feature = "serde"))]
mod byte_order;
mod byte_string;
mod cast;
mod compare;
mod convert;
mod device;
mod dispatch;
pub mod dlpack;
mod dtype;
mod element;
mod empty;
mod error;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod files;
mod index;
#[cfg(feature = "mmap")]
mod mapped;
#[cfg(feature = "npy")]
pub mod npy;
#[cfg(feature = "npy")]
pub mod npz;
mod print;
mod rearrange;
mod recycler;
mod reshape;
#[cfg(feature = "safetensors")]
pub mod safetensors;
#[cfg(feature = "save")]
mod save;
#[cfg(feature = "serde")]
pub mod serde;
mod shape;
mod strided;
mod tensor;
#[cfg(feature = "torch")]
pub mod torch;

pub use half::{bf16, f16};
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use num_complex::{Complex32, Complex64};

#[cfg(any(feature = "npy", feature = "safetensors"))]
pub use archive::{Archive, Entry};
pub use buffer::prefer_huge_pages;
pub use byte_string::ByteString;
pub use convert::Item;
pub use device::{Device, DeviceKind};
pub use dtype::DType;
pub use element::Element;
pub use empty::TensorOptions;
pub use error::{Error, Result};
#[cfg(feature = "mmap")]
pub use mapped::MappedFile;
pub use recycler::Recycler;
#[cfg(feature = "save")]
pub use save::{Draft, save_bytes};
pub use tensor::Tensor;
