//! Aligned memory for packed weights, per-thread scratch, and outputs that tasks write together.

#![allow(unsafe_code)]

mod aligned;
mod scratch;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

pub(crate) use aligned::Aligned;
pub(crate) use scratch::Scratch;
pub use scratch::{catch_out_of_memory, free_scratch};

/// The memory for packed weights could not be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory {
    /// The size of the request; `usize::MAX` if that overflows.
    pub bytes: usize,
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot allocate {} bytes for packed weights", self.bytes)
    }
}

impl std::error::Error for OutOfMemory {}

/// An empty vector with room for `capacity` elements.
pub(crate) fn try_vec<T>(capacity: usize) -> Result<Vec<T>, OutOfMemory> {
    let mut vector = Vec::new();
    let error = OutOfMemory { bytes: capacity.saturating_mul(size_of::<T>()) };
    vector.try_reserve_exact(capacity).map_err(|_| error)?;
    Ok(vector)
}

/// A mutable slice of which several tasks each write their own part.
pub(crate) struct SharedMut<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: access is unsafe, and its callers promise that no two threads touch the same element.
unsafe impl<T: Send> Sync for SharedMut<'_, T> {}

impl<'a, T> SharedMut<'a, T> {
    #[inline]
    pub fn new(data: &'a mut [T]) -> Self {
        Self { start: data.as_mut_ptr(), len: data.len(), borrow: PhantomData }
    }

    /// The address of an element, for writes that no other task makes.
    #[inline]
    pub fn at(&self, index: usize) -> *mut T {
        self.start.wrapping_add(index)
    }

    /// # Safety
    /// Nothing else may use the elements in `range` while the result lives.
    #[inline]
    pub unsafe fn slice(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and the caller promises that it is not shared.
        unsafe { std::slice::from_raw_parts_mut(self.at(range.start), range.len()) }
    }
}
