//! Joining tensors and permuting axes, which copy elements into a new order.

use std::borrow::Borrow;

use crate::shape::{to_shape, too_large};
use crate::strided::compact_strides;
use crate::{ByteString, Complex32, Complex64, DType, Element, Error, Result, Tensor};

/// A transpose reads this many rows side by side, so that both ends use whole cache lines.
const TILE: usize = 16;

impl Tensor {
    /// Joins tensors along `axis`. Fails unless their dtypes and all their other axes agree.
    ///
    /// ```
    /// # use ndtensor::Tensor;
    /// let (left, right) = (Tensor::from([[1], [4]]), Tensor::from([[2, 3], [5, 6]]));
    /// assert_eq!(Tensor::concat(&[&left, &right], 1)?, [[1, 2, 3], [4, 5, 6]].into());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn concat(parts: &[impl Borrow<Tensor>], axis: usize) -> Result<Tensor> {
        concat(&Vec::from_iter(parts.iter().map(Borrow::borrow)), axis)
    }

    /// Joins tensors of one dtype and shape along a new axis, which becomes axis number `axis`.
    ///
    /// ```
    /// # use ndtensor::Tensor;
    /// let samples = [Tensor::from([1, 2]), Tensor::from([3, 4])];
    /// assert_eq!(Tensor::stack(&samples, 0)?, [[1, 2], [3, 4]].into());
    /// assert_eq!(Tensor::stack(&samples, 1)?, [[1, 3], [2, 4]].into());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn stack(parts: &[impl Borrow<Tensor>], axis: usize) -> Result<Tensor> {
        let expected = parts.first().ok_or(Error::NothingToConcatenate)?.borrow().shape();
        let widen = |part: &Tensor| match part.shape() {
            found if found == expected => part.insert_axis(axis),
            found => Err(Error::ShapeMismatch { expected: expected.into(), found: found.into() }),
        };
        let parts: Result<Vec<_>> = parts.iter().map(Borrow::borrow).map(widen).collect();
        Self::concat(&parts?, axis)
    }

    /// A copy whose axis `k` is axis `axes[k]` of this tensor. Fails unless each is named once.
    ///
    /// ```
    /// # use ndtensor::{DType, Tensor};
    /// let channels_last = Tensor::zeros(DType::U8, &[480, 640, 3])?;
    /// assert_eq!(channels_last.permuted_axes(&[2, 0, 1])?.shape(), [3, 480, 640]);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn permuted_axes(&self, axes: &[usize]) -> Result<Tensor> {
        let mut sorted = axes.to_vec();
        sorted.sort_unstable();
        if !sorted.into_iter().eq(0..self.rank()) {
            let problem = format!("needs each of its axes named once, and not {axes:?}");
            return Err(Error::unsuitable(self.shape(), problem));
        }
        let shape: Vec<usize> = axes.iter().map(|&axis| self.shape()[axis]).collect();
        let long = || axes.iter().copied().filter(|&axis| self.shape()[axis] != 1);
        if long().is_sorted() {
            return self.reshape(&shape);
        }
        let strides = compact_strides(self.shape().iter().rev());
        let walk = long().map(|axis| (self.shape()[axis], strides[self.rank() - 1 - axis] as _));
        moved(&[self], &shape, Permute(walk.collect()))
    }

    /// A copy with the axes in reverse order, as NumPy's `.T`.
    ///
    /// ```
    /// let table = ndtensor::Tensor::from([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(table.transpose()?, [[1, 4], [2, 5], [3, 6]].into());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn transpose(&self) -> Result<Tensor> {
        self.permuted_axes(&Vec::from_iter((0..self.rank()).rev()))
    }
}

/// A way to fill a tensor from others, whatever their elements are. The target is never empty.
pub(crate) trait Mover {
    fn apply<T: Clone>(&self, sources: &[&[T]], target: &mut [T]);
}

/// Runs a mover on tensors of one dtype. Numbers of one width share its code.
pub(crate) fn moved(sources: &[&Tensor], shape: &[usize], mover: impl Mover) -> Result<Tensor> {
    fn run<W: Element>(sources: &[&Tensor], target: &mut Tensor, mover: impl Mover) -> Result<()> {
        let sources: Result<Vec<&[W]>> = sources.iter().map(|source| source.as_bits()).collect();
        mover.apply(&sources?, target.as_bits_mut()?);
        Ok(())
    }
    let dtype = sources[0].dtype();
    let mut target = Tensor::zeros(dtype, shape)?.on_cpu(sources[0].device().id());
    let run = match (dtype, dtype.size()) {
        _ if target.is_empty() => return Ok(target),
        (DType::String, _) => run::<ByteString>,
        (DType::Bool, _) => run::<bool>,
        (DType::C64, _) => run::<Complex32>,
        (DType::C128, _) => run::<Complex64>,
        (_, 1) => run::<u8>,
        (_, 2) => run::<u16>,
        (_, 4) => run::<u32>,
        _ => run::<u64>,
    };
    run(sources, &mut target, mover).map(|()| target)
}

fn concat(parts: &[&Tensor], axis: usize) -> Result<Tensor> {
    let (&first, rest) = parts.split_first().ok_or(Error::NothingToConcatenate)?;
    first.len_of(axis)?;
    if rest.is_empty() {
        return Ok(first.clone());
    }
    let mut shape = to_shape(first.shape());
    for part in rest {
        check_joinable(first, part, axis)?;
        let joined = shape[axis].checked_add(part.shape()[axis]);
        shape[axis] = joined.ok_or_else(|| too_large(first.dtype(), &shape))?;
    }
    moved(parts, &shape, Interleave { rounds: shape[..axis].iter().product() })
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

/// Cuts each source into `rounds` runs, and lays down the first run of each, then the second...
struct Interleave {
    rounds: usize,
}

impl Mover for Interleave {
    fn apply<T: Clone>(&self, sources: &[&[T]], target: &mut [T]) {
        let (round_len, mut offset) = (target.len() / self.rounds, 0);
        for source in sources.iter().filter(|source| !source.is_empty()) {
            let run_len = source.len() / self.rounds;
            for (round, run) in target.chunks_exact_mut(round_len).zip(source.chunks_exact(run_len))
            {
                round[offset..offset + run_len].clone_from_slice(run);
            }
            offset += run_len;
        }
    }
}

/// The length of each axis of the target, with its stride in the source. None has length 1, which
/// bounds the recursion.
struct Permute(Vec<(usize, usize)>);

impl Mover for Permute {
    fn apply<T: Clone>(&self, sources: &[&[T]], target: &mut [T]) {
        permute(&self.0, sources[0], target);
    }
}

fn permute<T: Clone>(axes: &[(usize, usize)], source: &[T], target: &mut [T]) {
    match *axes {
        [(_, 1)] => target.clone_from_slice(&source[..target.len()]),
        [(_, row_stride), (len, stride)] if stride != 1 => {
            for first in (0..len).step_by(TILE) {
                let columns = first..len.min(first + TILE);
                for (number, row) in target.chunks_exact_mut(len).enumerate() {
                    for (column, slot) in columns.clone().zip(&mut row[columns.clone()]) {
                        *slot = source[number * row_stride + column * stride].clone();
                    }
                }
            }
        }
        [(len, stride), ref inner @ ..] => {
            for (index, part) in target.chunks_exact_mut(target.len() / len).enumerate() {
                permute(inner, &source[index * stride..], part);
            }
        }
        [] => target[0] = source[0].clone(),
    }
}
