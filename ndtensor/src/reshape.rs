//! Adding, dropping and resizing axes, which copies nothing.

use crate::shape::to_shape;
use crate::{Error, Result, Tensor};

impl Tensor {
    /// The length of an axis. Fails if there is no such axis.
    pub fn len_of(&self, axis: usize) -> Result<usize> {
        let len = self.shape().get(axis).copied();
        len.ok_or_else(|| Error::AxisOutOfRange { axis, shape: self.shape().to_vec() })
    }

    /// As [`reshape`](Self::reshape), where one length may be -1 for what the others leave.
    ///
    /// ```
    /// let values: ndtensor::Tensor = (0..12).collect();
    /// assert_eq!(values.reshape_inferring(&[-1, 4])?.shape(), [3, 4]);
    /// assert!(values.reshape_inferring(&[-1, 5]).is_err());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn reshape_inferring(&self, shape: &[isize]) -> Result<Tensor> {
        let given = || shape.iter().filter_map(|&len| usize::try_from(len).ok());
        let rest = self.len().checked_div(given().fold(1, usize::saturating_mul));
        let rest = rest.filter(|_| given().count() + 1 == shape.len());
        let length = |&len: &isize| if len == -1 { rest } else { len.try_into().ok() };
        let lengths: Option<Vec<usize>> = shape.iter().map(length).collect();
        let reshaped = lengths.and_then(|lengths| self.reshape(&lengths).ok());
        reshaped.ok_or_else(|| Error::unsuitable(self.shape(), format!("cannot become {shape:?}")))
    }

    /// Adds an axis of length 1, which becomes axis number `axis`: NumPy's `expand_dims`.
    ///
    /// ```
    /// let batch = ndtensor::Tensor::from([1, 2, 3]).insert_axis(0)?;
    /// assert_eq!(batch.shape(), [1, 3]);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn insert_axis(&self, axis: usize) -> Result<Tensor> {
        if axis != self.rank() {
            self.len_of(axis)?;
        }
        let mut shape = to_shape(self.shape());
        shape.insert(axis, 1);
        self.reshape(&shape)
    }

    /// Drops every axis of length 1. To drop one, take `index_axis(axis, 0)`.
    ///
    /// ```
    /// assert_eq!(ndtensor::Tensor::from([[[1], [2]]]).squeeze(), [1, 2].into());
    /// ```
    #[must_use]
    pub fn squeeze(&self) -> Tensor {
        let mut shape = to_shape(self.shape());
        shape.retain(|len| *len != 1);
        self.reshape(&shape).expect("axes of length 1 add no elements")
    }
}
