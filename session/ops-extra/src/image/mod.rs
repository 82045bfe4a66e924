//! Ops on images, besides resizing, convolution and pooling.

pub mod boxes;
pub mod color;
#[cfg(feature = "image-files")]
pub mod files;
pub mod patches;
pub mod regions;
mod samples;
pub mod suppression;
pub mod warp;

use ndtensor::Tensor;
use runtime::{Fault, OpResult};

/// The shape of an operand that must have `N` axes.
pub(crate) fn sizes_of<const N: usize>(tensor: &Tensor, what: &str) -> OpResult<[usize; N]> {
    let shape = tensor.shape();
    shape
        .try_into()
        .map_err(|_| Fault::new(format_args!("{what} must have {N} axes, not {shape:?}")))
}
