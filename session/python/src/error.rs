//! Each crate's errors as the exceptions of `tensorill.errors`.

use std::fmt::Display;

use graphprop::read::ReadError;
use pyo3::{PyErr, import_exception};
use session::{ErrorKind, ndtensor};

import_exception!(tensorill.errors, CancelledError);
import_exception!(tensorill.errors, FileError);
import_exception!(tensorill.errors, InvalidModelError);
import_exception!(tensorill.errors, InvalidRequestError);
import_exception!(tensorill.errors, LimitError);
import_exception!(tensorill.errors, OutOfMemoryError);
import_exception!(tensorill.errors, TensorillError);
import_exception!(tensorill.errors, TimedOutError);
import_exception!(tensorill.errors, UnsupportedError);

pub type Result<T> = std::result::Result<T, Error>;

/// An exception, to which `?` converts all other errors.
pub struct Error(PyErr);

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let raise: fn(String) -> PyErr = match kind {
            ErrorKind::InvalidRequest => InvalidRequestError::new_err,
            ErrorKind::InvalidModel => InvalidModelError::new_err,
            ErrorKind::Unsupported => UnsupportedError::new_err,
            ErrorKind::Io => FileError::new_err,
            ErrorKind::Limit => LimitError::new_err,
            ErrorKind::OutOfMemory => OutOfMemoryError::new_err,
            ErrorKind::Cancelled => CancelledError::new_err,
            ErrorKind::TimedOut => TimedOutError::new_err,
            _ => TensorillError::new_err,
        };
        Self(raise(message.to_string()))
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidRequest, message)
    }

    /// For an argument that takes one of a few words.
    pub fn choice(argument: &str, given: &str, known: &str) -> Self {
        Self::invalid(format!("{argument} must be {known}, not '{given}'"))
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<session::Error> for Error {
    fn from(error: session::Error) -> Self {
        Self::new(error.kind(), error)
    }
}

impl From<ndtensor::Error> for Error {
    fn from(error: ndtensor::Error) -> Self {
        session::Error::from(error).into()
    }
}

impl From<tensorill_tasks::Error> for Error {
    fn from(error: tensorill_tasks::Error) -> Self {
        use tensorill_tasks::Error::*;
        let kind = match &error {
            Session(error) => error.kind(),
            NotDownloaded { .. } | Missing { .. } | File { .. } => ErrorKind::Io,
            Unsupported(_) => ErrorKind::Unsupported,
            TooLong { .. } => ErrorKind::Limit,
            _ => ErrorKind::InvalidRequest,
        };
        Self::new(kind, error)
    }
}

impl From<graphprop::Error> for Error {
    fn from(error: graphprop::Error) -> Self {
        use graphprop::Error::*;
        let kind = match error {
            Tensor(error) => return error.into(),
            Weights(_) | UnclearJump => ErrorKind::InvalidModel,
            TooMany { .. } => ErrorKind::Limit,
            OutOfMemory { .. } => ErrorKind::OutOfMemory,
            _ => ErrorKind::InvalidRequest,
        };
        Self::new(kind, error)
    }
}

impl Error {
    pub fn of_graph_file(path: &std::path::Path, error: ReadError) -> Self {
        let kind = match error {
            ReadError::Graph(error) => return error.into(),
            ReadError::Io(_) => ErrorKind::Io,
            ReadError::TooManyEdges { .. } => ErrorKind::Limit,
            _ => ErrorKind::InvalidRequest,
        };
        Self::new(kind, format!("{}: {error}", path.display()))
    }
}
