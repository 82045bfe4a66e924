//! Cheap questions about constants. None of them reads a whole weight unless it must.

use std::fmt;
use std::hash::{Hash, Hasher};

use ndtensor::{ByteString, DType, Tensor};

/// The elements of a tensor of one of the two index types.
pub(crate) fn integers(tensor: &Tensor) -> Option<Vec<i64>> {
    match tensor.dtype() {
        DType::I32 => Some(tensor.as_slice::<i32>().ok()?.iter().map(|&n| n.into()).collect()),
        DType::I64 => tensor.to_vec().ok(),
        _ => None,
    }
}

/// Whether two tensors are equal bit for bit.
pub(crate) fn identical(a: &Tensor, b: &Tensor) -> bool {
    a.dtype() == b.dtype()
        && a.shape() == b.shape()
        && match (a.as_bytes(), b.as_bytes()) {
            (Ok(a), Ok(b)) => std::ptr::eq(a, b) || a == b,
            _ => a == b,
        }
}

/// Hashes the type, the shape and both ends of the contents.
pub(crate) fn hash_sample(tensor: &Tensor, hasher: &mut impl Hasher) {
    const SAMPLE: usize = 128;
    (tensor.dtype(), tensor.shape()).hash(hasher);
    if let Ok(bytes) = tensor.as_bytes() {
        let (head, rest) = bytes.split_at(bytes.len().min(SAMPLE));
        (head, &rest[rest.len().saturating_sub(SAMPLE)..]).hash(hasher);
    } else if let Ok(strings) = tensor.as_slice::<ByteString>() {
        strings[..strings.len().min(SAMPLE)].hash(hasher);
    }
}

/// Writes the type and the shape, and the elements if they are few.
pub(crate) fn write_brief(f: &mut fmt::Formatter<'_>, tensor: &Tensor) -> fmt::Result {
    write!(f, "{}{:?}", tensor.dtype(), tensor.shape())?;
    if tensor.len() > 8 {
        return Ok(());
    }
    match tensor.reshape(&[tensor.len()]) {
        Ok(flat) if tensor.rank() > 1 => write!(f, " {flat}"),
        _ => write!(f, " {tensor}"),
    }
}
