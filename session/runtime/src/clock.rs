//! The clock, which WebAssembly without a system lacks.

use std::time::{Duration, Instant};

/// The time, if the target has a clock. Where it has none, `Instant::now` panics.
pub(crate) fn now() -> Option<Instant> {
    (!cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now)
}

/// Zero without a clock.
pub(crate) fn since(start: Option<Instant>) -> Duration {
    start.map_or(Duration::ZERO, |start| start.elapsed())
}
