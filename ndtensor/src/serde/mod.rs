//! Tensors in JSON and serde's other formats.
//!
//! A [`Tensor`] is written with its dtype, its shape and its elements in row-major order, so that
//! it comes back the same. [`Nested`] writes arrays within arrays, as NumPy's `tolist` does. Both
//! forms are read as a `Tensor`.
//!
//! ```
//! use ndtensor::{DType, Tensor, serde::Nested};
//!
//! let tensor = Tensor::from([[1u8, 2], [3, 4]]);
//! let json = serde_json::to_string(&tensor)?;
//! assert_eq!(json, r#"{"dtype":"uint8","shape":[2,2],"data":[1,2,3,4]}"#);
//! assert_eq!(serde_json::from_str::<Tensor>(&json)?, tensor);
//!
//! assert_eq!(serde_json::to_string(&Nested(&tensor))?, "[[1,2],[3,4]]");
//! assert_eq!(serde_json::from_str::<Tensor>("[[1, 2.5]]")?, [[1.0, 2.5]].into());
//! assert_eq!(serde_json::from_str::<Tensor>(r#"{"dtype": "f32", "data": [1]}"#)?.dtype(), DType::F32);
//! # Ok::<(), serde_json::Error>(())
//! ```
//!
//! Without a dtype, elements are read as `bool`, `int64` (`uint64` if need be), `float64`,
//! `complex128` or strings. With one, a value that it cannot hold is an error, though floats are
//! rounded. Rows of unequal length are an error, as are more than 64 axes.
//!
//! | what JSON lacks | is written as |
//! |---|---|
//! | NaN and the infinities | `"NaN"`, `"Infinity"`, `"-Infinity"` |
//! | a complex number | `{"re": 1.0, "im": 2.0}` |
//! | a string that is not UTF-8 | `{"bytes": [255]}` |
//!
//! A format that is not meant for people to read gets the elements as little-endian bytes.

mod binary;
mod read;
mod value;
mod write;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::write::Nested;
use crate::{DType, Tensor};

const MAX_RANK: usize = 64;

impl Serialize for Tensor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => write::record(self, serializer),
            false => binary::write(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Tensor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => read::tensor(deserializer),
            false => binary::read(deserializer),
        }
    }
}

/// As its name.
impl Serialize for DType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for DType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
