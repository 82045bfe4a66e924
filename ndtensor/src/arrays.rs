//! Conversions between tensors and ndarray's arrays and views.

use ndarray::{Array, ArrayD, ArrayView, ArrayViewD, ArrayViewMutD, Dimension};

use crate::shape::to_shape;
use crate::{Element, Error, Result, Tensor};

const SHAPE_FITS: &str = "a tensor's shape matches its length and does not overflow";

impl Tensor {
    /// The elements as an ndarray view, without a copy. Fails unless they are of type `T`.
    ///
    /// ```
    /// # use ndtensor::Tensor;
    /// use ndtensor::ndarray::{Axis, array};
    ///
    /// let tensor = Tensor::try_from(array![[1, 2], [3, 4]])?;
    /// let column_sums = tensor.view::<i32>()?.sum_axis(Axis(0));
    /// assert_eq!(Tensor::try_from(column_sums)?, Tensor::vector(vec![4, 6]));
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn view<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        Ok(ArrayViewD::from_shape(self.shape(), self.as_slice()?).expect(SHAPE_FITS))
    }

    /// As [`view`](Self::view), for writing. Shared elements are copied first.
    pub fn view_mut<T: Element>(&mut self) -> Result<ArrayViewMutD<'_, T>> {
        let shape = to_shape(self.shape());
        Ok(ArrayViewMutD::from_shape(&*shape, self.as_mut_slice()?).expect(SHAPE_FITS))
    }

    /// The elements as an owned array; without a copy where [`into_vec`](Self::into_vec) needs
    /// none. Fails unless they are of type `T`.
    pub fn into_array<T: Element>(self) -> Result<ArrayD<T>> {
        let shape = to_shape(self.shape());
        Ok(ArrayD::from_shape_vec(&*shape, self.into_vec()?).expect(SHAPE_FITS))
    }
}

/// Takes over the array's memory if it is in row-major order, and copies it otherwise.
impl<T: Element, D: Dimension> TryFrom<Array<T, D>> for Tensor {
    type Error = Error;

    fn try_from(array: Array<T, D>) -> Result<Self> {
        if !array.is_standard_layout() {
            return array.view().try_into();
        }
        let (shape, len) = (to_shape(array.shape()), array.len());
        let (values, offset) = array.into_raw_vec_and_offset();
        let start = offset.unwrap_or(0);
        Tensor::vector(values).rows(start..start + len)?.into_shape(&shape)
    }
}

/// Copies the view's elements, whatever its strides.
impl<T: Element, D: Dimension> TryFrom<ArrayView<'_, T, D>> for Tensor {
    type Error = Error;

    fn try_from(view: ArrayView<'_, T, D>) -> Result<Self> {
        let mut tensor = Tensor::zeros(T::DTYPE, view.shape())?;
        tensor.view_mut()?.assign(&view.into_dyn());
        Ok(tensor)
    }
}

/// As [`Tensor::into_array`], and fails unless the rank is the array's.
///
/// ```
/// use ndtensor::{Tensor, ndarray::Array2};
///
/// let matrix = Array2::<i32>::try_from(Tensor::from([[1, 2], [3, 4]]))?;
/// assert_eq!(matrix[[1, 0]], 3);
/// # Ok::<(), ndtensor::Error>(())
/// ```
impl<T: Element, D: Dimension> TryFrom<Tensor> for Array<T, D> {
    type Error = Error;

    fn try_from(tensor: Tensor) -> Result<Self> {
        check_rank::<D>(&tensor)?;
        Ok(tensor.into_array()?.into_dimensionality().expect(SHAPE_FITS))
    }
}

/// As [`Tensor::view`], and fails unless the rank is the view's.
impl<'a, T: Element, D: Dimension> TryFrom<&'a Tensor> for ArrayView<'a, T, D> {
    type Error = Error;

    fn try_from(tensor: &'a Tensor) -> Result<Self> {
        check_rank::<D>(tensor)?;
        Ok(tensor.view()?.into_dimensionality().expect(SHAPE_FITS))
    }
}

fn check_rank<D: Dimension>(tensor: &Tensor) -> Result<()> {
    match D::NDIM.filter(|&rank| rank != tensor.rank()) {
        Some(rank) => Err(Error::unsuitable(tensor.shape(), format!("is not of rank {rank}"))),
        None => Ok(()),
    }
}
