//! The threads that built-in messages and layers run on.

use std::num::NonZero;
use std::sync::LazyLock;

use tensorill_kernels::Cpu;

/// How many threads of the process's pool a graph may use: see
/// [`Graph::set_threads`](crate::Graph::set_threads).
///
/// Results have the same bits at any number of threads. Small work stays on the calling thread.
#[derive(Clone, Debug)]
pub struct Threads(pub(crate) Cpu);

impl Threads {
    /// `count` threads, the caller's included, and at least one. The others start when they are
    /// first needed.
    pub fn new(count: usize) -> Self {
        Self(Cpu::new(count))
    }

    /// The number of threads, the caller's included.
    pub fn count(&self) -> usize {
        self.0.threads()
    }
}

impl Default for Threads {
    /// A thread for each core.
    fn default() -> Self {
        static SHARED: LazyLock<Threads> = LazyLock::new(|| {
            Threads::new(std::thread::available_parallelism().map_or(1, NonZero::get))
        });
        SHARED.clone()
    }
}
