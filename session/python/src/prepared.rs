//! Running a plan.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyList;
use session::graphpass::ValueType;
use session::{DType, ErrorKind, Format, Model, RunOptions, Tensor, Value};

use crate::arrays::{self, Import};
use crate::detach::detach;
use crate::error::{Error, Result};
use crate::values;

/// How a session takes its feeds.
#[derive(Clone, Copy)]
pub struct Feeding {
    pub borrows: bool,
    pub casts: bool,
}

struct Feed {
    name: String,
    /// For a list. If the session casts, it is left to that, which checks each value.
    dtype: Option<DType>,
    declared: Option<ValueType>,
}

#[pyclass(frozen, module = "tensorill._native")]
pub struct Prepared {
    prepared: session::Prepared,
    feeds: Vec<Feed>,
    borrows: bool,
    has_only_tensors: bool,
    has_text: bool,
}

impl Prepared {
    pub fn new(model: &Model, prepared: session::Prepared, feeding: Feeding) -> Self {
        let (inputs, outputs) = (prepared.inputs(), prepared.outputs());
        let has_only_tensors =
            inputs.iter().chain(&outputs).all(|spec| model.value_type(&spec.name).is_none());
        let feeds = inputs.into_iter().map(|spec| Feed {
            dtype: spec.fact.dtype().filter(|_| !feeding.casts),
            declared: model.value_type(&spec.name).cloned(),
            name: spec.name,
        });
        let (feeds, has_text) = (feeds.collect(), model.format() == Format::Onnx);
        Self { prepared, feeds, borrows: feeding.borrows, has_only_tensors, has_text }
    }

    /// Converts each fed value with `import`.
    fn import<T>(
        &self,
        fed: &Bound<'_, PyAny>,
        borrows: bool,
        import: impl Fn(&Bound<'_, PyAny>, Option<&ValueType>, Import) -> Result<T>,
    ) -> Result<Vec<T>> {
        let each = self.feeds.iter().zip(fed.try_iter()?).map(|(feed, value)| {
            let how = Import { name: &feed.name, borrows, dtype: feed.dtype };
            import(&value?, feed.declared.as_ref(), how)
        });
        each.collect()
    }

    fn tensors(&self, fed: &Bound<'_, PyAny>, borrows: bool) -> Result<Vec<Tensor>> {
        self.import(fed, borrows, |value, _, how| how.tensor(value))
    }

    fn export<'py>(
        &self,
        py: Python<'py>,
        results: Vec<impl Into<Value>>,
    ) -> Result<Bound<'py, PyList>> {
        let list = PyList::empty(py);
        for result in results {
            list.append(values::export(py, result.into(), self.has_text)?)?;
        }
        Ok(list)
    }
}

#[pymethods]
impl Prepared {
    fn feeds(&self) -> Vec<&str> {
        self.feeds.iter().map(|feed| &*feed.name).collect()
    }

    fn fetches(&self) -> Vec<String> {
        self.prepared.outputs().into_iter().map(|spec| spec.name).collect()
    }

    /// `fed` yields a value for each of [`Self::feeds`].
    #[pyo3(signature = (fed, cancellation=None, timeout=None, state=None))]
    fn run<'py>(
        &self,
        fed: &Bound<'py, PyAny>,
        cancellation: Option<&Bound<'py, Cancellation>>,
        timeout: Option<f64>,
        state: Option<PyRefMut<'py, State>>,
    ) -> Result<Bound<'py, PyList>> {
        let (py, mut options) = (fed.py(), RunOptions::new());
        if let Some(cancellation) = cancellation {
            options = options.cancellation(&cancellation.get().0);
        }
        if let Some(seconds) = timeout {
            let refuse = |_| Error::invalid(format!("a timeout cannot be {seconds} seconds"));
            options = options.timeout(Duration::try_from_secs_f64(seconds).map_err(refuse)?);
        }
        match (state, self.has_only_tensors) {
            (None, true) => {
                let feeds = self.tensors(fed, self.borrows)?;
                self.export(py, detach(py, || self.prepared.run_with(&feeds, &options))?)
            }
            (None, false) => {
                let feeds = self.import(fed, self.borrows, values::import)?;
                self.export(py, detach(py, || self.prepared.run_values(&feeds, &options))?)
            }
            (Some(mut state), true) => {
                // The state may keep a feed.
                let (feeds, state) = (self.tensors(fed, false)?, &mut state.0);
                self.export(py, detach(py, || self.prepared.step_with(state, &feeds, &options))?)
            }
            (Some(_), false) => {
                let message = "a run with a state takes and gives only tensors";
                Err(Error::new(ErrorKind::Unsupported, message))
            }
        }
    }
}

#[pyclass(frozen, module = "tensorill._native")]
pub struct Cancellation(session::Cancellation);

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        Self(session::Cancellation::new())
    }

    /// Ends every run that was given this, now or later.
    fn cancel(&self) {
        self.0.cancel();
    }

    #[getter]
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

#[pyclass(module = "tensorill._native")]
pub struct State(session::State);

#[pymethods]
impl State {
    #[new]
    fn new() -> Self {
        Self(session::State::new())
    }

    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    fn get<'py>(&self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyAny>> {
        arrays::export(py, self.0.get(name)?)
    }

    fn set(&mut self, name: &str, value: &Bound<'_, PyAny>) -> Result<()> {
        self.0.set(name, arrays::copy(name, value)?);
        Ok(())
    }

    fn truncate(&mut self, axis: usize, length: usize) -> Result<()> {
        Ok(self.0.truncate(axis, length)?)
    }

    fn reorder(&mut self, entries: Vec<usize>) -> Result<()> {
        Ok(self.0.reorder(&entries)?)
    }
}
