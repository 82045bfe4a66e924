//! Bytes that are in memory or still in a file, and tensors made of them.

use std::ops::Range;
use std::path::Path;

use buffa::bytes::Bytes;
use ndtensor::{DType, MappedFile, Result, Tensor};

/// A file, or a part of one.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Source {
    InMemory(Bytes),
    InFile(MappedFile, Range<usize>),
}

impl Source {
    /// Opens a regular file, and reads all of it unless that is to happen `on_demand`.
    pub fn open(path: &Path, on_demand: bool) -> Result<Self> {
        let file = MappedFile::open(path)?;
        let source = Self::InFile(file.clone(), 0..file.len());
        if on_demand { Ok(source) } else { source.read().map(Self::InMemory) }
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        match self {
            Self::InMemory(bytes) => bytes.len(),
            Self::InFile(_, range) => range.len(),
        }
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A part of the bytes, if it exists.
    pub fn slice(&self, part: Range<usize>) -> Option<Self> {
        (part.start <= part.end && part.end <= self.len()).then(|| match self {
            Self::InMemory(bytes) => Self::InMemory(bytes.slice(part)),
            Self::InFile(file, all) => {
                Self::InFile(file.clone(), all.start + part.start..all.start + part.end)
            }
        })
    }

    /// All the bytes, in memory.
    pub fn read(&self) -> Result<Bytes> {
        match self {
            Self::InMemory(bytes) => Ok(bytes.clone()),
            Self::InFile(file, range) => file.read(range.clone()).map(Bytes::from),
        }
    }

    /// A tensor of the bytes, which stay where they are if they can.
    pub fn tensor(&self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        match self {
            // Protobuf aligns nothing, and packing such weights needs no copy of them to be kept.
            Self::InMemory(bytes) if !bytes.as_ptr().addr().is_multiple_of(dtype.size()) => {
                MappedFile::from_shared(bytes.clone()).tensor(dtype, shape, 0..bytes.len())
            }
            Self::InMemory(bytes) => Tensor::from_shared(dtype, shape, bytes.clone()),
            Self::InFile(file, range) => file.tensor(dtype, shape, range.clone()),
        }
    }
}

/// Lends a tensor's elements to a message that is to be written, which saves a copy.
pub fn bytes_of(tensor: &Tensor) -> Result<Bytes> {
    struct Loaded(Tensor);
    impl AsRef<[u8]> for Loaded {
        fn as_ref(&self) -> &[u8] {
            self.0.as_bytes().expect("bytes that were read once stay in memory")
        }
    }
    tensor.as_bytes()?;
    Ok(Bytes::from_owner(Loaded(tensor.clone())))
}
