//! Memory that outlives a run, so that the next one finds it warm.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use ndtensor::Recycler;

use crate::value::Value;
use crate::{clock, lock};

/// A buffer that no run has used for one such period, and so at most for two, is freed.
const TRIM_PERIOD: Duration = Duration::from_millis(750);
/// The period in runs, where there is no clock.
const TRIM_RUNS: usize = 16;

/// One run's memory.
#[derive(Default)]
pub struct Workspace {
    pub(super) buffers: Recycler,
    /// Slot vectors that no plan is using. Every slot in them is dead.
    pub(super) idle_slots: Vec<Vec<Value>>,
}

/// As many workspaces as there have been runs at one time.
#[derive(Default)]
pub struct Workspaces(Mutex<Idle>);

#[derive(Default)]
struct Idle {
    /// Boxed, so that taking one moves a pointer.
    #[allow(clippy::vec_box)]
    workspaces: Vec<Box<Workspace>>,
    next_trim: Option<Instant>,
    runs: usize,
}

impl Idle {
    /// Whether a period is over, in which case the next one begins.
    fn ends_period(&mut self) -> bool {
        let Some(now) = clock::now() else {
            self.runs = (self.runs + 1) % TRIM_RUNS;
            return self.runs == 0;
        };
        let is_over = self.next_trim.is_none_or(|due| due <= now);
        if is_over {
            self.next_trim = Some(now + TRIM_PERIOD);
        }
        is_over
    }
}

impl Workspaces {
    pub(crate) fn take(&self) -> Box<Workspace> {
        lock(&self.0).workspaces.pop().unwrap_or_default()
    }

    pub(crate) fn give(&self, workspace: Box<Workspace>) {
        let mut idle = lock(&self.0);
        idle.workspaces.push(workspace);
        // A tiny model would notice the cost of reading the clock.
        if idle.workspaces.iter().any(|idle| idle.buffers.is_worth_trimming()) && idle.ends_period()
        {
            let freed: usize = idle.workspaces.iter_mut().map(|idle| idle.buffers.trim()).sum();
            if freed > 0 {
                tensorill_kernels::free_scratch();
            }
        }
    }
}
