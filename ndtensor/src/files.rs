//! What the file formats have in common: naming the tensor in an error, and byte order.

use std::borrow::Cow;
use std::collections::HashSet;

pub(crate) use crate::save::{in_file, save};
use crate::{Error, Result, Tensor};

/// Names the tensor in an error.
pub(crate) fn in_entry<T>(name: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| Error::InEntry { name: name.to_owned(), error: Box::new(error) })
}

pub(crate) fn check_unique<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|&name| !seen.insert(name)) {
        Some(name) => Err(Error::DuplicateName(name.to_owned())),
        None => Ok(()),
    }
}

/// Reverses the bytes of each `size`-byte number.
pub(crate) fn swap_bytes(bytes: &mut [u8], size: usize) {
    bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
}

pub(crate) fn little_endian_bytes(tensor: &Tensor) -> Result<Cow<'_, [u8]>> {
    let mut bytes = Cow::Borrowed(tensor.as_bytes()?);
    if cfg!(target_endian = "big") {
        swap_bytes(bytes.to_mut(), tensor.dtype().component_size());
    }
    Ok(bytes)
}
