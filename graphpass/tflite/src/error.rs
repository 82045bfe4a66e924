//! What can go wrong when a model is read.

use std::io;
use std::path::PathBuf;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model was not read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("cannot open {}: {error}", path.display())]
    Open { path: PathBuf, error: io::Error },
    #[error("cannot read the model: {0}")]
    Read(#[from] ndtensor::Error),
    #[error("not a TensorFlow Lite model: it lacks the mark `TFL3`")]
    NotTfLite,
    #[error("the model has version {version} of the schema, and only 3 is supported")]
    UnsupportedVersion { version: u32 },
    #[error("the model is damaged or cut short: {problem}")]
    Damaged { problem: String },
    #[error("tensor `{name}`: {problem}")]
    InvalidTensor { name: String, problem: String },
    #[error("subgraphs are nested more than {limit} deep, or one calls itself")]
    TooDeep { limit: usize },
    #[error("constants and state expand past the limit of {limit} bytes")]
    TooLarge { limit: usize },
    #[error(transparent)]
    Graph(#[from] graphpass::Error),
}

impl Error {
    pub(crate) fn damaged(problem: impl ToString) -> Error {
        Error::Damaged { problem: problem.to_string() }
    }

    pub(crate) fn of_tensor(name: &str, problem: impl ToString) -> Error {
        Error::InvalidTensor { name: name.into(), problem: problem.to_string() }
    }
}

/// The item that an index from the file names.
pub(crate) fn item<'a, T>(items: &'a [T], index: impl Into<i64>, kind: &str) -> Result<&'a T> {
    let index = index.into();
    let found = usize::try_from(index).ok().and_then(|index| items.get(index));
    found.ok_or_else(|| Error::damaged(format_args!("there is no {kind} {index}")))
}
