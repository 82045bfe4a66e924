//! How a model is opened.

use crate::Limits;

/// Settings for [`Model::open_with`](crate::Model::open_with).
#[derive(Clone, Debug)]
#[must_use]
pub struct LoadOptions {
    pub(crate) map_files: bool,
    pub(crate) tags: Option<Vec<String>>,
    pub(crate) limits: Limits,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self { map_files: true, tags: None, limits: Limits::default() }
    }
}

impl LoadOptions {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether weights are read when they are first used, as by default, or at once, which takes
    /// more memory. A run that needs weights from a file that has since been rewritten fails.
    pub fn map_files(mut self, map: bool) -> Self {
        self.map_files = map;
        self
    }

    /// The tags of the graph to take from a SavedModel. By default that is the one tagged `serve`,
    /// or else the only one.
    pub fn tags<T: Into<String>>(mut self, tags: impl IntoIterator<Item = T>) -> Self {
        self.tags = Some(tags.into_iter().map(Into::into).collect());
        self
    }

    /// [`Limits::tensor_bytes`] bounds how far a file's constants may expand, all together, and
    /// [`Limits::nesting`] how deep its functions go.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }
}
