//! From a file to a [`Model`], through its format's crate.

#[cfg(feature = "onnx")]
mod onnx;
#[cfg(feature = "tensorflow")]
mod tensorflow;
mod wrapper;

use std::path::Path;

use crate::{Format, Limits, Model, Result, Session};
pub(crate) use wrapper::Wrapper;

/// Settings for [`Model::open_with`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LoadOptions {
    map_files: bool,
    tags: Option<Vec<String>>,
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

/// A path that ends in `.onnx` is ONNX's, and any other is TensorFlow's.
pub(crate) fn open(path: &Path, options: &LoadOptions) -> Result<(Model, Wrapper)> {
    let extension = path.extension().unwrap_or_default();
    match extension.eq_ignore_ascii_case("onnx") && !path.is_dir() {
        #[cfg(feature = "onnx")]
        true => onnx::open(path, options),
        #[cfg(feature = "tensorflow")]
        false => tensorflow::open(path, options),
        #[cfg(not(all(feature = "onnx", feature = "tensorflow")))]
        _ => {
            let path = path.display();
            Err(crate::Error::format(format!("the cargo feature for the format of {path} is off")))
        }
    }
}

impl Model {
    /// Reads a GraphDef (binary or text), a SavedModel (its folder or its `saved_model.pb`) or an
    /// `.onnx` file.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, is malformed or is past a limit. An unsupported op is no error yet.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &LoadOptions::new())
    }

    /// As [`open`](Self::open), with settings.
    pub fn open_with(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self> {
        open(path.as_ref(), options).map(|(model, _)| model)
    }

    /// Reads the contents of a GraphDef or of an ONNX file. Such a model can read no files.
    pub fn from_bytes(format: Format, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::from_bytes_with(format, bytes, &LoadOptions::new())
    }

    /// As [`from_bytes`](Self::from_bytes), with settings.
    pub fn from_bytes_with(
        format: Format,
        bytes: impl Into<Vec<u8>>,
        options: &LoadOptions,
    ) -> Result<Self> {
        match format {
            #[cfg(feature = "tensorflow")]
            Format::TensorFlow => tensorflow::from_bytes(bytes.into(), options),
            #[cfg(feature = "onnx")]
            Format::Onnx => onnx::from_bytes(bytes.into(), options),
        }
    }
}

impl Session {
    /// [Opens](Model::open) a model, and starts a session on it with the default settings.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Model::open(path)?)
    }
}
