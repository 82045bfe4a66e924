//! What travels along an edge.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use ndtensor::{ByteString, DType, Tensor};

use crate::fault::{Fault, OpResult};

/// A shape, or any other short list of sizes.
pub type Dims = smallvec::SmallVec<[usize; 6]>;

/// The contents of a small integer operand, such as axes or paddings.
pub type Ints = smallvec::SmallVec<[i64; 8]>;

/// A value that is no tensor: a variable, a table, a list, an optional.
pub trait Object: Any + fmt::Debug + Send + Sync {
    /// What to call it in a message, with its article: "a list".
    fn kind(&self) -> &'static str;

    /// The memory that it holds, which counts towards the run's limit.
    fn byte_len(&self) -> usize {
        0
    }

    /// What stands for it where only tensors can be fetched.
    fn as_tensor(&self) -> Option<Tensor> {
        None
    }
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    /// Nothing: the edge lies in an untaken branch, or its last reader has run.
    #[default]
    Dead,
    /// A node has run. This is all that a control edge carries.
    Done,
    Tensor(Tensor),
    Object(Arc<dyn Object>),
}

impl Value {
    #[inline]
    pub fn is_dead(&self) -> bool {
        matches!(self, Self::Dead)
    }

    /// As an assignment, but with no call to a destructor if this is dead, as a slot mostly is.
    #[inline(always)]
    pub(crate) fn set(&mut self, value: Self) {
        if self.is_dead() {
            std::mem::forget(std::mem::replace(self, value))
        } else {
            *self = value
        }
    }

    #[inline]
    pub fn tensor(&self) -> OpResult<&Tensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            other => Err(other.is_not("a tensor")),
        }
    }

    #[inline]
    pub fn into_tensor(self) -> OpResult<Tensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            other => Err(other.is_not("a tensor")),
        }
    }

    pub fn object<T: Object>(&self) -> OpResult<&T> {
        let object = match self {
            Self::Object(object) => (&**object as &dyn Any).downcast_ref(),
            _ => None,
        };
        object.ok_or_else(|| self.is_not("what this op works on"))
    }

    pub fn into_object<T: Object>(self) -> OpResult<Arc<T>> {
        self.object::<T>()?;
        match self {
            Self::Object(object) => (object as Arc<dyn Any + Send + Sync>)
                .downcast()
                .map_err(|_| Fault::new("an operand is of the wrong kind")),
            other => Err(other.is_not("what this op works on")),
        }
    }

    /// What it counts for in a slot. Scalars count for nothing, which keeps loops over them quick.
    #[inline]
    pub fn held_bytes(&self) -> usize {
        match self {
            Self::Tensor(tensor) if tensor.len() <= 1 => 0,
            _ => self.byte_len(),
        }
    }

    #[inline]
    pub fn byte_len(&self) -> usize {
        match self {
            Self::Dead | Self::Done => 0,
            Self::Tensor(tensor) => tensor.byte_len(),
            Self::Object(object) => object.byte_len(),
        }
    }

    /// The length of all its strings, which [`Self::byte_len`] leaves out as it takes a pass.
    #[inline]
    pub fn text_bytes(&self) -> usize {
        fn of_strings(tensor: &Tensor) -> usize {
            let texts = tensor.as_slice::<ByteString>().unwrap_or_default();
            texts.iter().fold(0, |sum, text| sum.saturating_add(text.len()))
        }
        match self {
            Self::Tensor(tensor) if tensor.dtype() == DType::String => of_strings(tensor),
            _ => 0,
        }
    }

    #[cold]
    fn is_not(&self, wanted: &str) -> Fault {
        Fault::new(format_args!("an operand is {self}, not {wanted}"))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dead | Self::Done => f.write_str("absent"),
            Self::Tensor(tensor) => write!(f, "{}{:?}", tensor.dtype(), tensor.shape()),
            Self::Object(object) => f.write_str(object.kind()),
        }
    }
}

impl From<Tensor> for Value {
    #[inline]
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl<T: Object> From<Arc<T>> for Value {
    fn from(object: Arc<T>) -> Self {
        Self::Object(object)
    }
}
