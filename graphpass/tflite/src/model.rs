//! A model: its graph, and the rest of its file.

use std::path::Path;

use graphpass::{Graph, NamedOp};
use ndtensor::MappedFile;

use crate::{Error, LoadOptions, Result, Signature, flatbuffer, import};

/// A TensorFlow Lite model.
///
/// One graph holds all its signatures. A tensor is found by its name in the file, unless an
/// earlier one has the same.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) graph: Graph<NamedOp>,
    pub(crate) signatures: Vec<Signature>,
    pub(crate) initializers: Vec<String>,
    pub(crate) description: String,
    pub(crate) metadata: Vec<(String, String)>,
}

impl Model {
    /// Whether the path is a file that starts as a model does.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        MappedFile::open(path).is_ok_and(|file| flatbuffer::is_marked(&file))
    }

    /// Opens a file. Weights are read when they are used.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or is malformed or past a limit. An unknown op, option or
    /// element type is no error.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &LoadOptions::new())
    }

    /// As [`open`](Self::open), with other settings.
    pub fn open_with(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self> {
        let path = path.as_ref();
        let file =
            MappedFile::open(path).map_err(|error| Error::Open { path: path.into(), error })?;
        match options.map_files {
            true => import::model(file, options),
            false => Self::from_bytes_with(file.read(0..file.len())?, options),
        }
    }

    /// Reads a model from memory. Its weights stay in `bytes`, which it keeps.
    ///
    /// # Errors
    ///
    /// If the model is malformed or past a limit.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::from_bytes_with(bytes, &LoadOptions::new())
    }

    /// As [`from_bytes`](Self::from_bytes), with other settings.
    pub fn from_bytes_with(
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        options: &LoadOptions,
    ) -> Result<Self> {
        import::model(MappedFile::from_shared(bytes), options)
    }

    /// The graph.
    pub fn graph(&self) -> &Graph<NamedOp> {
        &self.graph
    }

    /// The graph, without the rest.
    pub fn into_graph(self) -> Graph<NamedOp> {
        self.graph
    }

    /// The ways to call the model. A file that has none gets `serving_default`, with the inputs
    /// and outputs of its first subgraph under their tensors' names.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// The nodes that must run once, in this order, before any signature: they give variables and
    /// tables their first values.
    pub fn initializers(&self) -> &[String] {
        &self.initializers
    }

    /// What the converter wrote about the model.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The entries of the file's metadata that are short texts, such as `min_runtime_version`.
    pub fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        self.metadata.iter().map(|(key, value)| (&**key, &**value))
    }
}
