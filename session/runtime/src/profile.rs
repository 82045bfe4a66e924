//! Where a run spent its time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::clock;
use crate::error::Origin;

/// A long loop would otherwise fill the memory with its own record.
const MAX_EVENTS: usize = 1_000_000;

/// The steps of one run, in the order in which they ended. It holds the first million.
///
/// On `wasm32-unknown-unknown`, which has no clock, all its times are zero.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    events: Vec<StepEvent>,
}

impl Profile {
    /// One event for each time that a step ran, in loops too.
    pub fn events(&self) -> &[StepEvent] {
        &self.events
    }
}

/// One execution of one step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepEvent {
    origin: Arc<Origin>,
    /// The kind of kernel that ran, which may do the work of several nodes. The names are for
    /// people, and may change.
    pub kernel: &'static str,
    /// The shapes of its operands and of its first result, as text.
    pub shapes: String,
    /// When it began, from the start of the run.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
    /// The duration, less that of the steps of a loop or branch that it ran.
    pub own_duration: Duration,
    /// Floating-point operations by the op's plain definition; 0 for ops that mostly move data.
    pub flops: u64,
    /// The size of the tensors that it made and kept, its results among them.
    pub allocated_bytes: usize,
}

impl StepEvent {
    /// The name of the model's node that the step came from.
    pub fn node(&self) -> &str {
        &self.origin.node
    }

    /// That node's op.
    pub fn op(&self) -> &str {
        &self.origin.op
    }
}

pub struct Recorder {
    start: Option<Instant>,
    /// Time inside the steps that have ended, each moment counted once.
    accounted: Duration,
    profile: Profile,
}

/// A step that has begun.
pub struct Span {
    start: Duration,
    accounted: Duration,
}

impl Recorder {
    pub fn start() -> Self {
        Self { start: clock::now(), accounted: Duration::ZERO, profile: Profile::default() }
    }

    pub fn begin(&self) -> Span {
        Span { start: clock::since(self.start), accounted: self.accounted }
    }

    /// `describe` gives the shapes and the flops; it runs after the clock has stopped.
    pub fn end(
        &mut self,
        span: Span,
        origin: &Arc<Origin>,
        kernel: &'static str,
        allocated_bytes: usize,
        describe: impl FnOnce() -> (String, u64),
    ) {
        let duration = clock::since(self.start) - span.start;
        let own_duration = duration.saturating_sub(self.accounted - span.accounted);
        if self.profile.events.len() < MAX_EVENTS {
            let (shapes, flops) = describe();
            let (origin, start) = (Arc::clone(origin), span.start);
            let event = StepEvent {
                origin,
                kernel,
                shapes,
                start,
                duration,
                own_duration,
                flops,
                allocated_bytes,
            };
            self.profile.events.push(event);
        }
        self.accounted = span.accounted + (clock::since(self.start) - span.start);
    }

    pub fn finish(self) -> Profile {
        self.profile
    }
}
