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

/// A tensor of an index type with these elements, if they fit.
pub(crate) fn from_integers(dtype: DType, shape: &[usize], numbers: Vec<i64>) -> Option<Tensor> {
    match dtype {
        DType::I32 => {
            let narrow: Result<Vec<i32>, _> = numbers.into_iter().map(i32::try_from).collect();
            Tensor::from_vec(shape, narrow.ok()?).ok()
        }
        DType::I64 => Tensor::from_vec(shape, numbers).ok(),
        _ => None,
    }
}

/// Whether the one element of a boolean or integer tensor is other than zero.
pub(crate) fn truth(tensor: &Tensor) -> Option<bool> {
    let is_flag =
        tensor.len() == 1 && (tensor.dtype() == DType::Bool || tensor.dtype().is_integer());
    Some(tensor.as_bytes().ok().filter(|_| is_flag)?.iter().any(|&byte| byte != 0))
}

/// Whether a tensor of real numbers holds nothing but `number`. It stops at the first that differs.
pub(crate) fn is_filled_with(tensor: &Tensor, number: i32) -> bool {
    let dtype = tensor.dtype();
    let matches = || {
        let element = Tensor::scalar(number).cast(dtype).ok()?;
        let element = element.as_bytes().ok()?;
        Some(tensor.as_bytes().ok()?.chunks_exact(element.len()).all(|other| other == element))
    };
    (dtype.is_float() || dtype.is_integer()) && matches() == Some(true)
}

/// The bytes that a tensor takes in a file, the contents of strings included.
pub(crate) fn stored_bytes(tensor: &Tensor) -> usize {
    let strings = tensor.as_slice::<ByteString>().unwrap_or_default();
    strings.iter().fold(tensor.byte_len(), |total, string| total.saturating_add(string.len()))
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
