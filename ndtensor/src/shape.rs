//! Shapes, and the one place where their sizes are checked for overflow.

use std::ops::{Bound, Range, RangeBounds};

use smallvec::SmallVec;

use crate::{DType, Error, Result};

const INLINE_RANK: usize = 5;

pub(crate) type Shape = SmallVec<[usize; INLINE_RANK]>;

/// `Shape::from_slice`, without a call to `memcpy` for a few words.
#[inline]
pub(crate) fn to_shape(dims: &[usize]) -> Shape {
    if dims.len() > INLINE_RANK {
        return Shape::from_slice(dims);
    }
    let padded = std::array::from_fn(|axis| dims.get(axis).copied().unwrap_or(0));
    Shape::from_buf_and_len(padded, dims.len())
}

/// The number of elements of `shape`.
///
/// As in NumPy, the size in bytes must fit in an `isize` even with the zero axes left out. So no
/// product of a tensor's dimensions, and no stride, can overflow.
#[inline]
pub(crate) fn element_count(dtype: DType, shape: &[usize]) -> Result<usize> {
    let mut span = dtype.size();
    let mut count = 1usize;
    for &dim in shape {
        span = span.saturating_mul(dim.max(1));
        count = count.wrapping_mul(dim);
    }
    if span > isize::MAX as usize {
        return Err(too_large(dtype, shape));
    }
    Ok(count)
}

/// Checks that `shape` has exactly `found` elements.
#[inline]
pub(crate) fn check_len(dtype: DType, shape: &[usize], found: usize) -> Result<()> {
    let expected = element_count(dtype, shape)?;
    if expected != found {
        return Err(Error::LengthMismatch { shape: shape.to_vec(), expected, found });
    }
    Ok(())
}

/// Checks that `found` raw bytes make a tensor of this dtype and shape.
pub(crate) fn check_byte_len(dtype: DType, shape: &[usize], found: usize) -> Result<()> {
    if dtype == DType::String {
        return Err(Error::UnsupportedDType { operation: "reading raw bytes", dtype });
    }
    let expected = element_count(dtype, shape)? * dtype.size();
    if expected != found {
        return Err(Error::ByteLengthMismatch { dtype, shape: shape.to_vec(), expected, found });
    }
    Ok(())
}

/// The range that `bounds` stand for on an axis of this length, which it may pass.
#[inline]
pub(crate) fn to_range(bounds: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match bounds.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match bounds.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    start..end
}

#[cold]
pub(crate) fn too_large(dtype: DType, shape: &[usize]) -> Error {
    Error::TooLarge { dtype, shape: shape.to_vec() }
}
