//! Aligned memory for packed weights, per-thread scratch, and outputs that tasks write together.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;

const CACHE_LINE: usize = 64;
/// A thread does not keep scratch buffers of more elements than this (16 MiB).
const MAX_KEPT_SCRATCH: usize = 4 << 20;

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

/// Floats that start on a cache line.
pub(crate) struct Aligned {
    allocation: NonNull<f32>,
    layout: Layout,
    skip: usize,
    len: usize,
}

// SAFETY: it owns its floats, as a `Vec` does.
unsafe impl Send for Aligned {}
// SAFETY: as above.
unsafe impl Sync for Aligned {}

impl Aligned {
    /// Aligns by hand, as only then does the allocator hand out fresh pages without clearing them.
    pub fn zeroed(len: usize) -> Result<Self, OutOfMemory> {
        let error = OutOfMemory { bytes: len.saturating_mul(size_of::<f32>()) };
        let padded = len.saturating_add(CACHE_LINE / size_of::<f32>());
        let layout = Layout::array::<f32>(padded).map_err(|_| error)?;
        // SAFETY: the padding keeps the size above zero.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(error)?;
        let skip = allocation.addr().get().wrapping_neg() % CACHE_LINE / size_of::<f32>();
        Ok(Self { allocation: allocation.cast(), layout, skip, len })
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        // SAFETY: the allocation holds `skip + len` initialised floats.
        unsafe { std::slice::from_raw_parts(self.allocation.as_ptr().add(self.skip), self.len) }
    }
}

impl DerefMut for Aligned {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        // SAFETY: as in `deref`, and `self` is borrowed uniquely.
        unsafe { std::slice::from_raw_parts_mut(self.allocation.as_ptr().add(self.skip), self.len) }
    }
}

impl Drop for Aligned {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr().cast(), self.layout) }
    }
}

impl fmt::Debug for Aligned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[f32; {}]", self.len)
    }
}

thread_local! {
    /// A stack, so that nested users each meet the buffer that they had last time.
    static SPARE: RefCell<Vec<Aligned>> = const { RefCell::new(Vec::new()) };
}

/// Aligned floats with stale contents, borrowed from the thread's stock.
pub(crate) struct Scratch {
    buffer: Option<Aligned>,
    len: usize,
}

impl Scratch {
    /// Callers bound `len` by a constant, or by the size of an operand that already exists.
    pub fn new(len: usize) -> Self {
        if len == 0 {
            return Self { buffer: None, len };
        }
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        let buffer = spare.filter(|buffer| buffer.len() >= len).unwrap_or_else(|| {
            Aligned::zeroed(len.next_power_of_two()).expect("no memory is left for scratch")
        });
        Self { buffer: Some(buffer), len }
    }

    /// Room for `count` pointers, which [`Self::as_pointers`] hands out.
    pub fn for_pointers(count: usize) -> Self {
        Self::new(count * size_of::<*const u8>() / size_of::<f32>())
    }

    pub fn as_pointers<T>(&mut self) -> &mut [*const T] {
        // SAFETY: any initialised bits make a raw pointer, and any pointer's bits make floats.
        unsafe { self.align_to_mut().1 }
    }
}

impl Deref for Scratch {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer[..self.len])
    }
}

impl DerefMut for Scratch {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        self.buffer.as_mut().map_or(&mut [], |buffer| &mut buffer[..self.len])
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take().filter(|buffer| buffer.len() <= MAX_KEPT_SCRATCH) {
            // A thread that is ending has no stock, and the buffer is freed.
            let _ = SPARE.try_with(|spare| spare.borrow_mut().push(buffer));
        }
    }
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
