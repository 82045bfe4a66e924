//! A chunked array is stored as a `Vec` is, so that either reads the other.

use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::ChunkedArray;

/// As a sequence of the elements.
impl<T: Serialize> Serialize for ChunkedArray<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

/// Into chunks of the [default](ChunkedArray::default) size.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for ChunkedArray<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Filler(Self::default()))
    }
}

struct Filler<T>(ChunkedArray<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Filler<T> {
    type Value = ChunkedArray<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut values: A) -> Result<Self::Value, A::Error> {
        while let Some(value) = values.next_element()? {
            self.0.try_push(value).map_err(Error::custom)?;
        }
        Ok(self.0)
    }
}
