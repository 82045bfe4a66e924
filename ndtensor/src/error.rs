//! What can go wrong when a tensor is made, read or rearranged.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use crate::{DType, Device};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on tensors was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// A name that is not a [`DType`]'s.
    #[error("unknown dtype {0:?}; dtypes have names such as float32, int64, bool and string")]
    UnknownDType(String),
    /// Elements were given or asked for as a type that they do not have.
    #[error("expected elements of type {expected}, found {found}")]
    DTypeMismatch { expected: DType, found: DType },
    /// The operation has no meaning for this dtype.
    #[error("{operation} is not defined for {dtype} tensors")]
    UnsupportedDType { operation: &'static str, dtype: DType },
    /// Strings and numbers do not convert into each other.
    #[error("cannot cast {from} to {to}")]
    Cast { from: DType, to: DType },
    /// The number of elements is not the shape's.
    #[error("shape {shape:?} has {expected} elements, but {found} were given")]
    LengthMismatch { shape: Vec<usize>, expected: usize, found: usize },
    /// The number of bytes is not the shape's and dtype's.
    #[error("{dtype} of shape {shape:?} takes {expected} bytes, but {found} were given")]
    ByteLengthMismatch { dtype: DType, shape: Vec<usize>, expected: usize, found: usize },
    /// Two shapes that have to agree do not.
    #[error("expected shape {expected:?}, found {found:?}")]
    ShapeMismatch { expected: Vec<usize>, found: Vec<usize> },
    /// One value was asked of a tensor that has none or several.
    #[error("expected a single element, found shape {shape:?}")]
    NotScalar { shape: Vec<usize> },
    /// An axis that the tensor does not have.
    #[error("axis {axis} is out of range for shape {shape:?}")]
    AxisOutOfRange { axis: usize, shape: Vec<usize> },
    /// Rows that the tensor does not have.
    #[error("rows {rows:?} are out of range for shape {shape:?}")]
    RowsOutOfRange { rows: Range<usize>, shape: Vec<usize> },
    /// A range that an axis does not have.
    #[error("{range:?} is out of range for axis {axis} of shape {shape:?}")]
    SliceOutOfRange { range: Range<usize>, axis: usize, shape: Vec<usize> },
    /// An index that an axis does not have.
    #[error("index {index} is out of range for axis {axis} of shape {shape:?}")]
    IndexOutOfRange { index: usize, axis: usize, shape: Vec<usize> },
    /// Indices or axes that do not suit the shape as a whole.
    #[error("shape {shape:?} {problem}")]
    UnsuitableShape { shape: Vec<usize>, problem: String },
    /// Bytes that the tensor or the file does not have.
    #[error("bytes {bytes:?} are out of range for a length of {len}")]
    BytesOutOfRange { bytes: Range<usize>, len: usize },
    /// An empty list of tensors, which has neither dtype nor shape.
    #[error("there are no tensors to concatenate")]
    NothingToConcatenate,
    /// The size in bytes does not fit in an `isize`.
    #[error("{dtype} of shape {shape:?} is too large to address")]
    TooLarge { dtype: DType, shape: Vec<usize> },
    /// The allocator refused.
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
    /// [`Tensor::empty`](crate::Tensor::empty) was given the shape `[]`.
    #[error("an empty tensor needs at least one axis; use Tensor::scalar for a single value")]
    NoAxes,
    /// Memory that the CPU cannot reach.
    #[error("there is no back end for device {0}; tensors live on the CPU")]
    UnsupportedDevice(Device),
    /// A file or a DLPack tensor that breaks its format's rules.
    #[error("invalid {format} data: {reason}")]
    Malformed { format: &'static str, reason: String },
    /// Something that the format has and tensors do not, or the reverse.
    #[error("{what} is not supported in {format} data")]
    Unsupported { format: &'static str, what: String },
    /// A compressed file would grow by more than the reader's limit.
    #[error("the arrays would expand by more than the limit of {limit} bytes")]
    ExpansionLimit { limit: u64 },
    /// Two tensors of one file have the same name.
    #[error("the name {0:?} is used twice")]
    DuplicateName(String),
    /// A name that an archive does not have.
    #[error("there is no array {0:?}")]
    NoSuchEntry(String),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Another error, with the file that it concerns.
    #[error("{}: {error}", path.display())]
    InFile { path: PathBuf, error: Box<Error> },
    /// Another error, with the name of the tensor that it concerns.
    #[error("array {name:?}: {error}")]
    InEntry { name: String, error: Box<Error> },
}

impl Error {
    /// The error itself, without the file and the entry that it happened in.
    ///
    /// ```
    /// # use ndtensor::Error;
    /// let error = Error::InEntry { name: "bias".into(), error: Box::new(Error::NoAxes) };
    /// assert!(matches!(error.innermost(), Error::NoAxes));
    /// ```
    pub fn innermost(&self) -> &Error {
        match self {
            Self::InFile { error, .. } | Self::InEntry { error, .. } => error.innermost(),
            _ => self,
        }
    }

    #[cold]
    pub(crate) fn unsuitable(shape: &[usize], problem: String) -> Self {
        Self::UnsuitableShape { shape: shape.to_vec(), problem }
    }
}

/// The name of an exchange format, for its errors.
#[derive(Clone, Copy)]
pub(crate) struct Format(pub(crate) &'static str);

impl Format {
    pub(crate) fn malformed(self, reason: impl ToString) -> Error {
        Error::Malformed { format: self.0, reason: reason.to_string() }
    }

    pub(crate) fn unsupported(self, what: impl ToString) -> Error {
        Error::Unsupported { format: self.0, what: what.to_string() }
    }
}
