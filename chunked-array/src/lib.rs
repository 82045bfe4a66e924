#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod array;
mod blocks;
mod coalesce;
mod convert;
mod error;
mod iter;
mod resize;
#[cfg(feature = "serde")]
mod serde;
mod slots;
#[cfg(feature = "ndtensor")]
mod tensor;

pub use array::ChunkedArray;
pub use error::{Error, Result};
pub use iter::{IntoIter, Iter, IterMut};
#[cfg(feature = "ndtensor")]
pub use ndtensor;
