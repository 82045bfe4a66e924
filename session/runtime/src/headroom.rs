//! Noticing that memory is running out while that can still be an error.
//!
//! Tensors are allocated fallibly, but a string, an `Arc` or a growing `Vec` ends the process if it
//! is refused. So now and then a run asks for a margin, and gives it back untouched.

use crate::{ErrorKind, Fault, OpResult};

/// How much a run may allocate between two checks.
const STRIDE: usize = 32 << 20;
const MARGIN: usize = 4 * STRIDE;

#[derive(Default)]
pub(super) struct Headroom {
    unchecked_bytes: usize,
}

impl Headroom {
    /// Counts `bytes`. If a check is due, `needed` bytes must be free besides the margin.
    #[inline]
    pub(super) fn spend(&mut self, bytes: usize, needed: usize) -> OpResult<()> {
        self.unchecked_bytes = self.unchecked_bytes.saturating_add(bytes);
        if self.unchecked_bytes < STRIDE { Ok(()) } else { self.check(needed) }
    }

    #[cold]
    fn check(&mut self, needed: usize) -> OpResult<()> {
        self.unchecked_bytes = 0;
        let (wanted, mut trial) = (needed.saturating_add(MARGIN), Vec::<u8>::new());
        if trial.try_reserve_exact(wanted).is_err() {
            let message = format_args!("out of memory: {wanted} bytes are not free");
            return Err(Fault::of_kind(ErrorKind::OutOfMemory, message));
        }
        // An allocation that nothing looks at may be left out.
        std::hint::black_box(trial);
        Ok(())
    }
}
