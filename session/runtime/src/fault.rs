//! Why an op failed. The node's name and its operands' shapes are added further up.

use std::fmt;

use ndtensor::DType;

use crate::error::{Error, NodeError, Origin};
use crate::error_kind::{ErrorKind, Source};

pub type OpResult<T> = Result<T, Fault>;

/// Boxed, so that a result costs little more than its value.
#[derive(Debug)]
pub struct Fault(Box<Cause>);

#[derive(Debug)]
enum Cause {
    /// The op's own complaint.
    Message(ErrorKind, String, Option<Source>),
    /// What came out of a body that it ran.
    Nested(Error),
    /// An error that has its culprit already.
    AsIs(Error),
}

impl Fault {
    /// The op refuses its operands. The session finds out whether they come from the request.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self::of_kind(ErrorKind::InvalidRequest, message)
    }

    #[cold]
    pub fn of_kind(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Cause::Message(kind, message.to_string(), None)))
    }

    #[cold]
    pub fn caused_by(kind: ErrorKind, message: String, source: impl Into<Source>) -> Self {
        Self(Box::new(Cause::Message(kind, message, Some(source.into()))))
    }

    /// The op has no definition, or no code, for this dtype.
    #[cold]
    pub fn dtype(dtype: DType) -> Self {
        Self::of_kind(
            ErrorKind::Unsupported,
            format_args!("the dtype {dtype} is not supported here"),
        )
    }

    #[cold]
    pub fn as_is(error: Error) -> Self {
        Self(Box::new(Cause::AsIs(error)))
    }

    pub fn kind(&self) -> ErrorKind {
        match &*self.0 {
            Cause::Message(kind, ..) => *kind,
            Cause::Nested(error) | Cause::AsIs(error) => error.kind(),
        }
    }

    /// The error for a fault of this node, or for one inside a body that it ran.
    #[cold]
    pub(crate) fn blame(self, origin: &Origin, operands: Vec<String>) -> Error {
        match *self.0 {
            Cause::Message(kind, cause, source) => {
                let source = source.map(Into::into);
                Error::Node(Box::new(NodeError { operands, source, ..origin.error(kind, cause) }))
            }
            Cause::Nested(Error::Node(mut inner)) => {
                inner.callers.push(origin.node.clone());
                Error::Node(inner)
            }
            Cause::Nested(other) | Cause::AsIs(other) => other,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Cause::Message(_, message, _) => f.write_str(message),
            Cause::Nested(error) | Cause::AsIs(error) => error.fmt(f),
        }
    }
}

impl From<ndtensor::Error> for Fault {
    #[cold]
    fn from(error: ndtensor::Error) -> Self {
        match (ErrorKind::of_tensor_error(&error), error) {
            (kind, ndtensor::Error::Io(error)) => Self::caused_by(kind, error.to_string(), error),
            (kind, error) => Self::of_kind(kind, error),
        }
    }
}

impl From<std::collections::TryReserveError> for Fault {
    fn from(error: std::collections::TryReserveError) -> Self {
        Self::of_kind(ErrorKind::OutOfMemory, error)
    }
}

impl From<tensorill_kernels::OutOfMemory> for Fault {
    fn from(error: tensorill_kernels::OutOfMemory) -> Self {
        Self::of_kind(ErrorKind::OutOfMemory, error)
    }
}

impl From<Error> for Fault {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Box::new(Cause::Nested(error)))
    }
}

/// Returns a [`Fault`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::Fault::new(format_args!($($message)+)))
    };
}

/// Returns a [`Fault`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($message)+);
        }
    }};
}
