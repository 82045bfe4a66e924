//! Sorting errors by what a caller can do about them.

pub type Source = Box<dyn std::error::Error + Send + Sync>;

/// Whose fault an [`Error`](crate::Error) is, or what ran out.
///
/// ```
/// # use runtime as session;
/// use session::{Error, ErrorKind};
///
/// fn http_status(error: &Error) -> u16 {
///     match error.kind() {
///         ErrorKind::InvalidRequest => 400,
///         ErrorKind::Limit => 413,
///         ErrorKind::TimedOut => 504,
///         _ => 500,
///     }
/// }
/// assert_eq!(http_status(&Error::OutOfMemory), 500);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A name is unknown, a feed does not fit, or an op refused a value that comes from the feeds,
    /// such as an id that is out of range.
    InvalidRequest,
    /// A file is damaged or holds no model, or the graph fails whatever it is fed.
    InvalidModel,
    /// The model needs an op, an attribute or a dtype that this build lacks.
    Unsupported,
    /// A file could not be read or written, or has changed since it was opened.
    Io,
    /// One of the [`Limits`](crate::Limits) was reached.
    Limit,
    /// The system refused memory.
    OutOfMemory,
    /// The run was cancelled.
    Cancelled,
    /// The run passed its deadline.
    TimedOut,
    /// An op of your own failed. Its error is the source.
    CustomOp,
}

impl ErrorKind {
    #[doc(hidden)]
    pub fn of_tensor_error(error: &ndtensor::Error) -> Self {
        use ndtensor::Error::*;
        match error.innermost() {
            Io(_) => Self::Io,
            OutOfMemory { .. } => Self::OutOfMemory,
            TooLarge { .. } | ExpansionLimit { .. } => Self::Limit,
            _ => Self::InvalidRequest,
        }
    }
}

/// What [`Error::Format`](crate::Error::Format) holds.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct FileError {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) source: Option<Source>,
}
