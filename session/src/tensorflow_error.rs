//! The kinds of the errors that TensorFlow's files give.

use tensorill_tensorflow::Error::*;

use crate::{Error, ErrorKind};

pub(crate) fn sorted(error: tensorill_tensorflow::Error) -> Error {
    let message = error.to_string();
    let (kind, source) = match error {
        Io { error, .. } => (ErrorKind::Io, error.into()),
        Write(_) => (ErrorKind::Io, error.into()),
        PastLimit(_) => (ErrorKind::Limit, error.into()),
        NoSuchTags { .. } => (ErrorKind::InvalidRequest, error.into()),
        _ => (ErrorKind::InvalidModel, error.into()),
    };
    Error::format(kind, message, Some(source))
}
