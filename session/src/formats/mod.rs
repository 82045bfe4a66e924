//! The formats that this build has, and opening a model in one of them.

#[cfg(feature = "onnx")]
mod onnx;
#[cfg(feature = "tensorflow")]
mod tensorflow;
#[cfg(feature = "tflite")]
mod tflite;

use std::fs;
use std::path::{Path, PathBuf};

use crate::frontend::{Container, Frontend, Opened};
use crate::load_options::SharedBytes;
use crate::{Error, ErrorKind, Format, LoadOptions, Model, Result};

/// The first that claims a path opens it.
const FRONTENDS: &[&dyn Frontend] = &[
    #[cfg(feature = "tflite")]
    &tflite::TfLite,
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

/// Opens a model that is to be written back.
pub(crate) fn open_to_rewrite(
    path: &Path,
    options: &LoadOptions,
) -> Result<(Model, Box<dyn Container>)> {
    let (model, file) = open(path, options)?;
    let refusal = || {
        let message = format!(
            "{} can be run, but its format cannot be written: use the model that it was converted from",
            path.display()
        );
        Error::format(ErrorKind::Unsupported, message, None)
    };
    Ok((model, file.ok_or_else(refusal)?))
}

fn open(given: &Path, options: &LoadOptions) -> Result<Opened> {
    let (path, version) = locate(given);
    let frontend = FRONTENDS.iter().find(|frontend| frontend.claims(&path)).ok_or_else(|| {
        let message = format!("the cargo feature for the format of {} is off", path.display());
        Error::format(ErrorKind::Unsupported, message, None)
    });
    let (mut model, file) = frontend?.open(&path, options)?;
    model.parts.extend((path != given).then(|| path.clone()));
    (model.metadata.path, model.metadata.version) = (Some(path), version);
    Ok((Model { limits: options.limits, ..model }, file))
}

/// The model that a path stands for. Of numbered versions that is the highest even if it is
/// broken, since an older one would give other answers unnoticed.
fn locate(path: &Path) -> (PathBuf, Option<u64>) {
    // The last format's folders may hold a converted copy too.
    let model_in = |folder: &Path| FRONTENDS.iter().rev().find_map(|format| format.find_in(folder));
    if let Some(model) = model_in(path) {
        return (model, None);
    }
    let folders = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let numbered = folders
        .filter(|folder| folder.is_dir())
        .filter_map(|folder| Some((folder.file_name()?.to_str()?.parse().ok()?, folder)));
    match numbered.max() {
        Some((version, folder)) => (model_in(&folder).unwrap_or(folder), Some(version)),
        None => (path.to_owned(), None),
    }
}

impl Model {
    /// Reads a GraphDef (binary or text), a SavedModel (its folder or its `saved_model.pb`), an
    /// `.onnx` or a `.tflite` file, or a folder with a `model.onnx`, a `model.tflite` or a
    /// `model.graphdef`.
    ///
    /// A folder of numbered versions, as TensorFlow Serving and Triton keep them, stands for the
    /// highest. Publish a version by renaming its finished folder into place.
    ///
    #[doc = include_str!("../doc_model.md")]
    /// # let models = tempfile::tempdir().unwrap();
    /// for version in ["9", "10"] {
    ///     std::fs::create_dir(models.path().join(version)).unwrap();
    ///     std::fs::write(models.path().join(version).join("model.onnx"), &bytes).unwrap();
    /// }
    /// assert_eq!(session::Model::open(&models)?.metadata().version, Some(10));
    /// # Ok::<(), session::Error>(())
    /// ```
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

    /// Reads the contents of a model that is one file. Such a model can read no files.
    pub fn from_bytes(format: Format, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::from_bytes_with(format, bytes, &LoadOptions::new())
    }

    /// As [`from_bytes`](Self::from_bytes), with settings.
    pub fn from_bytes_with(
        format: Format,
        bytes: impl Into<Vec<u8>>,
        options: &LoadOptions,
    ) -> Result<Self> {
        Self::from_shared(format, bytes.into(), options)
    }

    /// As [`from_bytes_with`](Self::from_bytes_with), but copies nothing: the weights stay in
    /// `bytes`, and are read from there as from a file. It suits `include_bytes!`.
    ///
    #[doc = include_str!("../doc_model.md")]
    /// # let embedded: &'static [u8] = bytes.leak();
    /// use session::{Format, LoadOptions, Model};
    ///
    /// // let embedded = include_bytes!("model.onnx");
    /// let model = Model::from_shared(Format::Onnx, embedded, &LoadOptions::new())?;
    /// assert_eq!(model.default_signature()?.outputs().len(), 2);
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn from_shared(
        format: Format,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        options: &LoadOptions,
    ) -> Result<Self> {
        let model = format.frontend().read(SharedBytes::new(bytes), options)?;
        Ok(Self { limits: options.limits, ..model })
    }
}
