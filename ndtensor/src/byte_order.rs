//! Stored data is little-endian, whatever the machine.

use std::borrow::Cow;

use crate::{Result, Tensor};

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

/// Mends a tensor that was made of little-endian bytes.
#[cfg(any(feature = "safetensors", feature = "serde", feature = "torch"))]
pub(crate) fn from_little_endian(mut tensor: Tensor) -> Result<Tensor> {
    let dtype = tensor.dtype();
    if cfg!(target_endian = "big") && dtype.size() > 1 {
        swap_bytes(tensor.as_bytes_mut()?, dtype.component_size());
    }
    Ok(tensor)
}
