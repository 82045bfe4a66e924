//! How a model is loaded.

use graphpass::{Graph, NamedOp};

/// Settings for [`Model::open_with`](crate::Model::open_with).
#[derive(Clone, Debug)]
pub struct LoadOptions {
    pub(crate) map_files: bool,
    pub(crate) max_expansion: usize,
    pub(crate) max_nesting: usize,
}

impl Default for LoadOptions {
    fn default() -> Self {
        LoadOptions { map_files: true, max_expansion: 1 << 30, max_nesting: 64 }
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
    /// default is 1 GiB, and a node in a function counts as 2 KiB.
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
}
