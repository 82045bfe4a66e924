//! What can go wrong when a file is read or written.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file that cannot be read, or a graph that cannot be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("cannot read {}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error("{file} is not a valid {format}: {reason}")]
    Format { file: String, format: &'static str, reason: String },
    #[error("node `{node}` ({op}): {reason}")]
    Node { node: String, op: String, reason: String },
    #[error("in function `{function}`: {error}")]
    InFunction { function: String, error: Box<Error> },
    #[error("function `{function}` {reason}")]
    Function { function: String, reason: String },
    #[error("TensorFlow has no op named `{op}`")]
    UnknownOp { op: String },
    #[error("{op}: {reason}")]
    Op { op: String, reason: String },
    #[error("the SavedModel has no graph tagged {wanted:?}; its graphs are tagged {found:?}")]
    NoSuchTags { wanted: Vec<String>, found: Vec<Vec<String>> },
    #[error("the asset `{name}` lies outside the model's folder")]
    AssetOutside { name: String },
    #[error("{} is a link to a file outside its folder", path.display())]
    LinkOutside { path: PathBuf },
    #[error("cannot read `{name}` from the checkpoint {}: {reason}", prefix.display())]
    Variable { prefix: PathBuf, name: String, reason: String },
    #[error("cannot write the checkpoint {}: {reason}", prefix.display())]
    Checkpoint { prefix: PathBuf, reason: String },
    #[error("not a valid tf.train.Example: {reason}")]
    Example { reason: String },
    #[error("not a valid TensorProto: {reason}")]
    TensorProto { reason: String },
    #[error("cannot write the graph: {reason}")]
    Export { reason: String },
    #[error("cannot write {0}")]
    Write(ndtensor::Error),
    /// Another error, whose cause is one of the [`Reader`](crate::Reader)'s limits.
    #[error(transparent)]
    PastLimit(Box<Error>),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |error| Error::Io { path: path.to_owned(), error }
    }

    pub(crate) fn in_checkpoint(prefix: &Path) -> impl FnOnce(Fault) -> Error {
        move |fault| Error::Checkpoint { prefix: prefix.to_owned(), reason: fault.to_string() }
    }

    /// Names the innermost function only, which is where the fault is.
    pub(crate) fn in_function(self, function: &str) -> Error {
        match self {
            Error::InFunction { .. } | Error::Function { .. } => self,
            Error::PastLimit(error) => Error::PastLimit(error.in_function(function).into()),
            _ => Error::InFunction { function: function.to_owned(), error: Box::new(self) },
        }
    }
}

/// A reason, from code that does not know which file or node it is looking at.
#[derive(Debug)]
pub(crate) struct Fault {
    reason: String,
    is_past_limit: bool,
}

impl Fault {
    pub(crate) fn past_limit(reason: String) -> Fault {
        Fault { reason, is_past_limit: true }
    }

    pub(crate) fn in_attr(self, name: &str) -> Fault {
        Fault { reason: format!("attribute `{name}`: {self}"), ..self }
    }

    pub(crate) fn at_node(self, node: &str, op: &str) -> Error {
        self.into_error(|reason| Error::Node { node: node.to_owned(), op: op.to_owned(), reason })
    }

    pub(crate) fn of_function(self, function: &str) -> Error {
        self.into_error(|reason| Error::Function { function: function.to_owned(), reason })
    }

    pub(crate) fn into_error(self, place: impl FnOnce(String) -> Error) -> Error {
        let error = place(self.reason);
        if self.is_past_limit { Error::PastLimit(error.into()) } else { error }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl From<String> for Fault {
    fn from(reason: String) -> Self {
        Fault { reason, is_past_limit: false }
    }
}

impl From<&str> for Fault {
    fn from(reason: &str) -> Self {
        reason.to_owned().into()
    }
}

impl From<ndtensor::Error> for Fault {
    fn from(error: ndtensor::Error) -> Self {
        error.to_string().into()
    }
}
