//! Giving a tensor to a DLPack consumer.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use super::ffi::*;
use super::{DLPACK, Managed};
use crate::strided::compact_strides;
use crate::{Result, Tensor};

impl Tensor {
    /// Exports the tensor without a copy. It is flagged read-only unless it
    /// [is unique](Self::is_unique). Fails for strings.
    pub fn into_dlpack(self) -> Result<Managed<DLManagedTensorVersioned>> {
        let writable = self.is_unique();
        let (dl_tensor, manager_ctx) = Context::leak(self, writable)?;
        Ok(manage(DLManagedTensorVersioned {
            version: DLPackVersion::CURRENT,
            manager_ctx,
            deleter: Some(delete_versioned),
            flags: if writable { 0 } else { DLManagedTensorVersioned::READ_ONLY },
            dl_tensor,
        }))
    }

    /// Exports the tensor in the legacy form. That cannot forbid writes, so the data is copied
    /// unless the tensor [is unique](Self::is_unique). Fails for strings.
    pub fn into_dlpack_legacy(self) -> Result<Managed<DLManagedTensor>> {
        let (dl_tensor, manager_ctx) = Context::leak(self, true)?;
        Ok(manage(DLManagedTensor { dl_tensor, manager_ctx, deleter: Some(delete_legacy) }))
    }
}

/// Everything that an exported description points into.
struct Context {
    tensor: Tensor,
    shape: Vec<i64>,
    strides: Vec<i64>,
}

impl Context {
    fn leak(mut tensor: Tensor, writable: bool) -> Result<(DLTensor, *mut c_void)> {
        let dtype = DLDataType::of(tensor.dtype())
            .ok_or_else(|| DLPACK.unsupported(format!("the dtype {}", tensor.dtype())))?;
        let ndim = i32::try_from(tensor.rank()).map_err(|_| DLPACK.unsupported("such a rank"))?;
        if writable {
            tensor.make_unique()?;
        }
        // Reads a mapped tensor now, while a failure leaks nothing.
        tensor.as_bytes()?;
        let shape = tensor.shape().iter().map(|&dim| dim as i64).collect();
        let strides = compact_strides(tensor.shape().iter().rev());
        let strides = strides.into_iter().rev().map(|stride| stride as i64).collect();

        // Small tensors hold their data themselves, so addresses are taken only after this move.
        let context = Box::into_raw(Box::new(Self { tensor, shape, strides }));
        // SAFETY: the context was just allocated, and nothing else refers to it.
        let Self { tensor, shape, strides } = unsafe { &mut *context };
        let device = tensor.device();
        let description = DLTensor {
            data: if tensor.is_empty() { ptr::null_mut() } else { tensor.as_mut_ptr()?.cast() },
            device: DLDevice { device_type: device.kind().code(), device_id: device.id() },
            ndim,
            dtype,
            shape: shape.as_mut_ptr(),
            strides: strides.as_mut_ptr(),
            byte_offset: 0,
        };
        Ok((description, context.cast()))
    }
}

fn manage<M: super::Abi>(tensor: M) -> Managed<M> {
    Managed(NonNull::from(Box::leak(Box::new(tensor))))
}

unsafe extern "C" fn delete_versioned(this: *mut DLManagedTensorVersioned) {
    // SAFETY: a deleter is called once, on its own tensor.
    unsafe { delete(this, |tensor| tensor.manager_ctx) }
}

unsafe extern "C" fn delete_legacy(this: *mut DLManagedTensor) {
    // SAFETY: a deleter is called once, on its own tensor.
    unsafe { delete(this, |tensor| tensor.manager_ctx) }
}

/// # Safety
/// `this` must be null, or an export from this module that has not been deleted.
unsafe fn delete<M>(this: *mut M, context: fn(&M) -> *mut c_void) {
    if !this.is_null() {
        // SAFETY: `manage` and `Context::leak` made both pointers from boxes.
        unsafe {
            let tensor = Box::from_raw(this);
            drop(Box::from_raw(context(&tensor).cast::<Context>()));
        }
    }
}
