//! Working memory that each thread keeps from call to call.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use super::Aligned;

/// A thread does not keep buffers of more elements than this (16 MiB).
const MAX_KEPT_SCRATCH: usize = 4 << 20;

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
