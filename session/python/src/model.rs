//! Opening a model, and asking for plans.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use session::graphpass::{Effects, Operator};
use session::{Format, Limits, LoadOptions, Model, Request};

use crate::arrays;
use crate::detach::detach;
use crate::error::{Error, Result};
use crate::prepared::{Feeding, Prepared};
use crate::specs::{Spec, describe};

const FORMATS: [(&str, Format); 3] =
    [("onnx", Format::Onnx), ("tensorflow", Format::TensorFlow), ("tflite", Format::TfLite)];

#[derive(FromPyObject)]
pub enum Source {
    Bytes(PyBackedBytes, String),
    Path(PathBuf),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    threads: usize,
    optimize: bool,
    cast_feeds: bool,
    seed: Option<u64>,
    tags: Option<Vec<String>>,
    external_data: BTreeMap<String, PyBackedBytes>,
    max_tensor_bytes: Option<usize>,
    max_run_bytes: Option<usize>,
}

#[pyclass(frozen, module = "tensorill._native")]
pub struct Session {
    session: session::Session,
    feeding: Feeding,
}

fn open(source: Source, settings: Settings) -> Result<Session> {
    let limits = settings.max_tensor_bytes.into_iter().fold(Limits::new(), Limits::tensor_bytes);
    let limits = settings.max_run_bytes.into_iter().fold(limits, Limits::run_bytes);
    let mut options = settings.tags.into_iter().fold(LoadOptions::new(), LoadOptions::tags);
    for (location, bytes) in settings.external_data {
        options = options.external_data(location, bytes);
    }
    let options = options.limits(limits);
    let model = match source {
        Source::Path(path) => Model::open_with(path, &options)?,
        Source::Bytes(bytes, name) => {
            let unknown = || Error::choice("format", &name, "onnx, tensorflow or tflite");
            let (_, format) = FORMATS.iter().find(|it| it.0 == name).ok_or_else(unknown)?;
            Model::from_shared(*format, bytes, &options)?
        }
    };
    // A variable or a table could keep a feed, which Python may overwrite after the run.
    let graph = model.graph();
    let is_stateless = model.format() == Format::Onnx
        || graph.nodes().all(|node| graph.op(node).effects() == Effects::Pure);
    let builder = session::Session::builder().threads(settings.threads).optimize(settings.optimize);
    let builder = settings.seed.into_iter().fold(builder, session::SessionBuilder::seed);
    Ok(Session {
        session: builder.cast_feeds(settings.cast_feeds).build(model)?,
        feeding: Feeding { borrows: is_stateless, casts: settings.cast_feeds },
    })
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, source: Source, settings: Settings) -> Result<Self> {
        detach(py, || open(source, settings))
    }

    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (model, fields) = (self.session.model(), PyDict::new(py));
        let format = FORMATS.iter().find(|it| it.1 == model.format()).map(|it| it.0);
        let metadata = model.metadata();
        fields.set_item("format", format)?;
        fields.set_item("path", &metadata.path)?;
        fields.set_item("producer", &metadata.producer)?;
        fields.set_item("producer_version", &metadata.producer_version)?;
        fields.set_item("description", &metadata.description)?;
        fields.set_item("domain", &metadata.domain)?;
        fields.set_item("model_version", metadata.model_version)?;
        fields.set_item("graph_name", &metadata.graph_name)?;
        fields.set_item("graph_description", &metadata.graph_description)?;
        fields.set_item("properties", &metadata.properties)?;
        Ok(fields)
    }

    fn signatures(&self) -> Vec<(&str, Vec<Spec>, Vec<Spec>)> {
        let model = self.session.model();
        let signatures = model.signatures().iter();
        signatures
            .map(|it| (it.name(), describe(model, it.inputs()), describe(model, it.outputs())))
            .collect()
    }

    fn unconsumed_outputs(&self) -> Vec<String> {
        self.session.model().unconsumed_outputs()
    }

    fn unsupported_ops(&self, py: Python<'_>) -> Result<Vec<String>> {
        let refusals = detach(py, || self.session.model().unsupported_ops())?;
        Ok(refusals.iter().map(ToString::to_string).collect())
    }

    /// A fetch may come with the axis of which only the last index is wanted.
    fn prepare(
        &self,
        py: Python<'_>,
        signature: Option<String>,
        feeds: Vec<String>,
        fetches: Vec<(String, Option<usize>)>,
        targets: Vec<String>,
        carried: Vec<(String, String)>,
    ) -> Result<Prepared> {
        let mut request = signature.map_or_else(Request::new, Request::signature);
        request = feeds.into_iter().fold(request, Request::feed);
        request = targets.into_iter().fold(request, Request::target);
        for (name, last) in fetches {
            request = match last {
                Some(axis) => request.fetch_last(name, axis),
                None => request.fetch(name),
            };
        }
        for (feed, fetch) in carried {
            request = request.carry(feed, fetch);
        }
        let prepared = detach(py, || self.session.prepare(&request))?;
        Ok(Prepared::new(self.session.model(), prepared, self.feeding))
    }

    fn variables(&self) -> Vec<Spec> {
        describe(self.session.model(), &self.session.model().variables())
    }

    fn variable<'py>(&self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyAny>> {
        arrays::export(py, detach(py, || self.session.variable(name))?)
    }

    fn set_variable(&self, name: &str, value: &Bound<'_, PyAny>) -> Result<()> {
        let tensor = arrays::copy(name, value)?;
        detach(value.py(), || self.session.set_variable(name, tensor))
    }

    fn save_checkpoint(&self, py: Python<'_>, prefix: PathBuf) -> Result<()> {
        detach(py, || self.session.save_checkpoint(prefix))
    }

    fn restore_checkpoint(&self, py: Python<'_>, prefix: PathBuf) -> Result<()> {
        detach(py, || self.session.restore_checkpoint(prefix))
    }
}
