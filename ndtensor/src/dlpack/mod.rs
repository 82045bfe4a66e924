//! Exchanging tensors with other libraries through [DLPack](https://dmlc.github.io/dlpack/latest/),
//! in its versioned form and its legacy one.
//!
//! A [`Managed`] owns a DLPack tensor. Across a C boundary it travels as a pointer, through
//! [`Managed::into_raw`] and [`Managed::from_raw`].
//!
//! ```
//! use ndtensor::Tensor;
//! use ndtensor::dlpack::Managed;
//!
//! let tensor = Tensor::full(&[8, 8], 1.5f32)?;
//! let pointer = tensor.clone().into_dlpack()?.into_raw();
//!
//! // SAFETY: the pointer is to a valid DLPack tensor that nobody else owns.
//! let imported = Tensor::from_dlpack(unsafe { Managed::from_raw(pointer) })?;
//! assert!(imported.shares_data(&tensor));
//! # Ok::<(), ndtensor::Error>(())
//! ```
#![allow(unsafe_code)]

mod export;
mod ffi;
mod import;

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

pub use self::ffi::{
    DLDataType, DLDevice, DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor,
};
use crate::Result;
use crate::error::Format;

const DLPACK: Format = Format("DLPack");

/// Owns a DLPack tensor, and calls its deleter when dropped.
#[derive(Debug)]
pub struct Managed<M: Abi = DLManagedTensorVersioned>(NonNull<M>);

// SAFETY: `from_raw` demands that any thread may read the tensor and call its deleter.
unsafe impl<M: Abi> Send for Managed<M> {}
// SAFETY: a shared handle only reads.
unsafe impl<M: Abi> Sync for Managed<M> {}

impl<M: Abi> Managed<M> {
    /// Takes over a tensor from its producer.
    ///
    /// # Safety
    /// The tensor must be valid by DLPack's rules, and the caller must own it. Until its deleter
    /// is called, which may happen on any thread, neither it nor its elements may change.
    pub unsafe fn from_raw(tensor: NonNull<M>) -> Self {
        Self(tensor)
    }

    /// Hands the tensor to a consumer, who has to call its deleter once.
    #[must_use = "the tensor leaks unless its deleter is called"]
    pub fn into_raw(self) -> NonNull<M> {
        ManuallyDrop::new(self).0
    }
}

impl<M: Abi> Drop for Managed<M> {
    fn drop(&mut self) {
        // SAFETY: the handle owns a valid tensor, and this is its last use.
        unsafe {
            if let Some(deleter) = M::deleter(self.0) {
                deleter(self.0.as_ptr());
            }
        }
    }
}

/// One of DLPack's two managed structs: [`DLManagedTensorVersioned`] or [`DLManagedTensor`].
pub trait Abi: sealed::Fields + 'static {}

impl Abi for DLManagedTensorVersioned {}
impl Abi for DLManagedTensor {}

mod sealed {
    use super::*;

    /// Reads one field at a time, since a struct of another major version may be laid out
    /// otherwise past its deleter. `this` must point to a valid tensor.
    pub trait Fields: Sized {
        unsafe fn deleter(this: NonNull<Self>) -> Option<unsafe extern "C" fn(*mut Self)>;
        unsafe fn description(this: NonNull<Self>) -> Result<DLTensor>;
    }

    impl Fields for DLManagedTensorVersioned {
        unsafe fn deleter(this: NonNull<Self>) -> Option<unsafe extern "C" fn(*mut Self)> {
            // SAFETY: the tensor is valid, and every version has its deleter in this place.
            unsafe { (*this.as_ptr()).deleter }
        }

        unsafe fn description(this: NonNull<Self>) -> Result<DLTensor> {
            // SAFETY: the tensor is valid, and every version starts with its number.
            let DLPackVersion { major, minor } = unsafe { (*this.as_ptr()).version };
            if major != DLPackVersion::CURRENT.major {
                return Err(DLPACK.unsupported(format!("version {major}.{minor}")));
            }
            // SAFETY: the major version is the one that this struct describes.
            Ok(unsafe { (*this.as_ptr()).dl_tensor })
        }
    }

    impl Fields for DLManagedTensor {
        unsafe fn deleter(this: NonNull<Self>) -> Option<unsafe extern "C" fn(*mut Self)> {
            // SAFETY: the tensor is valid.
            unsafe { this.as_ref() }.deleter
        }

        unsafe fn description(this: NonNull<Self>) -> Result<DLTensor> {
            // SAFETY: the tensor is valid.
            Ok(unsafe { this.as_ref() }.dl_tensor)
        }
    }
}
