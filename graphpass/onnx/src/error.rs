//! What can go wrong when a model is read or written.

use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model was not read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("cannot read {}: {error}", path.display())]
    Read { path: PathBuf, error: io::Error },
    #[error("cannot write {}: {error}", path.display())]
    Write { path: PathBuf, error: io::Error },
    #[error("not an ONNX model: {problem}")]
    NotOnnx { problem: String },
    #[error("the model needs opset {version}, but the newest known is {}", crate::NEWEST_OPSET)]
    OpsetTooNew { version: i64 },
    #[error("{place}: {problem}")]
    Invalid { place: String, problem: String },
    #[error("external data `{location}` is outside the model's folder")]
    OutsideFolder { location: String },
    #[error(
        "the model keeps data in `{location}`, so it must be opened by its path or given that data"
    )]
    NeedsFolder { location: String },
    #[error(
        "subgraphs and functions are nested more than {limit} deep, or a function calls itself"
    )]
    TooDeep { limit: usize },
    #[error("functions and constants expand past the limit of {limit} bytes")]
    TooLarge { limit: usize },
    #[error("the model is past protobuf's limit of 2 GiB")]
    PastProtobufLimit,
    #[error("the element type {name} is not supported")]
    UnsupportedType { name: String },
    #[error(transparent)]
    Graph(#[from] graphpass::Error),
}

impl Error {
    pub(crate) fn invalid(place: impl Into<String>, problem: impl ToString) -> Error {
        Error::Invalid { place: place.into(), problem: problem.to_string() }
    }

    pub(crate) fn unreadable(path: &Path, error: ndtensor::Error) -> Error {
        let error = match error {
            ndtensor::Error::Io(error) => error,
            other => io::Error::other(other),
        };
        Error::Read { path: path.to_owned(), error }
    }

    pub(crate) fn of_tensor(name: &str, problem: impl ToString) -> Error {
        let place = if name.is_empty() { "a constant".into() } else { format!("tensor `{name}`") };
        Error::invalid(place, problem)
    }

    pub(crate) fn of_node(name: &str, op: &str, problem: impl ToString) -> Error {
        Error::invalid(format!("node `{name}` ({op})"), problem)
    }
}
