//! How a model is opened.

/// Settings for [`Model::open_with`](crate::Model::open_with).
///
/// ```
/// use tensorill_tflite::{Error, LoadOptions, Model};
///
/// let options = LoadOptions::new().max_expansion(1 << 20).max_nesting(4);
/// assert!(matches!(Model::from_bytes_with(b"some other file", &options), Err(Error::NotTfLite)));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LoadOptions {
    pub(crate) map_files: bool,
    pub(crate) max_expansion: usize,
    pub(crate) max_nesting: usize,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self { map_files: true, max_expansion: 2 << 30, max_nesting: 64 }
    }
}

impl LoadOptions {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether weights are read when they are first used, as by default, or at once.
    pub fn map_files(mut self, map: bool) -> Self {
        self.map_files = map;
        self
    }

    /// The most bytes that sparse and 4-bit constants and the state of recurrent ops may take, all
    /// together. The default is 2 GiB.
    pub fn max_expansion(mut self, bytes: usize) -> Self {
        self.max_expansion = bytes;
        self
    }

    /// How deep branches and loops may be nested. The default is 64.
    pub fn max_nesting(mut self, depth: usize) -> Self {
        self.max_nesting = depth;
        self
    }
}
