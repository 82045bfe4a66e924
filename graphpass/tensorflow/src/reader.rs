//! The options for reading files.

use std::path::Path;

use graphpass::{Graph, NamedOp};
use tensorill_protobuf::Payloads;

use crate::file::File;
use crate::tensor::TensorDecoder;
use crate::{Checkpoint, Error, GraphDef, Result, SavedModel};

/// The options for loading, which are those of `tensorill_onnx::LoadOptions` and a SavedModel's
/// tags. Pass it to an `open_with`, or open any number of files through it.
///
/// ```
/// use tensorill_tensorflow::{GraphDef, Reader};
///
/// let text = r#"node { name: "start" op: "NoOp" }"#;
/// let file = GraphDef::from_shared(text, &Reader::new().max_expansion(1 << 20).max_nesting(8))?;
/// assert_eq!(file.graph().len(), 1);
/// # Ok::<(), tensorill_tensorflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reader {
    map_files: bool,
    pub(crate) max_expansion: usize,
    pub(crate) max_nesting: usize,
    pub(crate) tags: Option<Vec<String>>,
}

impl Default for Reader {
    fn default() -> Self {
        Reader { map_files: true, max_expansion: 2 << 30, max_nesting: 64, tags: None }
    }
}

impl Reader {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether weights are read when they are first used, as by default, or at once. Reading one
    /// from a file that has been rewritten since is an error.
    pub fn map_files(mut self, map: bool) -> Self {
        self.map_files = map;
        self
    }

    /// A constant may give a shape and fewer values than fill it. This is how many bytes all of a
    /// file's constants together may grow by. The default is 2 GiB.
    pub fn max_expansion(mut self, bytes: usize) -> Self {
        self.max_expansion = bytes;
        self
    }

    /// How deep functions, and so branches and loops, may be nested. The default is 64, and more
    /// than 100 counts as 100.
    pub fn max_nesting(mut self, depth: usize) -> Self {
        self.max_nesting = depth.min(Graph::<NamedOp>::MAX_DEPTH);
        self
    }

    /// The tags of the graph to take from a SavedModel. By default that is the one tagged `serve`,
    /// or else the only one.
    pub fn tags<T: Into<String>>(mut self, tags: impl IntoIterator<Item = T>) -> Self {
        self.tags = Some(tags.into_iter().map(Into::into).collect());
        self
    }

    /// As [`GraphDef::open`].
    pub fn graph_def(&self, path: impl AsRef<Path>) -> Result<GraphDef> {
        GraphDef::read(self, self.open(path.as_ref())?)
    }

    /// As [`GraphDef::from_bytes`].
    pub fn graph_def_from_bytes(&self, bytes: impl Into<Vec<u8>>) -> Result<GraphDef> {
        GraphDef::read(self, File::in_memory(bytes.into().into()))
    }

    /// As [`SavedModel::open`].
    pub fn saved_model(&self, path: impl AsRef<Path>) -> Result<SavedModel> {
        SavedModel::read(self, path.as_ref())
    }

    /// As [`Checkpoint::open`].
    pub fn checkpoint(&self, prefix: impl AsRef<Path>) -> Result<Checkpoint> {
        Checkpoint::read(self, prefix.as_ref())
    }

    pub(crate) fn open(&self, path: &Path) -> Result<File> {
        File::open(path, self.map_files)
    }

    /// Opens one of a model's several files, which must not be a link out of its folder.
    pub(crate) fn open_member(&self, path: &Path) -> Result<File> {
        let real = |path: &Path| path.canonicalize().map_err(Error::io(path));
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        if !tensorill_protobuf::is_in_model_folder(&real(path)?, &real(&folder)?) {
            return Err(Error::LinkOutside { path: path.to_owned() });
        }
        self.open(path)
    }

    pub(crate) fn tensor_decoder(&self, payloads: &Payloads) -> TensorDecoder {
        TensorDecoder::new(payloads.clone(), self.max_expansion)
    }
}
