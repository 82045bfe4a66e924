//! Ways to end a run early.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, clock};

thread_local! {
    /// What [`Cancellation::polling`] has this thread's runs ask.
    static POLL: Cell<Option<fn() -> bool>> = const { Cell::new(None) };
}

/// Settings for one run.
///
/// A run looks at them between its steps, so it ends once the op that it is in has finished.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RunOptions {
    timeout: Option<Duration>,
    cancellation: Option<Cancellation>,
}

impl RunOptions {
    /// No deadline, and no way to cancel.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the run with [`Error::TimedOut`] once it has taken this long. On `wasm32-unknown-unknown`,
    /// which has no clock, the run is refused.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Ends the run with [`Error::Cancelled`] once `cancellation` is cancelled.
    pub fn cancellation(mut self, cancellation: &Cancellation) -> Self {
        self.cancellation = Some(cancellation.clone());
        self
    }

    /// Starts the clock. A run with nothing to watch for pays nothing.
    #[doc(hidden)]
    pub fn watch(&self) -> Option<Watch<'_>> {
        let poll = POLL.get();
        (self.timeout.is_some() || self.cancellation.is_some() || poll.is_some()).then(|| Watch {
            options: self,
            poll,
            start: clock::now(),
        })
    }
}

/// Lets one thread end the runs of others. Clones share the one flag.
///
/// ```
/// # use runtime as session;
/// let stop = session::Cancellation::new();
/// let options = session::RunOptions::new().cancellation(&stop);
/// // Any run with these options now ends with `Error::Cancelled`.
/// stop.cancel();
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// A flag that is not yet cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends every run that was given this flag, now or later.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Does `work`. Each run that it makes on this thread asks `should_stop` between its steps, and ends with
    /// [`Error::Cancelled`] once that says so. This serves a host, such as Python, that has to look for
    /// signals on the thread that it has lent.
    pub fn polling<T>(should_stop: fn() -> bool, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<fn() -> bool>);
        impl Drop for Restore {
            fn drop(&mut self) {
                POLL.set(self.0);
            }
        }
        let _outer = Restore(POLL.replace(Some(should_stop)));
        work()
    }
}

pub struct Watch<'a> {
    options: &'a RunOptions,
    poll: Option<fn() -> bool>,
    start: Option<Instant>,
}

impl Watch<'_> {
    pub fn check(&self) -> Result<(), Error> {
        if self.options.cancellation.as_ref().is_some_and(Cancellation::is_cancelled)
            || self.poll.is_some_and(|should_stop| should_stop())
        {
            return Err(Error::Cancelled);
        }
        match (self.options.timeout, self.start) {
            (Some(timeout), Some(start)) if start.elapsed() > timeout => {
                Err(Error::TimedOut(timeout))
            }
            (Some(_), None) => {
                let message = "a timeout needs a clock, and this target has none";
                Err(Error::format(ErrorKind::Unsupported, message, None))
            }
            _ => Ok(()),
        }
    }
}
