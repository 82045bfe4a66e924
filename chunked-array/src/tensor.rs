//! Ending in a tensor.

use ndtensor::{Element, Item, Tensor};

use crate::blocks::out_of_memory;
use crate::coalesce::copy_runs;
use crate::{ChunkedArray, Error, Result};

impl<T: Element> ChunkedArray<T> {
    /// Moves the elements into a tensor of shape `[rows, row_len]`, freeing the chunks as
    /// [`into_vec`](Self::into_vec) does. Fails unless they make whole rows of at least one.
    ///
    /// ```
    /// let points: chunked_array::ChunkedArray<f32> = (0..6u8).map(f32::from).collect();
    /// assert_eq!(points.into_tensor(3)?.shape(), [2, 3]);
    /// # Ok::<(), chunked_array::Error>(())
    /// ```
    pub fn into_tensor(self, row_len: usize) -> Result<Tensor> {
        let len = self.len();
        if len.checked_rem(row_len) != Some(0) {
            return Err(Error::PartialRow { len, row_len });
        }
        let fill = || -> ndtensor::Result<_> {
            let shape = [len / row_len, row_len];
            let mut tensor = Tensor::zeros(T::DTYPE, &shape)?;
            copy_runs(self.into_blocks(), tensor.as_mut_slice::<T>()?);
            Ok(tensor)
        };
        fill().map_err(|_| out_of_memory::<T>(len.max(row_len)))
    }
}

/// For rows whose width is in their type. Memory is freed as by [`ChunkedArray::into_vec`].
///
/// ```
/// use chunked_array::{ChunkedArray, ndtensor::Tensor};
///
/// let mut points = ChunkedArray::default();
/// points.push([0.5f32, 1.5, 2.5]);
/// points.push([3.5, 4.5, 5.5]);
/// assert_eq!(Tensor::try_from(points)?.shape(), [2, 3]);
/// # Ok::<(), chunked_array::Error>(())
/// ```
impl<T: Item> TryFrom<ChunkedArray<T>> for Tensor {
    type Error = Error;

    fn try_from(array: ChunkedArray<T>) -> Result<Self> {
        array.into_vec().map(Self::from)
    }
}
