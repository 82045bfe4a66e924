//! Taking a tensor from a DLPack producer.

use std::slice;
use std::sync::Arc;

use super::{Abi, DLDataType, DLDevice, DLPACK, DLTensor, Managed};
use crate::shape::element_count;
use crate::{DType, Device, DeviceKind, Error, Result, Tensor, strided};

impl Tensor {
    /// Imports a tensor in main memory, versioned or legacy.
    ///
    /// Compact, row-major, aligned data is used in place and never written to; the deleter is
    /// called when the last tensor that shares it is gone. Other layouts are copied, and the
    /// deleter is called at once, as it is on failure.
    pub fn from_dlpack<M: Abi>(managed: Managed<M>) -> Result<Self> {
        // SAFETY: a handle owns a valid tensor, which stays as it is until the handle is dropped.
        unsafe { import(&M::description(managed.0)?, Arc::new(managed)) }
    }
}

/// # Safety
/// `source` must be valid, and its elements unchanged, for as long as `owner` lives.
unsafe fn import(source: &DLTensor, owner: Arc<dyn Send + Sync>) -> Result<Tensor> {
    let cpu_id = cpu_id(source.device)?;
    let dtype = dtype(source.dtype)?;
    let rank = usize::try_from(source.ndim).map_err(|_| DLPACK.malformed("a negative rank"))?;
    // SAFETY: in a valid tensor, each of these is null or points to `ndim` values.
    let (shape, strides) = unsafe { (axes(source.shape, rank)?, axes(source.strides, rank)?) };
    let shape: Vec<usize> = shape.ok_or_else(|| DLPACK.malformed("the shape is null"))?;
    let len = element_count(dtype, &shape)?;
    if len == 0 {
        return Ok(Tensor::zeros(dtype, &shape)?.on_cpu(cpu_id));
    }
    if source.data.is_null() {
        return Err(DLPACK.malformed("the data is null"));
    }
    let offset = isize::try_from(source.byte_offset)
        .map_err(|_| DLPACK.malformed("the byte offset overflows"))?;
    let first = source.data.cast::<u8>().cast_const().wrapping_offset(offset);

    // SAFETY: `first` is the first element, and the layout is the producer's.
    let tensor = unsafe {
        match strides.filter(|strides| !is_row_major(&shape, strides)) {
            Some(strides) => gather(dtype, &shape, &strides, first)?,
            None => {
                let bytes = slice::from_raw_parts(first, len * dtype.size());
                Tensor::from_lent(dtype, &shape, bytes, owner)?
            }
        }
    };
    Ok(tensor.on_cpu(cpu_id))
}

/// # Safety
/// Every element that the shape and strides reach from `first` must be readable.
unsafe fn gather(
    dtype: DType,
    shape: &[usize],
    strides: &[isize],
    first: *const u8,
) -> Result<Tensor> {
    let reach = shape.iter().zip(strides).fold(0usize, |reach, (dim, stride)| {
        reach.saturating_add((dim - 1).saturating_mul(stride.unsigned_abs()))
    });
    if reach.saturating_mul(dtype.size()) > isize::MAX as usize {
        return Err(DLPACK.malformed(format!("the strides {strides:?} overflow")));
    }
    // A foreign `bool` may be any byte.
    let stored = if dtype == DType::Bool { DType::U8 } else { dtype };
    let mut tensor = Tensor::zeros(stored, shape)?;
    // SAFETY: `strided::gather` asks only for the offsets of elements.
    let item_at =
        |at, size| unsafe { slice::from_raw_parts(first.offset(at * size as isize), size) };
    strided::gather(shape, strides, dtype.size(), item_at, tensor.as_bytes_mut()?);
    tensor.cast(dtype)
}

/// An axis of length one is never stepped along, so its stride may be anything.
fn is_row_major(shape: &[usize], strides: &[isize]) -> bool {
    let compact = strided::compact_strides(shape.iter().rev());
    let mut axes = shape.iter().zip(strides).rev().zip(compact);
    axes.all(|((&dim, &stride), compact)| dim == 1 || stride == compact)
}

/// # Safety
/// `values` must be null or point to `rank` values.
unsafe fn axes<T: TryFrom<i64>>(values: *const i64, rank: usize) -> Result<Option<Vec<T>>> {
    if rank == 0 {
        return Ok(Some(Vec::new()));
    }
    if values.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise.
    let values = unsafe { slice::from_raw_parts(values, rank) };
    let converted: Result<_, _> = values.iter().map(|&value| T::try_from(value)).collect();
    converted.map(Some).map_err(|_| DLPACK.malformed(format!("{values:?} is out of range")))
}

fn cpu_id(device: DLDevice) -> Result<i32> {
    match DeviceKind::from_code(device.device_type) {
        Some(DeviceKind::Cpu) => Ok(device.device_id),
        Some(DeviceKind::CudaHost | DeviceKind::RocmHost) => Ok(0),
        Some(kind) => Err(Error::UnsupportedDevice(Device::new(kind, device.device_id))),
        None => Err(DLPACK.unsupported(format!("the device type {}", device.device_type))),
    }
}

fn dtype(foreign: DLDataType) -> Result<DType> {
    let DLDataType { code, bits, lanes } = foreign;
    let known = DType::ALL.iter().find(|&&dtype| DLDataType::of(dtype) == Some(foreign));
    known.copied().ok_or_else(|| {
        DLPACK.unsupported(format!("the dtype of code {code}, {bits} bits and {lanes} lanes"))
    })
}
