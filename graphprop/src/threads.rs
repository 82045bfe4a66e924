//! The threads that built-in messages and layers run on.

use std::num::NonZero;
use std::sync::LazyLock;

use tensorill_kernels::Cpu;

/// A pool of threads for [`Graph::set_threads`](crate::Graph::set_threads). Clones share it.
///
/// Results have the same bits at any number of threads. Small work stays on the calling thread,
/// as does work that finds the pool busy.
#[derive(Clone, Debug)]
pub struct Threads(pub(crate) Cpu);

impl Threads {
    /// A pool of its own with `count` threads, the caller's included. It has at least one, and
    /// starts the others when they are first needed.
    pub fn new(count: usize) -> Self {
        Self(Cpu::new(count))
    }

    /// The number of threads, the caller's included.
    pub fn count(&self) -> usize {
        self.0.threads()
    }
}

impl Default for Threads {
    /// The pool that graphs share unless told otherwise, with a thread for each core.
    fn default() -> Self {
        static SHARED: LazyLock<Threads> = LazyLock::new(|| {
            Threads::new(std::thread::available_parallelism().map_or(1, NonZero::get))
        });
        SHARED.clone()
    }
}
