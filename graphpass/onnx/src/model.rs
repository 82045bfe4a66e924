//! A model: its graph, and the rest of its file.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use buffa::bytes::Bytes;
use graphpass::{Fact, Graph, NamedOp};
use tensorill_protobuf::Source;

use crate::body::Declarations;
use crate::{LoadOptions, OnnxDialect, Result, export, import, proto, types};

/// The opset for the ops that passes add to a model that has no standard op.
const FALLBACK_OPSET: i64 = 13;

/// An ONNX model.
///
/// The graph's parameters are the model's inputs, and its named results are the outputs. Every
/// tensor is found by its name in the file.
#[derive(Clone)]
pub struct Model {
    pub(crate) graph: Graph<NamedOp>,
    /// The file without its graph and functions.
    pub(crate) header: proto::Model,
    pub(crate) graph_name: String,
    pub(crate) declarations: Declarations,
    pub(crate) data_files: Vec<PathBuf>,
}

impl Model {
    /// A model of a graph whose ops `dialect` has made or stamped.
    pub fn new(graph: Graph<NamedOp>, dialect: OnnxDialect) -> Self {
        let opset = proto::Opset { domain: Some(String::new()), version: dialect.opset() };
        let header = proto::Model {
            ir_version: export::ir_version_for(dialect.opset()),
            producer_name: "tensorill".into(),
            opset_import: vec![opset],
            ..Default::default()
        };
        let (graph_name, declarations, data_files) = Default::default();
        Model { graph, header, graph_name, declarations, data_files }
    }

    /// Opens a file, and any external data in its folder. Weights are read when they are used.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or the model is malformed or past a limit. An unknown op or
    /// element type is no error.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &LoadOptions::default())
    }

    /// As [`open`](Self::open), with other settings.
    pub fn open_with(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self> {
        let path = path.as_ref();
        import::model(import::open(path, options.map_files)?, Some(path), options)
    }

    /// Reads a model from memory. Its weights stay in `bytes`, which it keeps.
    ///
    /// # Errors
    ///
    /// If the model is malformed, is past a limit, or has external data that
    /// [`LoadOptions::external_data`] does not supply.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self> {
        Self::from_bytes_with(bytes, &LoadOptions::default())
    }

    /// As [`from_bytes`](Self::from_bytes), with other settings.
    pub fn from_bytes_with(
        bytes: impl AsRef<[u8]> + Send + 'static,
        options: &LoadOptions,
    ) -> Result<Self> {
        import::model(Source::InMemory(Bytes::from_owner(bytes)), None, options)
    }

    /// The main graph.
    pub fn graph(&self) -> &Graph<NamedOp> {
        &self.graph
    }

    /// The main graph, to run passes on it or to replace it.
    pub fn graph_mut(&mut self) -> &mut Graph<NamedOp> {
        &mut self.graph
    }

    /// The main graph, without the rest.
    pub fn into_graph(self) -> Graph<NamedOp> {
        self.graph
    }

    /// Makes new ops in this model's opset.
    pub fn dialect(&self) -> OnnxDialect {
        let standard = self.opsets().find(|(domain, _)| domain.is_empty());
        OnnxDialect::new(standard.map_or(FALLBACK_OPSET, |(_, version)| version))
    }

    /// Each domain that the model imports, with its version. The standard domain is `""`.
    pub fn opsets(&self) -> impl Iterator<Item = (&str, i64)> {
        self.header.opset_import.iter().map(|opset| (opset.canonical_domain(), opset.version))
    }

    /// The name and the version of the program that wrote the model.
    pub fn producer(&self) -> (&str, &str) {
        (&self.header.producer_name, &self.header.producer_version)
    }

    /// What the model's author wrote about it.
    pub fn description(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.header.doc_string)
    }

    /// The namespace that the author gave the model, such as `com.example`.
    pub fn domain(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.header.domain)
    }

    /// The number that the author gave this version of the model.
    pub fn version(&self) -> i64 {
        self.header.model_version
    }

    /// The name of the main graph.
    pub fn graph_name(&self) -> &str {
        &self.graph_name
    }

    /// What the author wrote about the main graph.
    pub fn graph_description(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.declarations.notes.doc_string)
    }

    /// The keys and values that the model's author attached, such as class names.
    pub fn metadata(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        let text = String::from_utf8_lossy;
        self.header.metadata_props.iter().map(move |entry| (text(&entry.key), text(&entry.value)))
    }

    /// The files that its external data came from, in no particular order.
    pub fn data_files(&self) -> &[PathBuf] {
        &self.data_files
    }

    /// The type that the file declares for a tensor, which may be untrue: no pass relies on it.
    pub fn declared_type(&self, tensor: &str) -> Fact {
        self.declarations.types.get(tensor).map(types::fact_of).unwrap_or_default()
    }

    /// As [`declared_type`](Self::declared_type), for a value that may be a sequence, a map or an optional.
    pub fn declared_value_type(&self, name: &str) -> Option<graphpass::ValueType> {
        types::value_type_of(&self.declarations.types.get(name)?.value_type, 0)
    }

    /// The model as one file's bytes. Calls of functions are written out in place.
    ///
    /// # Errors
    ///
    /// If the graph is not valid or has an attribute that ONNX cannot hold, or past 2 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        export::encode(&export::model(self)?)
    }

    /// Writes the model to a file, whole or not at all. Past 2 GiB, the weights go into a second
    /// file, whose name has `.data` added. If that is taken it is `.1.data` and so on, as another
    /// model may need the file that is there.
    ///
    /// # Errors
    ///
    /// If the graph is not valid or has an attribute that ONNX cannot hold, or writing fails.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        export::save(export::model(self)?, path.as_ref())
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model")
            .field("name", &self.graph_name)
            .field("nodes", &self.graph.len())
            .finish_non_exhaustive()
    }
}
