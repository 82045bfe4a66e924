//! A session's plans, each compiled once, outside the lock that finds it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use runtime::{Workspaces, lock};

use crate::compile::{Compiler, Effort, Program};
use crate::{Model, Request, Result};

/// A program that makes up requests without end must not fill the memory with their plans.
const MAX_PLANS: usize = 32;
/// A request that has been compiled this often leaves all its variables as they are.
const MAX_GENERATIONS: u8 = 8;

/// All that the clones of a session and their prepared requests share.
pub(crate) struct Shared {
    pub(crate) model: Model,
    pub(crate) compiler: Compiler,
    pub(crate) effort: Effort,
    pub(crate) workspaces: Workspaces,
    /// The most recently used comes first.
    pub(crate) plans: Mutex<VecDeque<Arc<Entry>>>,
}

pub(crate) struct Entry {
    pub(crate) request: Request,
    effort: Effort,
    /// The newest program, and how many there have been. Callers of this request alone wait for it.
    program: Mutex<(Option<Arc<Program>>, u8)>,
}

impl Entry {
    pub(crate) fn new(request: Request, effort: Effort) -> Arc<Self> {
        Arc::new(Self { request, effort, program: Mutex::default() })
    }
}

impl Shared {
    /// The entry of a request, compiled. One that does not compile pushes out no other.
    pub(crate) fn entry(&self, request: Request) -> Result<Arc<Entry>> {
        let mut plans = lock(&self.plans);
        let cached = plans.iter().position(|entry| entry.request == request);
        let entry = cached.and_then(|at| plans.remove(at));
        let entry = entry.unwrap_or_else(|| Entry::new(request, self.effort));
        plans.push_front(Arc::clone(&entry));
        drop(plans);

        let outcome = self.program(&entry);
        if cached.is_none() {
            let mut plans = lock(&self.plans);
            plans.retain(|other| outcome.is_ok() || !Arc::ptr_eq(other, &entry));
            let kept = plans.len().min(MAX_PLANS);
            let evicted = plans.split_off(kept);
            drop((plans, evicted));
            self.compiler.environment.runtime.weights.sweep();
        }
        outcome.map(|_| entry)
    }

    /// Compiles for the first time, or again if a variable has changed that the plan took for a constant.
    pub(crate) fn program(&self, entry: &Entry) -> Result<Arc<Program>> {
        let (newest, generations) = &mut *lock(&entry.program);
        let thaws = &self.compiler.environment.resources.thaws;
        if let Some(program) = newest.as_ref().filter(|program| program.frozen.holds(thaws)) {
            return Ok(Arc::clone(program));
        }
        let effort =
            if *generations < MAX_GENERATIONS { entry.effort } else { Effort::KeepVariables };
        let program =
            self.compiler.compile(&self.model, &entry.request, effort, &mut |_, _, _| {})?;
        *generations += 1;
        let program = Arc::clone(newest.insert(Arc::new(program)));
        self.compiler.environment.runtime.weights.sweep();
        Ok(program)
    }
}
