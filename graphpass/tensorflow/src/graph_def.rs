//! A GraphDef file: a graph, and what else is needed to write it back.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use buffa::bytes::Bytes;
use graphpass::{Graph, NamedOp};
use tensorill_protobuf::Payloads;

use crate::file::File;
use crate::import::Importer;
use crate::library::Library;
use crate::proto::{self, OpDef, VersionDef};
use crate::{Error, Reader, Result, export};

/// The version of the format in TensorFlow 2.22, where the table of ops comes from.
const PRODUCER: i32 = 2474;

/// How the files start that people take for a GraphDef, and what to tell them.
const OTHER_FILES: [(&[u8], &str); 4] = [
    // A GraphDef's first field is no integer. That of these two is, and is always written.
    (
        b"\x08",
        "it starts like an ONNX model, whose name should end in .onnx, or like a \
               SavedModel, whose file should be called saved_model.pb",
    ),
    (b"PK\x03\x04", "it is a zip archive; if it is a .keras file, save the model with `export`"),
    (b"\x89HDF", "it is an HDF5 file, which holds no graph; save the Keras model with `export`"),
    (b"version https://git-lfs", "it is a Git LFS pointer to one"),
];

/// A TensorFlow graph, with its function library and the version that it was written for.
///
/// The graph's parameters are its placeholders; it has no results until you add some. Each op has
/// all its attributes, those left to their defaults included. Functions that the graph calls are
/// bodies in those attributes, and a node whose op is a function's name is a `PartitionedCall`.
#[derive(Clone)]
pub struct GraphDef {
    graph: Graph<NamedOp>,
    library: Arc<Library>,
    versions: VersionDef,
}

impl GraphDef {
    /// Reads a file, binary or text. [`Reader`] has options.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Reader::new().graph_def(path)
    }

    /// As [`open`](Self::open), with other settings.
    pub fn open_with(path: impl AsRef<Path>, options: &Reader) -> Result<Self> {
        options.graph_def(path)
    }

    /// As [`from_bytes`](Self::from_bytes), but keeps `bytes` and leaves the weights in them.
    pub fn from_shared(bytes: impl AsRef<[u8]> + Send + 'static, options: &Reader) -> Result<Self> {
        Self::read(options, File::in_memory(Bytes::from_owner(bytes)))
    }

    /// Reads a file's contents, binary or text.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Reader::new().graph_def_from_bytes(bytes)
    }

    /// A file for a graph whose ops come from [`complete_op`](crate::complete_op).
    pub fn new(graph: Graph<NamedOp>) -> Self {
        let versions = VersionDef { producer: PRODUCER, ..VersionDef::default() };
        GraphDef { graph, library: Arc::default(), versions }
    }

    /// The same file with another graph, such as an optimised part of this one.
    #[must_use]
    pub fn with_graph(&self, graph: Graph<NamedOp>) -> Self {
        GraphDef { graph, library: self.library.clone(), versions: self.versions.clone() }
    }

    /// The graph.
    pub fn graph(&self) -> &Graph<NamedOp> {
        &self.graph
    }

    /// The graph, to change it.
    pub fn graph_mut(&mut self) -> &mut Graph<NamedOp> {
        &mut self.graph
    }

    /// The graph alone.
    pub fn into_graph(self) -> Graph<NamedOp> {
        self.graph
    }

    /// The binary form, as in a `.pb` file.
    ///
    /// Each named result of the graph can be fetched under its name (`y` or `y:1`), whichever node
    /// now gives it. A body that was changed is written as a new function. Functions whose callers
    /// have all gone are left out; those that the graph never called stay.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        proto::encode_binary(&self.to_proto()?)
            .map_err(|fault| Error::Export { reason: fault.to_string() })
    }

    /// The text form, as in a `.pbtxt` file. Otherwise as [`to_bytes`](Self::to_bytes).
    pub fn to_text(&self) -> Result<String> {
        Ok(buffa::text::encode_to_string_pretty(&self.to_proto()?))
    }

    /// Writes a file, whole or not at all: as text if `path` ends in `.pbtxt`, and else binary.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let is_text =
            path.as_ref().extension().is_some_and(|end| end.eq_ignore_ascii_case("pbtxt"));
        let bytes = if is_text { self.to_text()?.into_bytes() } else { self.to_bytes()? };
        ndtensor::save_bytes(path, &bytes).map_err(Error::Write)
    }

    /// Makes the graph node for node what is written: names become legal, and each named result
    /// comes from a node of its name. Writing does this to a copy, so it need not be called first.
    pub fn normalize(&mut self) -> Result<()> {
        let mut graph = Cow::Owned(std::mem::take(&mut self.graph));
        let outcome = export::normalize(&mut graph);
        self.graph = graph.into_owned();
        outcome
    }

    pub(crate) fn to_proto(&self) -> Result<proto::GraphDef> {
        let mut file = export::graph_def(&self.graph, &self.library)?;
        file.versions = buffa::MessageField::some(self.versions.clone());
        Ok(file)
    }

    pub(crate) fn read(reader: &Reader, source: File) -> Result<Self> {
        const FORMAT: &str = "TensorFlow GraphDef";
        let head = source.head(64)?;
        if let Some((_, hint)) = OTHER_FILES.iter().find(|(start, _)| head.starts_with(start)) {
            return Err(source.is_not(FORMAT, *hint));
        }
        let (file, payloads) = source.decode::<proto::GraphDef>(FORMAT, &proto::GRAPH)?;
        if file.node.is_empty() {
            return Err(source.is_not(FORMAT, "it holds no nodes"));
        }
        if file.node.iter().any(|node| node.name.is_empty() || node.op.is_empty()) {
            return Err(source.is_not(FORMAT, "it holds a node without a name or an op"));
        }
        Self::import(reader, payloads, file, None)
    }

    /// `saved_model_ops` holds the definitions that a SavedModel brings. Its library is mostly the
    /// functions that Python needs to rebuild the model, which are not written back.
    pub(crate) fn import(
        reader: &Reader,
        payloads: Payloads,
        file: proto::GraphDef,
        saved_model_ops: Option<Vec<OpDef>>,
    ) -> Result<Self> {
        let mut versions = file.versions.into_option().unwrap_or_default();
        versions.producer = versions.producer.max(file.version);
        let mut library =
            Library::new(file.library.into_option().unwrap_or_default(), payloads.clone());
        if saved_model_ops.is_some() {
            library.keep_only_needed();
        }
        let (tensors, defs) =
            (reader.tensor_decoder(&payloads), saved_model_ops.unwrap_or_default());
        let mut importer =
            Importer::new(tensors, library, versions.producer, defs, reader.max_nesting);
        let graph = importer.graph(file.node)?;
        Ok(GraphDef { graph, library: Arc::new(importer.library), versions })
    }
}

impl fmt::Debug for GraphDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphDef")
            .field("nodes", &self.graph.len())
            .field("producer", &self.versions.producer)
            .finish_non_exhaustive()
    }
}
