//! Taking single elements, ranges and chosen indices along any axis.

use std::ops::{Range, RangeBounds};

use crate::rearrange::{Mover, moved};
use crate::shape::{to_range, to_shape};
use crate::{Element, Error, Result, Tensor};

impl Tensor {
    /// The element at an index for each axis. Fails unless it exists and is of type `T`.
    ///
    /// ```
    /// let mut table = ndtensor::Tensor::from([[1, 2], [3, 4]]);
    /// *table.get_mut::<i32>(&[1, 0])? += 10;
    /// assert_eq!(table.get::<i32>(&[1, 0])?, &13);
    /// assert!(table.get::<i32>(&[0, 2]).is_err());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn get<T: Element>(&self, index: &[usize]) -> Result<&T> {
        let offset = self.offset_of(index)?;
        Ok(&self.as_slice()?[offset])
    }

    /// As [`get`](Self::get), for writing. Shared elements are copied first.
    pub fn get_mut<T: Element>(&mut self, index: &[usize]) -> Result<&mut T> {
        let offset = self.offset_of(index)?;
        Ok(&mut self.as_mut_slice()?[offset])
    }

    /// A range of one axis. It shares the data if no earlier axis is longer than 1, as
    /// [`rows`](Self::rows) does, and is a copy otherwise.
    ///
    /// ```
    /// let table = ndtensor::Tensor::from([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(table.slice_axis(1, 1..)?, [[2, 3], [5, 6]].into());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn slice_axis(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Tensor> {
        self.slice_range(axis, to_range(range, self.len_of(axis)?))
    }

    /// What lies at one index of an axis, without that axis. It shares as a slice does.
    ///
    /// ```
    /// let table = ndtensor::Tensor::from([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(table.index_axis(1, 2)?, [3, 6].into());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn index_axis(&self, axis: usize, index: usize) -> Result<Tensor> {
        self.check_index(axis, index)?;
        let mut shape = to_shape(self.shape());
        shape.remove(axis);
        self.slice_range(axis, index..index + 1)?.into_shape(&shape)
    }

    /// A copy of these indices of an axis, in the order given. One may come twice.
    ///
    /// ```
    /// let embeddings = ndtensor::Tensor::from([[0, 0], [1, 10], [2, 20]]);
    /// assert_eq!(embeddings.select(0, &[2, 1, 2])?, [[2, 20], [1, 10], [2, 20]].into());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn select(&self, axis: usize, indices: &[usize]) -> Result<Tensor> {
        self.len_of(axis)?;
        indices.iter().try_for_each(|&index| self.check_index(axis, index))?;
        self.pick(axis, indices, 1)
    }

    fn slice_range(&self, axis: usize, range: Range<usize>) -> Result<Tensor> {
        let (before, rest) = self.shape().split_at(axis);
        if range.start > range.end || range.end > rest[0] {
            return Err(Error::SliceOutOfRange { range, axis, shape: self.shape().to_vec() });
        }
        if range.len() < rest[0] && before.iter().any(|&len| len != 1) {
            return self.pick(axis, &[range.start], range.len());
        }
        let mut shape = to_shape(self.shape());
        shape[axis] = range.len();
        let part = if range.len() == rest[0] { self } else { &self.reshape(rest)?.rows(range)? };
        part.reshape(&shape)
    }

    /// Copies `width` indices of an axis from each of `starts` on.
    fn pick(&self, axis: usize, starts: &[usize], width: usize) -> Result<Tensor> {
        let mut shape = to_shape(self.shape());
        shape[axis] = starts.len() * width;
        let rounds = shape[..axis].iter().product();
        moved(&[self], &shape, Pick { rounds, axis_len: self.shape()[axis], starts, width })
    }

    fn check_index(&self, axis: usize, index: usize) -> Result<()> {
        if index >= self.len_of(axis)? {
            return Err(Error::IndexOutOfRange { index, axis, shape: self.shape().to_vec() });
        }
        Ok(())
    }

    fn offset_of(&self, index: &[usize]) -> Result<usize> {
        if index.len() != self.rank() {
            let problem = format!("needs an index for each axis, and not {index:?}");
            return Err(Error::unsuitable(self.shape(), problem));
        }
        index.iter().enumerate().try_fold(0, |offset, (axis, &index)| {
            self.check_index(axis, index)?;
            Ok(offset * self.shape()[axis] + index)
        })
    }
}

struct Pick<'a> {
    /// The number of elements of the axes before the one that is picked from.
    rounds: usize,
    axis_len: usize,
    starts: &'a [usize],
    width: usize,
}

impl Mover for Pick<'_> {
    fn apply<T: Clone>(&self, sources: &[&[T]], target: &mut [T]) {
        let round_len = sources[0].len() / self.rounds;
        let stride = round_len / self.axis_len;
        let mut runs = target.chunks_exact_mut(self.width * stride);
        for round in sources[0].chunks_exact(round_len) {
            for (start, run) in self.starts.iter().zip(&mut runs) {
                match run {
                    [only] => *only = round[*start].clone(),
                    _ => run.clone_from_slice(&round[start * stride..][..run.len()]),
                }
            }
        }
    }
}
