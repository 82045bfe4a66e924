#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod array;
mod blocks;
mod coalesce;
mod error;
mod iter;
mod slots;

pub use array::ChunkedArray;
pub use error::{Error, Result};
pub use iter::{IntoIter, Iter, IterMut};
