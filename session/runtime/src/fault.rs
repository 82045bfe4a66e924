//! Why an op failed. The node's name and its operands' shapes are added further up.

use std::fmt;

use ndtensor::DType;

use crate::error::{Error, NodeError, Origin};

pub type OpResult<T> = Result<T, Fault>;

/// Boxed, so that a result costs little more than its value.
#[derive(Debug)]
pub struct Fault(Box<Cause>);

#[derive(Debug)]
enum Cause {
    /// The op's own complaint.
    Message(String),
    /// What came out of a body that it ran.
    Nested(Error),
    /// An error that has its culprit already.
    AsIs(Error),
}

impl Fault {
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Cause::Message(message.to_string())))
    }

    /// The op has no definition, or no code, for this dtype.
    #[cold]
    pub fn dtype(dtype: DType) -> Self {
        Self::new(format_args!("the dtype {dtype} is not supported here"))
    }

    #[cold]
    pub fn as_is(error: Error) -> Self {
        Self(Box::new(Cause::AsIs(error)))
    }

    /// The error for a fault of this node, or for one inside a body that it ran.
    #[cold]
    pub(crate) fn blame(self, origin: &Origin, operands: Vec<String>) -> Error {
        match *self.0 {
            Cause::Message(cause) => {
                Error::Node(Box::new(NodeError { operands, ..origin.error(cause) }))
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
            Cause::Message(message) => f.write_str(message),
            Cause::Nested(error) | Cause::AsIs(error) => error.fmt(f),
        }
    }
}

impl From<ndtensor::Error> for Fault {
    fn from(error: ndtensor::Error) -> Self {
        Self::new(error)
    }
}

impl From<std::collections::TryReserveError> for Fault {
    fn from(error: std::collections::TryReserveError) -> Self {
        Self::new(error)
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
