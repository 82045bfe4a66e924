//! The bytes of a file, mapped or read, and tensors that share them.

use std::io;
use std::path::Path;

use buffa::bytes::Bytes;
use ndtensor::{DType, MappedFile, Tensor};

use crate::error::{Error, Fault, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    /// What to call it in messages.
    name: String,
    bytes: Bytes,
    map: Option<MappedFile>,
}

impl Source {
    pub(crate) fn open(path: &Path, mapped: bool) -> Result<Self> {
        let name = path.display().to_string();
        if mapped {
            let map = MappedFile::open(path).map_err(Error::io(path))?;
            return Ok(Source { name, bytes: Bytes::from_owner(map.clone()), map: Some(map) });
        }
        let bytes = read_regular_file(path).map_err(Error::io(path))?;
        Ok(Source { name, bytes: bytes.into(), map: None })
    }

    pub(crate) fn in_memory(bytes: Vec<u8>) -> Self {
        Source { name: "the data".into(), bytes: bytes.into(), map: None }
    }

    pub(crate) fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The error for a file that is not what it should be.
    pub(crate) fn is_not(&self, format: &'static str, fault: impl Into<Fault>) -> Error {
        Error::Format { file: self.name.clone(), format, reason: fault.into().to_string() }
    }

    /// A tensor over `content`, which stays in the file if it is part of it.
    pub(crate) fn tensor(
        &self,
        dtype: DType,
        shape: &[usize],
        content: Bytes,
    ) -> Result<Tensor, Fault> {
        Ok(match self.map.as_ref().and_then(|file| Some((file, file.range_of(&content)?))) {
            Some((file, range)) => file.tensor(dtype, shape, range)?,
            None => Tensor::from_shared(dtype, shape, content)?,
        })
    }

    /// Hands back the pages that parsing touched.
    pub(crate) fn release(&self) {
        if let Some(map) = &self.map {
            map.release(0..self.bytes.len());
        }
    }
}

/// A pipe or a device might never end.
fn read_regular_file(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    std::fs::read(path)
}
