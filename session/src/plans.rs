//! A session's plans, each compiled once, outside the lock that finds it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use runtime::lock;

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

#[cfg(feature = "tensorflow")]
#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::build::GraphBuilder;
    use crate::{DType, Session, Tensor};

    fn subtraction() -> Result<Session> {
        let g = GraphBuilder::new();
        let [a, b] = ["a", "b"].map(|name| g.placeholder(name, DType::I32, &[]));
        let _ = ((a - b).named("difference"), (a + b).named("sum"));
        g.session()
    }

    #[test]
    fn feeds_in_another_order_share_the_plan() -> Result<()> {
        let session = subtraction()?;
        let (a, b) = (("a", Tensor::scalar(5)), ("b", Tensor::scalar(3)));
        for feeds in [[a.clone(), b.clone()], [b, a]] {
            assert_eq!(session.run(&feeds, &["difference"])?, [Tensor::scalar(2)]);
        }
        assert_eq!(lock(&session.0.plans).len(), 1);
        Ok(())
    }

    #[test]
    fn a_caller_who_waits_for_a_plan_stalls_no_other() -> Result<()> {
        let (session, feeds) =
            (subtraction()?, [("a", Tensor::scalar(5)), ("b", Tensor::scalar(3))]);
        let entry = Entry::new(Request::new().feed("a").feed("b").fetch("sum"), Effort::Full);
        lock(&session.0.plans).push_front(Arc::clone(&entry));
        thread::scope(|scope| {
            // This is the lock that a compilation holds for as long as it takes.
            let compiling = lock(&entry.program);
            let waiter = scope.spawn(|| session.run(&feeds, &["sum"]));
            while Arc::strong_count(&entry) < 3 {
                thread::yield_now();
            }
            assert_eq!(session.run(&feeds, &["difference"])?, [Tensor::scalar(2)]);
            drop(compiling);
            assert_eq!(waiter.join().unwrap()?, [Tensor::scalar(8)]);
            Ok(())
        })
    }
}
