//! `OrtMemoryInfo`: where memory is, which here is always with the CPU.

use std::ffi::{CStr, c_char, c_int};

use crate::border::Out;
use crate::status::{Result, Status};

const NAME: &CStr = c"Cpu";
/// The CPU's number in `OrtMemoryInfoDeviceType`.
const CPU: c_int = 0;

/// The two kinds are only kept to be given back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MemoryInfo {
    allocator_kind: c_int,
    memory_kind: c_int,
}

impl MemoryInfo {
    /// `OrtDeviceAllocator` and `OrtMemTypeDefault`.
    pub const DEFAULT: &Self = &Self { allocator_kind: 0, memory_kind: 0 };

    pub fn create(name: &CStr, allocator: c_int, _id: c_int, memory: c_int) -> Result<Box<Self>> {
        if name != NAME {
            return Err(Status::lacking(format!("the device {name:?}")));
        }
        Self::create_cpu(allocator, memory)
    }

    pub fn create_cpu(allocator_kind: c_int, memory_kind: c_int) -> Result<Box<Self>> {
        Ok(Box::new(Self { allocator_kind, memory_kind }))
    }

    pub fn compare(&self, other: &Self) -> Result<c_int> {
        Ok(if self == other { 0 } else { -1 })
    }

    pub fn name(&self) -> Result<*const c_char> {
        Ok(NAME.as_ptr())
    }

    pub fn id(&self) -> Result<c_int> {
        Ok(0)
    }

    pub fn allocator_kind(&self) -> Result<c_int> {
        Ok(self.allocator_kind)
    }

    pub fn memory_kind(&self) -> Result<c_int> {
        Ok(self.memory_kind)
    }

    pub fn device_kind(&self, kind: Out<c_int>) {
        kind.write(CPU);
    }

    /// `OrtDeviceMemoryType_DEFAULT`.
    pub fn device_memory_kind(&self) -> c_int {
        0
    }

    /// The CPU has none.
    pub fn vendor_id(&self) -> u32 {
        0
    }
}
