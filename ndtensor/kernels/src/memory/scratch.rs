//! Working memory that each thread keeps from call to call.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any, resume_unwind};

use super::Aligned;

/// A thread does not keep buffers of more elements than this (16 MiB).
const MAX_KEPT_SCRATCH: usize = 4 << 20;

const NO_SCRATCH: &str = "no memory is left for a kernel's scratch";

thread_local! {
    /// A stack, so that nested users each meet the buffer that they had last time.
    static SPARE: RefCell<Vec<Aligned>> = const { RefCell::new(Vec::new()) };
}

/// Runs `work`, and gives the reason if the system refused one of its kernels scratch memory.
/// Kernels return no errors, so outside this function that is a panic.
pub fn catch_out_of_memory<R>(work: impl FnOnce() -> R) -> Result<R, &'static str> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast_ref() {
        Some(&NO_SCRATCH) => NO_SCRATCH,
        _ => resume_unwind(payload),
    })
}

/// Frees the scratch memory that the calling thread keeps.
pub fn free_scratch() {
    SPARE.take();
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
        let mut buffer = spare.filter(|buffer| buffer.len() >= len).unwrap_or_else(|| {
            Aligned::zeroed(len.next_power_of_two()).unwrap_or_else(|_| panic_any(NO_SCRATCH))
        });
        if cfg!(debug_assertions) {
            // Poison, so that tests notice a kernel that reads what it has not written.
            buffer[..len].fill(f32::NAN);
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refused_scratch_is_an_error_and_other_panics_pass() {
        assert_eq!(catch_out_of_memory(|| Scratch::new(1 << 58).len), Err(NO_SCRATCH));
        assert!(catch_unwind(|| catch_out_of_memory(|| panic!("another"))).is_err());
    }
}
