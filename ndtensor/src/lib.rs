#![doc = include_str!("../README.md")]

mod buffer;
mod byte_string;
mod cast;
mod dtype;
mod element;
mod error;
#[cfg(feature = "mmap")]
mod mapped;
mod print;
mod rearrange;
mod recycler;
mod shape;
mod tensor;

pub use half::{bf16, f16};
pub use num_complex::{Complex32, Complex64};

pub use byte_string::ByteString;
pub use dtype::DType;
pub use element::Element;
pub use error::{Error, Result};
#[cfg(feature = "mmap")]
pub use mapped::MappedFile;
pub use recycler::Recycler;
pub use tensor::Tensor;
