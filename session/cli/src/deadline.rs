//! `--timeout`, which covers loading and compiling as well as running.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};

/// Does `work`, and ends the process if it takes too long. So it must write no file but a
/// checkpoint, which stays whole wherever it is cut off.
pub fn within<T>(timeout: Option<Duration>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(timeout) = timeout else { return work() };
    let (alive, finished) = mpsc::channel::<()>();
    let watchdog = thread::Builder::new().spawn(move || {
        if finished.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
            crate::report(&missed(timeout));
            std::process::exit(1);
        }
    })?;
    let outcome = work();
    drop(alive);
    // Once the watchdog has ended, it cannot cut the writing of results short.
    watchdog.join().map_err(|_| anyhow!("the timer failed"))?;
    outcome
}

pub fn missed(timeout: Duration) -> anyhow::Error {
    anyhow!("the run timed out after {timeout:?} (see --timeout)")
}

pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "expected a positive number of seconds".into())
}
