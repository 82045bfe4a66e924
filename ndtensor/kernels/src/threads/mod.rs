//! The process's one thread pool. It takes several jobs at once, and each caller works on its own.
//!
//! Each thread starts on its own contiguous share of a job's tasks, so that it meets the same part
//! of the data from one kernel to the next, and then claims whatever the others have not started.

#![allow(unsafe_code)]

#[cfg(unix)]
mod fork;

use std::any::Any;
use std::cell::Cell;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::Subnormals;
use crate::memory::free_scratch;

/// WebAssembly cannot start a thread.
pub(crate) const MAX_THREADS: usize = if cfg!(target_family = "wasm") { 1 } else { 1024 };
/// The jobs that can be open at once. A caller who finds them all taken works alone.
const MAX_JOBS: usize = u32::BITS as usize;
/// How long an idle worker spins before it parks. It bridges the serial steps of a model.
const SPIN_TIME: Duration = Duration::from_micros(500);
/// How long a parked worker keeps its scratch memory.
const SCRATCH_TIME: Duration = Duration::from_secs(2);
/// Spins between two looks at the clock, or two offers of the core to another thread.
const SPINS_PER_ROUND: u32 = 256;

static SLOTS: [Slot; MAX_JOBS] = [const { Slot::new() }; MAX_JOBS];
static WORKERS: [Worker; MAX_THREADS] = [const { Worker::new() }; MAX_THREADS];
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS));

thread_local! {
    static IS_IN_TASK: Cell<bool> = const { Cell::new(false) };
}

/// Runs every task exactly once, on at most `threads` threads, the caller's included.
pub(crate) fn run(threads: usize, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    // A task's own calls stay on its thread, as its job already has all the threads that it may.
    let mut slots = SLOTS.iter().enumerate().take(if IS_IN_TASK.get() { 0 } else { MAX_JOBS });
    let free = slots.find_map(|(index, slot)| Some((index, slot.cursors.try_lock().ok()?)));
    let Some((slot, mut cursors)) = free else { return (0..tasks).for_each(task) };

    let (threads, share) = (threads.min(tasks), tasks.div_ceil(threads));
    if cursors.len() < threads {
        cursors.resize_with(threads, Cursor::default);
    }
    for (rank, cursor) in cursors[..threads].iter().enumerate() {
        cursor.0.store(rank * share, Relaxed);
    }
    // Jobs that are open together get different workers, as far as the cores go.
    let pool_size = if slot == 0 { threads - 1 } else { threads.max(*CORES) - 1 };
    let job = Job {
        task,
        tasks,
        share,
        cursors: &cursors[..threads],
        first_worker: slot * (threads - 1) % pool_size,
        pool_size,
        subnormals: Subnormals::current(),
        panics: Mutex::default(),
    };
    {
        let _open = SLOTS[slot].open(&job);
        (0..threads - 1).for_each(|nth| call((job.first_worker + nth) % pool_size, slot));
        job.work(0);
    }
    let mut panics = job.panics.into_inner().unwrap_or_else(PoisonError::into_inner);
    drop(cursors);
    if !panics.is_empty() {
        let first = panics.swap_remove(0);
        drop(panics);
        resume_unwind(first);
    }
}

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    tasks: usize,
    share: usize,
    /// One for each thread that may take part, by rank. The caller's rank is 0.
    cursors: &'a [Cursor],
    /// The worker of rank 1. The next ranks follow it, and wrap around at `pool_size`.
    first_worker: usize,
    pool_size: usize,
    subnormals: Subnormals,
    /// All are kept until the job has closed, since dropping one can panic in turn.
    panics: Mutex<Vec<Box<dyn Any + Send>>>,
}

/// The next unclaimed task of one thread's share, on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Cursor(AtomicUsize);

impl Job<'_> {
    /// `None` for a worker that was called for an earlier job in the same slot, and not for this.
    fn rank_of(&self, worker: usize) -> Option<usize> {
        let rank = 1 + (worker + self.pool_size - self.first_worker) % self.pool_size;
        (worker < self.pool_size && rank < self.cursors.len()).then_some(rank)
    }

    fn work(&self, rank: usize) {
        let claim_all = || {
            for owner in (rank..self.cursors.len()).chain(0..rank) {
                let cursor = &self.cursors[owner].0;
                let end = self.tasks.min((owner + 1) * self.share);
                while cursor.load(Relaxed) < end {
                    let task = cursor.fetch_add(1, Relaxed);
                    if task < end {
                        (self.task)(task);
                    }
                }
            }
        };
        IS_IN_TASK.set(true);
        let outcome = catch_unwind(AssertUnwindSafe(claim_all));
        IS_IN_TASK.set(false);
        if let Err(payload) = outcome {
            self.panics.lock().unwrap_or_else(PoisonError::into_inner).push(payload);
        }
    }
}

/// Where workers find a job.
#[repr(align(128))]
struct Slot {
    /// Whoever holds this lock has the slot.
    cursors: Mutex<Vec<Cursor>>,
    /// The open job, on its caller's stack, or null.
    job: AtomicPtr<Job<'static>>,
    /// Workers that may be looking at the job.
    visitors: AtomicUsize,
}

/// Dropping it withdraws a job and waits until no worker has it, also while a panic unwinds.
struct Open<'a>(&'a Slot);

impl Slot {
    const fn new() -> Self {
        let job = AtomicPtr::new(std::ptr::null_mut());
        Self { cursors: Mutex::new(Vec::new()), job, visitors: AtomicUsize::new(0) }
    }

    fn open<'a>(&'a self, job: &'a Job<'_>) -> Open<'a> {
        self.job.store(std::ptr::from_ref(job).cast_mut().cast(), SeqCst);
        Open(self)
    }

    fn visit(&self, worker: usize) {
        self.visitors.fetch_add(1, SeqCst);
        // SAFETY: the caller withdraws its job and then waits until there are no visitors, so a
        // job seen after the increment above lives until the decrement below.
        if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() }
            && let Some(rank) = job.rank_of(worker)
        {
            job.subnormals.scope(|| job.work(rank));
        }
        self.visitors.fetch_sub(1, SeqCst);
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.job.store(std::ptr::null_mut(), SeqCst);
        while !spin_until(|| self.0.visitors.load(SeqCst) == 0) {
            thread::yield_now();
        }
    }
}

#[repr(align(128))]
struct Worker {
    /// A bit for each slot that it has been called to.
    calls: AtomicU32,
    is_started: AtomicBool,
    /// Leaked, or null if the system refused to start it. Its share then falls to the others.
    thread: AtomicPtr<Thread>,
}

impl Worker {
    const fn new() -> Self {
        let thread = AtomicPtr::new(std::ptr::null_mut());
        Self { calls: AtomicU32::new(0), is_started: AtomicBool::new(false), thread }
    }

    fn wait_for_calls(&self) -> u32 {
        let idle_since = Instant::now();
        while !spin_until(|| self.calls.load(Relaxed) != 0) {
            match idle_since.elapsed() {
                idle if idle < SPIN_TIME => thread::yield_now(),
                idle if idle < SCRATCH_TIME => thread::park_timeout(SCRATCH_TIME),
                _ => {
                    free_scratch();
                    thread::park();
                }
            }
        }
        self.calls.swap(0, Acquire)
    }
}

/// Calls a worker to a slot, and starts it if this is the first time.
fn call(worker: usize, slot: usize) {
    let Worker { calls, is_started, thread } = &WORKERS[worker];
    #[cfg(unix)]
    fork::watch();
    calls.fetch_or(1 << slot, Release);
    if !is_started.load(Relaxed) && !is_started.swap(true, Relaxed) {
        let builder = thread::Builder::new().name(format!("tensorill-{}", worker + 1));
        if let Ok(started) = builder.spawn(move || serve(worker)) {
            thread.store(Box::into_raw(Box::new(started.thread().clone())), Release);
        }
    }
    // SAFETY: it is null or leaked.
    if let Some(thread) = unsafe { thread.load(Acquire).as_ref() } {
        thread.unpark();
    }
}

fn serve(worker: usize) {
    loop {
        let mut calls = WORKERS[worker].wait_for_calls();
        while calls != 0 {
            SLOTS[calls.trailing_zeros() as usize].visit(worker);
            calls &= calls - 1;
        }
    }
}

/// Spins for one round at most, and says whether the condition came true.
fn spin_until(condition: impl Fn() -> bool) -> bool {
    (0..SPINS_PER_ROUND).any(|_| {
        let done = condition();
        if !done {
            std::hint::spin_loop();
        }
        done
    })
}
