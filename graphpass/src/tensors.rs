//! Cheap questions about constants. None of them reads a whole weight unless it must.

use std::fmt;
use std::hash::{Hash, Hasher};

use ndtensor::{ByteString, Complex32, Complex64, DType, Tensor, dispatch};

/// A multiple of every element's size.
const SAMPLE: usize = 128;
/// The text form leaves out the elements of a larger tensor.
const MAX_WRITTEN: usize = 8;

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
        let is_filled = |bytes: &[u8]| bytes.chunks_exact(element.len()).all(|it| it == element);
        Some(is_filled(&piece(tensor, 0, SAMPLE)?) && is_filled(tensor.as_bytes().ok()?))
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
        && match a.dtype() {
            DType::String => a == b,
            _ => a.shares_data(b) || have_same_bytes(a, b),
        }
}

/// Compares a piece at a time, so that weights stay in their file.
fn have_same_bytes(a: &Tensor, b: &Tensor) -> bool {
    const PIECE: usize = 64 << 10;
    (0..a.byte_len()).step_by(PIECE).all(|start| {
        piece(a, start, PIECE).is_some_and(|bytes| Some(bytes) == piece(b, start, PIECE))
    })
}

/// Hashes the type, the shape and both ends of the contents.
pub(crate) fn hash_sample(tensor: &Tensor, hasher: &mut impl Hasher) {
    (tensor.dtype(), tensor.shape()).hash(hasher);
    match tensor.as_slice::<ByteString>() {
        Ok(strings) => strings[..strings.len().min(SAMPLE)].hash(hasher),
        Err(_) => {
            let tail = tensor.byte_len().checked_sub(SAMPLE);
            (piece(tensor, 0, SAMPLE), tail.and_then(|start| piece(tensor, start, SAMPLE)))
                .hash(hasher);
        }
    }
}

/// Up to `len` bytes from `start` on.
fn piece(tensor: &Tensor, start: usize, len: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; len.min(tensor.byte_len() - start)];
    tensor.copy_bytes_to(start, &mut bytes).ok().map(|()| bytes)
}

/// Writes the type and the shape, and the exact elements if they are few or the flag `#` is set.
pub(crate) fn write(f: &mut fmt::Formatter<'_>, tensor: &Tensor) -> fmt::Result {
    write!(f, "{}{:?}", tensor.dtype(), tensor.shape())?;
    if tensor.len() > MAX_WRITTEN && !f.alternate() {
        return Ok(());
    }
    let texts: Result<Vec<String>, _> = dispatch!(tensor.dtype(),
        T in [Complex32, Complex64] => {
            tensor.as_slice().map(|all| all.iter().map(|z: &T| format!("{:?}", [z.re, z.im])).collect())
        },
        dtype => dispatch!(dtype, T => {
            tensor.as_slice().map(|all| all.iter().map(|x: &T| format!("{x:?}")).collect())
        }),
    );
    match texts {
        Ok(texts) if tensor.rank() == 0 => write!(f, " {}", texts[0]),
        Ok(texts) => write!(f, " [{}]", texts.join(", ")),
        Err(_) => Ok(()),
    }
}
