//! The child of a fork has none of the pool's threads, so it starts its own.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{SLOTS, WORKERS};

type Handler = Option<extern "C" fn()>;

unsafe extern "C" {
    fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler) -> c_int;
}

/// Sees to it that the child of any later fork forgets the workers.
pub(super) fn watch() {
    // Not a `Once`, which a child could inherit locked. To register twice does no harm.
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Acquire) {
        // SAFETY: the handler only stores to atomics, which a child may do.
        let status = unsafe { pthread_atfork(None, None, Some(forget_workers)) };
        IS_WATCHING.store(status == 0, Release);
    }
}

/// Runs while the child has one thread. A slot that another of the parent's threads held stays taken.
extern "C" fn forget_workers() {
    for slot in &SLOTS {
        slot.job.store(null_mut(), Relaxed);
        slot.visitors.store(0, Relaxed);
    }
    for worker in WORKERS.iter().filter(|worker| worker.is_started.load(Relaxed)) {
        worker.calls.store(0, Relaxed);
        worker.thread.store(null_mut(), Relaxed);
        worker.is_started.store(false, Relaxed);
    }
}
