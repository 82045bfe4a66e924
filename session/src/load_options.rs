//! How a model is opened.

use std::fmt;
use std::sync::Arc;

use crate::Limits;

/// Bytes that stay where their owner keeps them.
#[derive(Clone)]
pub(crate) struct SharedBytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl SharedBytes {
    pub(crate) fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(owner))
    }
}

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

impl fmt::Debug for SharedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.as_ref().len())
    }
}

/// Settings for loading a model of any format, from a file or from memory.
///
#[doc = include_str!("doc_model.md")]
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.onnx");
/// # std::fs::write(&path, bytes).unwrap();
/// use session::{ErrorKind, Limits, LoadOptions, Model, Session};
///
/// let options = LoadOptions::new().map_files(false).limits(Limits::new().tensor_bytes(1000));
/// let session = Session::new(Model::open_with(&path, &options)?)?;
/// assert_eq!(session.call([("x", &session::Tensor::from([0f32; 300]))]).unwrap_err().kind(), ErrorKind::Limit);
/// # Ok::<(), session::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LoadOptions {
    pub(crate) map_files: bool,
    pub(crate) tags: Option<Vec<String>>,
    pub(crate) limits: Limits,
    pub(crate) external_data: Vec<(String, SharedBytes)>,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self { map_files: true, tags: None, limits: Limits::default(), external_data: Vec::new() }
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

    /// Supplies the external data that an ONNX model calls `location`, in place of that file. The
    /// bytes are kept, and not copied.
    ///
    /// ```
    /// # static WEIGHTS: &[u8] = &[0; 4];
    /// // static WEIGHTS: &[u8] = include_bytes!("model.onnx_data");
    /// let options = session::LoadOptions::new().external_data("model.onnx_data", WEIGHTS);
    /// ```
    pub fn external_data(
        mut self,
        location: impl Into<String>,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Self {
        self.external_data.push((location.into(), SharedBytes::new(bytes)));
        self
    }

    /// The limits for loading, and for the sessions on the model. The size of a tensor also bounds
    /// how far a file's constants may expand, all together.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }
}
