//! How a model is loaded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use buffa::bytes::Bytes;
use graphpass::{Graph, NamedOp};
use tensorill_protobuf::Source;

/// Settings for [`Model::open_with`](crate::Model::open_with) and its kin.
///
/// ```
/// # use tensorill_onnx::graphpass::{Fact, Graph};
/// # use tensorill_onnx::{LoadOptions, Model, OnnxDialect};
/// # let (onnx, mut graph) = (OnnxDialect::new(21), Graph::new());
/// # let x = graph.add("x", onnx.input(Fact::of_tensor(&1f32.into())), &[]);
/// # graph.add_parameter(x);
/// # graph.add_named_result("x", x.into());
/// # let (bytes, weights) = (Model::new(graph, onnx).to_bytes()?, vec![0u8; 8]);
/// let options = LoadOptions::new().max_nesting(8).external_data("model.onnx_data", weights);
/// let model = Model::from_bytes_with(bytes, &options)?;
/// # Ok::<(), tensorill_onnx::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LoadOptions {
    pub(crate) map_files: bool,
    pub(crate) max_expansion: usize,
    pub(crate) max_nesting: usize,
    pub(crate) external_data: HashMap<PathBuf, Source>,
}

impl Default for LoadOptions {
    fn default() -> Self {
        let external_data = HashMap::new();
        LoadOptions { map_files: true, max_expansion: 2 << 30, max_nesting: 64, external_data }
    }
}

impl LoadOptions {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether weights are read when they are first used, as by default, or at once. Reading one
    /// from a file that has been rewritten since is an error.
    #[must_use]
    pub fn map_files(mut self, map: bool) -> Self {
        self.map_files = map;
        self
    }

    /// How many bytes function calls and sparse constants may add to what the files hold. The
    /// default is 2 GiB, and a node in a function counts as 2 KiB.
    #[must_use]
    pub fn max_expansion(mut self, bytes: usize) -> Self {
        self.max_expansion = bytes;
        self
    }

    /// How deep subgraphs and functions may be nested. The default is 64, and more than 100 counts
    /// as 100.
    #[must_use]
    pub fn max_nesting(mut self, depth: usize) -> Self {
        self.max_nesting = depth.min(Graph::<NamedOp>::MAX_DEPTH);
        self
    }

    /// Supplies the external data that the model calls `location`, in place of that file. The
    /// bytes are kept, and not copied.
    #[must_use]
    pub fn external_data(
        mut self,
        location: impl AsRef<Path>,
        bytes: impl AsRef<[u8]> + Send + 'static,
    ) -> Self {
        let source = Source::InMemory(Bytes::from_owner(bytes));
        self.external_data.insert(Path::new(".").join(location), source);
        self
    }
}
