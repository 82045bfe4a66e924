//! The formats that this build has, and opening a model in one of them.

#[cfg(feature = "onnx")]
mod onnx;
#[cfg(feature = "tensorflow")]
mod tensorflow;

use std::path::Path;

use crate::frontend::{Container, Frontend};
use crate::{Error, Format, LoadOptions, Model, Result};

/// The first that claims a path opens it.
const FRONTENDS: &[&dyn Frontend] = &[
    #[cfg(feature = "onnx")]
    &onnx::Onnx,
    #[cfg(feature = "tensorflow")]
    &tensorflow::TensorFlow,
];

impl Format {
    /// The ops of this format that can run, by family.
    pub fn supported_ops(self) -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
        self.frontend().rules().families.iter().cloned()
    }

    pub(crate) fn frontend(self) -> &'static dyn Frontend {
        let found = FRONTENDS.iter().find(|frontend| frontend.format() == self);
        *found.expect("each format has its front end")
    }
}

pub(crate) fn open(path: &Path, options: &LoadOptions) -> Result<(Model, Box<dyn Container>)> {
    let frontend = FRONTENDS.iter().find(|frontend| frontend.claims(path)).ok_or_else(|| {
        Error::format(format!("the cargo feature for the format of {} is off", path.display()))
    });
    frontend?.open(path, options)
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
        format.frontend().read(bytes.into(), options)
    }
}
