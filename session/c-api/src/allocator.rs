//! `OrtAllocator`: ours, or a table of functions that the caller filled in.

use std::alloc::{self, Layout};
use std::ffi::{c_char, c_void};
use std::ptr::{self, NonNull};

use crate::border::{Argument, Unused};
use crate::environment::API_VERSION;
use crate::memory_info::MemoryInfo;
use crate::status::{Result, Status};

/// A cache line. A block of ours keeps its size in the line before it.
const ALIGNMENT: usize = 64;

type Allocate = unsafe extern "system" fn(*mut Functions, usize) -> *mut c_void;

/// The fields that an allocator of any version has.
#[repr(C)]
pub struct Functions {
    version: u32,
    allocate: Option<Allocate>,
    free: Option<unsafe extern "system" fn(*mut Functions, *mut c_void)>,
    info: Option<unsafe extern "system" fn(*mut Functions) -> *const MemoryInfo>,
}

#[repr(C)]
struct AllFunctions {
    first: Functions,
    reserve: Allocate,
    /// `GetStats`, `AllocOnStream` and `Shrink`, which may be null.
    optional: [usize; 3],
}

static OURS: AllFunctions = AllFunctions {
    first: Functions {
        version: API_VERSION,
        allocate: Some(allocate),
        free: Some(free),
        info: Some(info),
    },
    reserve: allocate,
    optional: [0; 3],
};

/// It stays a raw pointer, as a caller's functions find their own state behind the table.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Allocator(NonNull<Functions>);

impl Argument for Allocator {
    type Raw = *mut Functions;

    unsafe fn read(raw: Self::Raw) -> Option<Self> {
        NonNull::new(raw).map(Self)
    }
}

impl Allocator {
    pub fn ours() -> Result<Self> {
        Ok(Self(NonNull::from(&OURS).cast()))
    }

    /// All sessions have the same one.
    pub fn of_session(_session: Unused, _: &MemoryInfo) -> Result<Self> {
        Self::ours()
    }

    /// Ours is static, so values may outlive the handle that they were made with.
    pub fn release(_: Unused) {}

    pub fn allocate(self, size: usize) -> Result<*mut c_void> {
        let allocate = self.functions().allocate.ok_or_else(|| incomplete("Alloc"))?;
        // SAFETY: an allocator's function is given its own table. Some give null for no bytes.
        let block = unsafe { allocate(self.0.as_ptr(), size.max(1)) };
        if block.is_null() { Err(Status::out_of_memory(size)) } else { Ok(block) }
    }

    /// The block must be one of this allocator's, or null.
    pub fn free(self, block: *mut c_void) -> Result {
        let free = self.functions().free.ok_or_else(|| incomplete("Free"))?;
        // SAFETY: as in `allocate`.
        unsafe { free(self.0.as_ptr(), block) };
        Ok(())
    }

    pub fn info(self) -> Result<&'static MemoryInfo> {
        let info = self.functions().info.ok_or_else(|| incomplete("Info"))?;
        // SAFETY: as in `allocate`. The result lives as long as the allocator.
        unsafe { info(self.0.as_ptr()).as_ref() }.ok_or_else(|| incomplete("memory info"))
    }

    /// An array that the caller frees with this allocator. No items give a null pointer.
    pub fn array<T>(self, items: Vec<T>) -> Result<*mut T> {
        if items.is_empty() {
            return Ok(ptr::null_mut());
        }
        let start = self.allocate(size_of_val(&items[..]))?.cast::<T>();
        for (index, item) in items.into_iter().enumerate() {
            // SAFETY: the block has room for all the items.
            unsafe { start.add(index).write_unaligned(item) };
        }
        Ok(start)
    }

    /// A C string that the caller frees with this allocator.
    pub fn text(self, text: &str) -> Result<*mut c_char> {
        Ok(self.array([text.as_bytes(), b"\0"].concat())?.cast())
    }

    fn functions(&self) -> &Functions {
        // SAFETY: the header asks that an allocator outlive all that uses it.
        unsafe { self.0.as_ref() }
    }
}

fn incomplete(what: &str) -> Status {
    Status::invalid(format!("the allocator has no {what}"))
}

extern "system" fn allocate(_: *mut Functions, size: usize) -> *mut c_void {
    let Ok(layout) = Layout::from_size_align(size.saturating_add(ALIGNMENT), ALIGNMENT) else {
        return ptr::null_mut();
    };
    // SAFETY: the layout is not empty, and its first line has room for the layout itself.
    unsafe {
        let Some(start) = NonNull::new(alloc::alloc(layout)) else { return ptr::null_mut() };
        start.cast().write(layout);
        start.add(ALIGNMENT).as_ptr().cast()
    }
}

unsafe extern "system" fn free(_: *mut Functions, block: *mut c_void) {
    if !block.is_null() {
        // SAFETY: `allocate` made the block, and left its layout before it.
        unsafe {
            let start = block.cast::<u8>().sub(ALIGNMENT);
            alloc::dealloc(start, start.cast::<Layout>().read());
        }
    }
}

extern "system" fn info(_: *mut Functions) -> *const MemoryInfo {
    MemoryInfo::DEFAULT
}
