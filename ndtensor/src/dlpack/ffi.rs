//! DLPack's C structs, under their C names.

use std::ffi::c_void;

use crate::DType;

/// The version of the ABI that a tensor follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DLPackVersion {
    /// Changes when the layout does.
    pub major: u32,
    /// Changes when codes are added.
    pub minor: u32,
}

impl DLPackVersion {
    pub(super) const CURRENT: Self = Self { major: 1, minor: 3 };
}

/// Where a tensor's memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DLDevice {
    /// The code of a [`DeviceKind`](crate::DeviceKind).
    pub device_type: i32,
    /// The index among devices of that kind.
    pub device_id: i32,
}

/// An element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DLDataType {
    /// 0 for signed integers, 1 unsigned, 2 floats, 4 bfloat, 5 complex, 6 bool.
    pub code: u8,
    /// The width of one lane.
    pub bits: u8,
    /// More than one for an element that is a vector.
    pub lanes: u16,
}

impl DLDataType {
    pub(super) fn of(dtype: DType) -> Option<Self> {
        let code = match dtype {
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => 0,
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => 1,
            DType::F16 | DType::F32 | DType::F64 => 2,
            DType::BF16 => 4,
            DType::C64 | DType::C128 => 5,
            DType::Bool => 6,
            DType::String => return None,
        };
        Some(Self { code, bits: dtype.size() as u8 * 8, lanes: 1 })
    }
}

/// A description of a tensor, which owns nothing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DLTensor {
    /// The first element is `byte_offset` past this. Null if there are no elements.
    pub data: *mut c_void,
    /// Where `data` points.
    pub device: DLDevice,
    /// The number of axes.
    pub ndim: i32,
    /// The element type.
    pub dtype: DLDataType,
    /// The length of each axis.
    pub shape: *mut i64,
    /// The step of each axis, in elements. Before version 1.2, null meant compact and row-major.
    pub strides: *mut i64,
    /// The distance from `data` to the first element.
    pub byte_offset: u64,
}

/// A tensor with its owner, in the form that DLPack has had since version 1.0.
#[derive(Debug)]
#[repr(C)]
pub struct DLManagedTensorVersioned {
    /// Under an unknown major version, only `deleter` may be used.
    pub version: DLPackVersion,
    /// The producer's own.
    pub manager_ctx: *mut c_void,
    /// Frees the tensor, this struct included.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    /// Bits such as [`READ_ONLY`](Self::READ_ONLY).
    pub flags: u64,
    /// The tensor.
    pub dl_tensor: DLTensor,
}

impl DLManagedTensorVersioned {
    /// The flag that forbids the consumer to write to the elements.
    pub const READ_ONLY: u64 = 1;
}

/// A tensor with its owner, in the legacy form, which has no version and no flags.
#[derive(Debug)]
#[repr(C)]
pub struct DLManagedTensor {
    /// The tensor.
    pub dl_tensor: DLTensor,
    /// The producer's own.
    pub manager_ctx: *mut c_void,
    /// Frees the tensor, this struct included.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}
