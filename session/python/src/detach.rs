//! Working without the GIL, and still obeying Ctrl-C.
//!
//! Python runs a signal's handler only on its main thread, and only when asked. So work on that
//! thread takes the GIL back now and then, and stops if a handler raises.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use session::Cancellation;

use crate::error::{Error, Result};

const POLL_TIME: Duration = Duration::from_millis(100);

thread_local! {
    /// When to look for signals next, if at all.
    static DUE: Cell<Option<Instant>> = const { Cell::new(None) };
    /// The exception that ends the work.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Does `work` while other threads run Python. An exception from a handler or a callback replaces its result.
pub fn detach<T: Send, E: Into<Error> + Send>(
    py: Python<'_>,
    work: impl FnOnce() -> std::result::Result<T, E> + Send,
) -> Result<T> {
    let outer = DUE.replace(Some(Instant::now() + POLL_TIME));
    let outcome = py.detach(|| Cancellation::polling(should_stop, work));
    DUE.set(outer);
    RAISED.take().map_or_else(|| outcome.map_err(Into::into), |raised| Err(raised.into()))
}

/// A session's runs ask this by themselves, and other long work has to.
pub fn should_stop() -> bool {
    if DUE.get().is_some_and(|due| Instant::now() >= due) {
        call_back(|py| {
            py.check_signals()?;
            let threading = py.import("threading")?;
            let main = threading.call_method0("main_thread")?.getattr("ident")?;
            let is_main = main.eq(threading.call_method0("get_ident")?)?;
            DUE.set(is_main.then(|| Instant::now() + POLL_TIME));
            Ok(())
        });
    }
    RAISED.with_borrow(Option::is_some)
}

/// Runs Python from inside [`detach`], unless the work is already to stop.
pub fn call_back(call: impl FnOnce(Python<'_>) -> PyResult<()>) {
    if RAISED.with_borrow(Option::is_none) {
        RAISED.set(Python::try_attach(call).and_then(PyResult::err));
    }
}
