//! The thread pool: one job at a time, of which the caller takes a share.
//!
//! Each thread starts on its own contiguous share of the tasks, so that it meets the same part of
//! the data from one kernel to the next, and then claims whatever the others have not started.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long an idle worker spins before it parks. It bridges the serial steps of a model.
const SPIN_TIME: Duration = Duration::from_micros(500);
/// Spins between two looks at the clock, or two offers of the core to another thread.
const SPINS_PER_ROUND: u32 = 256;

pub(crate) struct Pool {
    shared: Arc<Shared>,
    workers: OnceLock<Vec<JoinHandle<()>>>,
    busy: AtomicBool,
}

struct Shared {
    /// The open job, on its caller's stack, or null.
    job: AtomicPtr<Job<'static>>,
    /// Changes whenever there is news for the workers.
    epoch: AtomicUsize,
    /// Workers that may be looking at the job.
    visitors: AtomicUsize,
    stop: AtomicBool,
    cursors: Box<[Cursor]>,
}

/// The next unclaimed task of one thread's share, on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Cursor(AtomicUsize);

struct Job<'a> {
    tasks: usize,
    share: usize,
    run: &'a (dyn Fn(usize) + Sync),
    panic: std::sync::Mutex<Option<Box<dyn Any + Send>>>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        let shared = Shared {
            job: AtomicPtr::default(),
            epoch: AtomicUsize::new(0),
            visitors: AtomicUsize::new(0),
            stop: AtomicBool::new(false),
            cursors: (0..threads).map(|_| Cursor::default()).collect(),
        };
        Self { shared: Arc::new(shared), workers: OnceLock::new(), busy: AtomicBool::new(false) }
    }

    pub fn threads(&self) -> usize {
        self.shared.cursors.len()
    }

    /// Runs every task exactly once, on the calling thread alone if the pool is taken.
    pub fn run(&self, tasks: usize, run: &(dyn Fn(usize) + Sync)) {
        if self.busy.swap(true, Acquire) {
            return (0..tasks).for_each(run);
        }
        let shared = &*self.shared;
        let workers = self.workers.get_or_init(|| self.start_workers());
        let share = tasks.div_ceil(self.threads());
        let job = Job { tasks, share, run, panic: Default::default() };
        for (thread, cursor) in shared.cursors.iter().enumerate() {
            cursor.0.store(thread * share, Relaxed);
        }
        shared.job.store((&raw const job).cast_mut().cast(), SeqCst);
        shared.epoch.fetch_add(1, Release);
        workers.iter().take(tasks.saturating_sub(1)).for_each(|worker| worker.thread().unpark());

        shared.work_on(&job, 0);

        shared.job.store(std::ptr::null_mut(), SeqCst);
        while !spin_until(|| shared.visitors.load(SeqCst) == 0) {
            thread::yield_now();
        }
        self.busy.store(false, Release);
        if let Ok(Some(payload)) = job.panic.into_inner() {
            resume_unwind(payload);
        }
    }

    /// The share of a worker that the system refuses to start falls to the others.
    fn start_workers(&self) -> Vec<JoinHandle<()>> {
        let start = |index| {
            let shared = Arc::clone(&self.shared);
            let builder = thread::Builder::new().name(format!("tensorill-{index}"));
            builder.spawn(move || shared.serve(index)).ok()
        };
        (1..self.threads()).map_while(start).collect()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.stop.store(true, SeqCst);
        self.shared.epoch.fetch_add(1, Release);
        for worker in self.workers.take().into_iter().flatten() {
            worker.thread().unpark();
            // Workers catch their tasks' panics, so there is nothing to report.
            let _ = worker.join();
        }
    }
}

impl Shared {
    fn serve(&self, thread: usize) {
        let mut seen = 0;
        loop {
            let idle_since = Instant::now();
            while !spin_until(|| self.epoch.load(Relaxed) != seen) {
                if idle_since.elapsed() > SPIN_TIME {
                    thread::park();
                } else {
                    thread::yield_now();
                }
            }
            seen = self.epoch.load(Acquire);
            if self.stop.load(SeqCst) {
                return;
            }
            self.visitors.fetch_add(1, SeqCst);
            // SAFETY: the caller withdraws its job and then waits until there are no visitors, so
            // a job seen after the increment above lives until the decrement below.
            if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() } {
                self.work_on(job, thread);
            }
            self.visitors.fetch_sub(1, SeqCst);
        }
    }

    fn work_on(&self, job: &Job, thread: usize) {
        let claim_all = || {
            for owner in (thread..self.cursors.len()).chain(0..thread) {
                let cursor = &self.cursors[owner].0;
                let end = job.tasks.min((owner + 1) * job.share);
                while cursor.load(Relaxed) < end {
                    let task = cursor.fetch_add(1, Relaxed);
                    if task < end {
                        (job.run)(task);
                    }
                }
            }
        };
        if let Err(payload) = catch_unwind(AssertUnwindSafe(claim_all))
            && let Ok(mut first) = job.panic.lock()
        {
            first.get_or_insert(payload);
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
