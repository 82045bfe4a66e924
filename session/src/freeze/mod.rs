//! Turning a session's state into constants: for a plan, or for a file.

#[cfg(feature = "tensorflow")]
pub(crate) mod file;
#[cfg(feature = "tensorflow")]
pub(crate) mod variables;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use ops::state::Variable;

/// The versions of the variables that a frozen graph relies on.
#[derive(Default)]
pub(crate) struct Frozen {
    versions: Vec<(Arc<Variable>, u64)>,
    /// The session's count of thaws when they were last found unchanged.
    thaws_seen: AtomicU64,
}

impl Frozen {
    /// Whether none of them has changed since. It looks at them only if some variable has thawed.
    #[inline]
    pub(crate) fn holds(&self, thaws: &AtomicU64) -> bool {
        let (now, seen) = (thaws.load(Acquire), self.thaws_seen.load(Relaxed));
        let holds =
            now == seen || self.versions.iter().all(|(variable, then)| variable.version() == *then);
        self.thaws_seen.store(if holds { now } else { seen }, Relaxed);
        holds
    }
}
