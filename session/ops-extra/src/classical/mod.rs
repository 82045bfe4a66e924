//! Classical machine learning: trees, support vector machines, and the steps before and after them.

pub mod categories;
pub mod features;
pub mod forest;
pub mod map;
pub mod scores;
pub mod svm;

use ndtensor::Tensor;
use runtime::{OpResult, bail};

/// How many rows there are, and how long each is. A vector is one row.
fn rows_of(tensor: &Tensor) -> OpResult<(usize, usize)> {
    match *tensor.shape() {
        [width] => Ok((1, width)),
        [rows, width] => Ok((rows, width)),
        ref shape => bail!("it takes one row or a matrix of rows, not the shape {shape:?}"),
    }
}
