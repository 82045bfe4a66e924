//! How a model is loaded.

/// Settings for [`Model::open_with`](crate::Model::open_with).
#[derive(Clone, Debug)]
pub struct LoadOptions {
    pub(crate) map_files: bool,
    pub(crate) max_expansion: usize,
}

impl Default for LoadOptions {
    fn default() -> Self {
        LoadOptions { map_files: true, max_expansion: 1 << 30 }
    }
}

impl LoadOptions {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether files are mapped into memory, as they are by default, or read.
    ///
    /// A mapped file must not be changed or truncated while the model is in use.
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
}
