//! The processor as kernels see it: a vector level, and safe ways to share work among threads.

#![allow(unsafe_code)]

use std::ops::Range;

use crate::memory::SharedMut;
use crate::simd::Level;
use crate::threads::{self, MAX_THREADS};

/// The least work, in element-wise operations, that repays handing it to another thread.
const MIN_TASK_COST: usize = 16 * 1024;
/// More tasks than threads let the others make up for a thread that is slow or late.
const TASKS_PER_THREAD: usize = 4;

/// A vector level, and how many threads of the process's one pool a job may take.
#[derive(Clone, Debug)]
pub struct Cpu {
    level: Level,
    threads: usize,
}

impl Cpu {
    /// Uses [`Level::detect`] and `threads` threads (1 to 1024), the caller's included.
    /// Workers start when they are first needed.
    pub fn new(threads: usize) -> Self {
        Self { level: Level::detect(), threads: threads.clamp(1, MAX_THREADS) }
    }

    /// Uses `level` if this processor has it, and the best level below it otherwise.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level: level.or_lower(), ..self }
    }

    /// The same level on the calling thread alone, for kernels that are called inside a task.
    #[must_use]
    #[inline]
    pub fn serial(&self) -> Self {
        Self { level: self.level, threads: 1 }
    }

    /// The number of threads, the caller's included.
    #[inline]
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The vector level, which this processor is known to have.
    #[inline]
    pub fn level(&self) -> Level {
        self.level
    }

    /// Into how many tasks to cut work that costs about as much as `cost` element-wise additions.
    /// It is 1 for small work and for one thread.
    #[inline]
    pub fn tasks_for(&self, cost: usize) -> usize {
        if cost < 2 * MIN_TASK_COST || self.threads == 1 {
            return 1;
        }
        let threads = self.threads();
        let tasks = (cost / MIN_TASK_COST).min(threads * TASKS_PER_THREAD);
        if tasks > threads { tasks - tasks % threads } else { tasks }
    }

    /// Calls `task` once with each index below `tasks`, in any order and on any thread.
    ///
    /// A single task, and a call from inside a task, stay on the calling thread. A task's
    /// panic is passed on to the caller once the other threads have stopped.
    #[inline]
    pub fn for_each(&self, tasks: usize, task: impl Fn(usize) + Sync) {
        self.run(tasks, &task);
    }

    fn run(&self, tasks: usize, task: &dyn Task<usize>) {
        if tasks > 1 && self.threads > 1 {
            threads::run(self.threads, tasks, &|index| task.call(index));
        } else {
            (0..tasks).for_each(|index| task.call(index));
        }
    }

    /// Exchanges tasks so that each thread meets its own share of them in the opposite order.
    pub(crate) fn mirrored(&self, task: usize, tasks: usize) -> usize {
        let share = tasks.div_ceil(self.threads());
        let first = task - task % share;
        tasks.min(first + share) - 1 - (task - first)
    }

    /// Covers `0..len` with ranges, as many as suit items that each cost `item_cost` (see
    /// [`Self::tasks_for`]). The cuts depend on the thread count, so the results must not.
    #[inline]
    pub fn for_each_range(&self, len: usize, item_cost: usize, task: impl Fn(Range<usize>) + Sync) {
        self.run_ranges(len, item_cost, &task);
    }

    fn run_ranges(&self, len: usize, item_cost: usize, task: &dyn Task<Range<usize>>) {
        match self.tasks_for(len.saturating_mul(item_cost)).min(len) {
            0 => {}
            1 => task.call(0..len),
            tasks => self.for_each(tasks, |index| task.call(even_part(len, tasks, index))),
        }
    }

    /// Like [`Self::for_each_range`] over the rows of `data`: `task` gets a range of rows and
    /// their elements.
    #[inline]
    pub fn for_each_rows<T: Send>(
        &self,
        data: &mut [T],
        row_len: usize,
        row_cost: usize,
        task: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) {
        if data.is_empty() {
            return;
        }
        assert!(data.len().is_multiple_of(row_len), "the data is not made of whole rows");
        let rows = data.len() / row_len;
        let data = SharedMut::new(data);
        self.for_each_range(rows, row_cost, |rows| {
            // SAFETY: the ranges are disjoint and lie inside the data.
            let part = unsafe { data.slice(rows.start * row_len..rows.end * row_len) };
            task(rows, part);
        });
    }

    /// Calls `task` with the index and the elements of each chunk. The last may be shorter.
    #[inline]
    pub fn for_each_chunk<T: Send>(
        &self,
        data: &mut [T],
        chunk_len: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let len = data.len();
        if len == 0 {
            return;
        }
        let data = SharedMut::new(data);
        self.for_each(len.div_ceil(chunk_len), |index| {
            let start = index * chunk_len;
            // SAFETY: each index comes once, and chunks are disjoint and lie inside the data.
            task(index, unsafe { data.slice(start..start + chunk_len.min(len - start)) });
        });
    }

    /// Calls `task` with each `i` and `data[bounds[i]..bounds[i + 1]]`.
    ///
    /// # Panics
    /// If the bounds descend or pass the end of the data.
    #[inline]
    pub fn for_each_part<T: Send>(
        &self,
        data: &mut [T],
        bounds: &[usize],
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        assert!(bounds.is_sorted(), "the bounds descend");
        assert!(bounds.last().is_none_or(|&end| end <= data.len()), "the bounds pass the end");
        let data = SharedMut::new(data);
        self.for_each(bounds.len().saturating_sub(1), |index| {
            // SAFETY: each index comes once, and ascending bounds give disjoint parts.
            task(index, unsafe { data.slice(bounds[index]..bounds[index + 1]) });
        });
    }
}

/// A closure whose code is compiled once. `dyn Fn` would add a copy for `call_once`.
trait Task<A>: Sync {
    fn call(&self, argument: A);
}

impl<A, F: Fn(A) + Sync> Task<A> for F {
    fn call(&self, argument: A) {
        self(argument);
    }
}

/// One of `parts` consecutive ranges that cover `0..len` and differ in length by one at most.
#[inline]
pub(crate) fn even_part(len: usize, parts: usize, index: usize) -> Range<usize> {
    let (least, longer) = (len / parts, len % parts);
    let start = |index: usize| index * least + index.min(longer);
    start(index)..start(index + 1)
}

/// Cuts `range` into consecutive ranges of `step` items. The last may be shorter.
#[inline(always)]
pub(crate) fn blocks(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let block = start..range.end.min(start.saturating_add(step));
        start = block.end;
        (!block.is_empty()).then_some(block)
    })
}
