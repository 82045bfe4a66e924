//! Printing tensors.

use std::fmt;

use crate::Tensor;
use crate::element::with_element;

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.len().min(100);
        with_element!(self.dtype(), T => {
            write!(f, "{:?}", &self.as_slice::<T>().map_err(|_| fmt::Error)?[..shown])
        })
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} {self}", self.dtype(), self.shape())
    }
}
