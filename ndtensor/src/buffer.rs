//! Heap memory behind tensors: allocated here, taken over from a `Vec`, or lent by someone else.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::any::Any;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::{DType, Element, Error, Result};

/// One cache line, and one AVX-512 vector.
const ALIGNMENT: usize = 64;

/// Initialised memory that stays where it is until the buffer is dropped.
pub(crate) struct Buffer {
    start: NonNull<u8>,
    capacity: usize,
    owner: Owner,
    /// Where its memory goes when it is dropped, if that place still exists and has room.
    pub(crate) home: Weak<Mutex<Returns>>,
}

/// Buffers that have come back to the recycler that lent them.
#[derive(Default)]
pub(crate) struct Returns {
    pub(crate) buffers: Vec<Buffer>,
    /// How many more bytes may come back.
    pub(crate) room: usize,
}

enum Owner {
    Allocator {
        base: NonNull<u8>,
        layout: Layout,
        contents: Contents,
    },
    Vec(Box<dyn Any + Send + Sync>),
    /// Read-only. An `Arc`, since moving a `Box` would invalidate pointers into the lender.
    Lender(#[expect(dead_code, reason = "held to be dropped")] Arc<dyn Send + Sync>),
}

/// What an allocation is used for throughout its life. Not every byte is a valid `bool`, so the
/// two kinds never swap roles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Numbers,
    Bools,
}

impl Contents {
    #[inline]
    pub(crate) fn of(dtype: DType) -> Self {
        if dtype == DType::Bool { Self::Bools } else { Self::Numbers }
    }
}

// SAFETY: the pointers lead to memory that `owner` keeps alive, and every owner is `Send + Sync`.
unsafe impl Send for Buffer {}
// SAFETY: as above; tensors write to a buffer only while they hold the sole reference to it.
unsafe impl Sync for Buffer {}

impl Buffer {
    fn new(start: NonNull<u8>, capacity: usize, owner: Owner) -> Self {
        Self { start, capacity, owner, home: Weak::new() }
    }

    /// `capacity` zero bytes, aligned to a cache line.
    pub(crate) fn zeroed(capacity: usize, contents: Contents) -> Result<Self> {
        Self::untouched(capacity, contents).inspect(Self::request_huge_pages)
    }

    /// As [`Self::zeroed`], for a buffer of which only scattered parts may be written.
    pub(crate) fn untouched(capacity: usize, contents: Contents) -> Result<Self> {
        let out_of_memory = || Error::OutOfMemory { bytes: capacity };
        // Aligning by hand keeps this a `calloc`, which leaves fresh pages untouched.
        let layout =
            Layout::array::<u8>(capacity.saturating_add(ALIGNMENT)).map_err(|_| out_of_memory())?;
        // SAFETY: the layout's size is at least `ALIGNMENT`, so not zero.
        let base =
            NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(out_of_memory)?;
        // SAFETY: the offset is less than the `ALIGNMENT` spare bytes.
        let start = unsafe { base.add(base.addr().get().wrapping_neg() % ALIGNMENT) };
        Ok(Self::new(start, capacity, Owner::Allocator { base, layout, contents }))
    }

    pub(crate) fn request_huge_pages(&self) {
        request_huge_pages(self.start.as_ptr(), self.capacity);
    }

    pub(crate) fn from_vec<T: Element>(mut values: Vec<T>) -> Self {
        let start = NonNull::new(values.as_mut_ptr().cast()).expect("a Vec's pointer is not null");
        Self::new(start, size_of_val(&*values), Owner::Vec(Box::new(values)))
    }

    /// # Safety
    /// `bytes` must stay valid and unchanged for as long as `lender` lives.
    pub(crate) unsafe fn lent(bytes: &[u8], lender: Arc<dyn Send + Sync>) -> Self {
        let start = NonNull::from(bytes).cast();
        Self::new(start, bytes.len(), Owner::Lender(lender))
    }

    /// The `Vec` that the buffer was made from, if it was.
    pub(crate) fn into_vec<T: Element>(mut self) -> Option<Vec<T>> {
        let Owner::Vec(values) = &mut self.owner else { return None };
        values.downcast_mut().map(std::mem::take)
    }

    pub(crate) fn is_vec(&self) -> bool {
        matches!(self.owner, Owner::Vec(_))
    }

    #[inline]
    pub(crate) fn start(&self) -> NonNull<u8> {
        self.start
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline]
    pub(crate) fn is_writable(&self) -> bool {
        matches!(self.owner, Owner::Allocator { .. } | Owner::Vec(_))
    }

    /// What the whole capacity is valid for, if the memory was allocated here.
    #[inline]
    pub(crate) fn reusable_for(&self) -> Option<Contents> {
        match self.owner {
            Owner::Allocator { contents, .. } => Some(contents),
            _ => None,
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let Owner::Allocator { base, layout, contents } = self.owner else { return };
        if let Some(home) = self.home.upgrade()
            && let mut home = home.lock().unwrap_or_else(PoisonError::into_inner)
            && let Some(room) = home.room.checked_sub(self.capacity)
        {
            home.room = room;
            let heir =
                Self::new(self.start, self.capacity, Owner::Allocator { base, layout, contents });
            return home.buffers.push(heir);
        }
        // SAFETY: `zeroed` allocated `base` with this layout, and nothing else frees it.
        unsafe { alloc::dealloc(base.as_ptr(), layout) };
    }
}

/// An empty `Vec` with room for `len` elements, or an error where `with_capacity` would abort.
pub(crate) fn try_vec<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    let bytes = len.saturating_mul(size_of::<T>());
    values.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes })?;
    Ok(values)
}

/// Asks Linux for one page fault per 2 MB of a large slice that is about to be filled, as a new tensor
/// does. It changes no value, and does nothing elsewhere.
///
/// ```
/// let mut ids = vec![0u32; 1 << 23];
/// ndtensor::prefer_huge_pages(&ids);
/// ids.fill(7);
/// ```
pub fn prefer_huge_pages<T>(values: &[T]) {
    request_huge_pages(values.as_ptr().cast_mut().cast(), size_of_val(values));
}

/// Only whole huge pages inside the range are named, so one that is written in full takes no more
/// memory than it would have.
fn request_huge_pages(start: *mut u8, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    /// A virtual machine may be slow to provide huge pages, and smaller buffers gain little.
    const MIN_LEN: usize = 8 * HUGE_PAGE;
    let lead = start.addr().wrapping_neg() % HUGE_PAGE;
    #[cfg(all(target_os = "linux", not(miri)))]
    if len >= MIN_LEN {
        let whole = (len - lead) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: this advice changes no contents.
        unsafe { libc::madvise(start.wrapping_add(lead).cast(), whole, libc::MADV_HUGEPAGE) };
    }
    #[cfg(not(all(target_os = "linux", not(miri))))]
    let _ = (lead, len, MIN_LEN);
}
