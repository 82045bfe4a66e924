//! The compact form: the dtype, the shape, and runs of bytes. Numbers make one run, and each
//! string makes its own.

use std::fmt;

use serde::de::{Error as _, SeqAccess, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::byte_order::{from_little_endian, little_endian_bytes};
use crate::{ByteString, DType, Tensor};

pub(super) fn write<S: Serializer>(tensor: &Tensor, serializer: S) -> Result<S::Ok, S::Error> {
    let runs: Vec<Run<&[u8]>> = match tensor.as_slice::<ByteString>() {
        Ok(strings) => strings.iter().map(|string| Run(&**string)).collect(),
        Err(_) => {
            let bytes = little_endian_bytes(tensor).map_err(S::Error::custom)?;
            return (tensor.dtype(), tensor.shape(), &[Run(&*bytes)][..]).serialize(serializer);
        }
    };
    (tensor.dtype(), tensor.shape(), runs).serialize(serializer)
}

pub(super) fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tensor, D::Error> {
    let (dtype, shape, mut runs) = <(DType, Vec<usize>, Vec<Run<_>>)>::deserialize(deserializer)?;
    let tensor = match (dtype, runs.len()) {
        (DType::String, _) => {
            Tensor::from_vec(&shape, runs.into_iter().map(|run| ByteString::from(run.0)).collect())
        }
        (_, 1) => Tensor::from_shared(dtype, &shape, runs.remove(0).0).and_then(from_little_endian),
        (_, count) => return Err(D::Error::invalid_length(count, &"one run of bytes")),
    };
    tensor.map_err(D::Error::custom)
}

/// serde would take a plain slice one byte at a time.
struct Run<B>(B);

impl Serialize for Run<&[u8]> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl<'de> Deserialize<'de> for Run<Vec<u8>> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_byte_buf(Run(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Run<Vec<u8>> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bytes")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(bytes.to_vec()))
    }

    fn visit_byte_buf<E>(self, bytes: Vec<u8>) -> Result<Self, E> {
        Ok(Self(bytes))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut bytes: A) -> Result<Self, A::Error> {
        while let Some(byte) = bytes.next_element()? {
            self.0.push(byte);
        }
        Ok(self)
    }
}
