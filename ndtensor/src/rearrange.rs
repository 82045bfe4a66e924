//! Operations that copy elements into a new order.

use crate::shape::{to_shape, too_large};
use crate::{ByteString, DType, Error, Result, Tensor};

impl Tensor {
    /// Joins tensors along `axis`. Fails unless their dtypes and all their other axes agree.
    ///
    /// ```
    /// # use ndtensor::Tensor;
    /// let left = Tensor::from_vec(&[2, 1], vec![1, 4])?;
    /// let right = Tensor::from_vec(&[2, 2], vec![2, 3, 5, 6])?;
    /// assert_eq!(Tensor::concat(&[left, right], 1)?.as_slice::<i32>()?, [1, 2, 3, 4, 5, 6]);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn concat(parts: &[Tensor], axis: usize) -> Result<Tensor> {
        let (first, rest) = parts.split_first().ok_or(Error::NothingToConcatenate)?;
        let dtype = first.dtype();
        if axis >= first.rank() {
            return Err(Error::AxisOutOfRange { axis, shape: first.shape().to_vec() });
        }
        if rest.is_empty() {
            return Ok(first.clone());
        }
        let mut shape = to_shape(first.shape());
        for part in rest {
            check_joinable(first, part, axis)?;
            let joined = shape[axis].checked_add(part.shape()[axis]);
            shape[axis] = joined.ok_or_else(|| too_large(dtype, &shape))?;
        }
        let mut whole = Tensor::zeros(dtype, &shape)?.on_cpu(first.device().id());
        let rounds = shape[..axis].iter().product();
        match dtype {
            DType::String => {
                interleave(parts, Tensor::as_slice::<ByteString>, rounds, whole.as_mut_slice()?)?
            }
            DType::Bool => {
                interleave(parts, Tensor::as_slice::<bool>, rounds, whole.as_mut_slice()?)?
            }
            _ => interleave(parts, Tensor::as_bytes, rounds, whole.as_bytes_mut()?)?,
        }
        Ok(whole)
    }
}

fn check_joinable(first: &Tensor, part: &Tensor, axis: usize) -> Result<()> {
    if part.dtype() != first.dtype() {
        return Err(Error::DTypeMismatch { expected: first.dtype(), found: part.dtype() });
    }
    let mut expected = to_shape(first.shape());
    expected[axis] = part.shape().get(axis).copied().unwrap_or(expected[axis]);
    if *expected != *part.shape() {
        let found = part.shape().to_vec();
        return Err(Error::ShapeMismatch { expected: expected.to_vec(), found });
    }
    Ok(())
}

/// Cuts each part into `rounds` runs, and lays down the first run of each, then the second...
fn interleave<T: Clone>(
    parts: &[Tensor],
    elements: fn(&Tensor) -> Result<&[T]>,
    rounds: usize,
    whole: &mut [T],
) -> Result<()> {
    let mut offset = 0;
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let source = elements(part)?;
        let (run_len, round_len) = (source.len() / rounds, whole.len() / rounds);
        for (round, run) in whole.chunks_exact_mut(round_len).zip(source.chunks_exact(run_len)) {
            round[offset..offset + run_len].clone_from_slice(run);
        }
        offset += run_len;
    }
    Ok(())
}
