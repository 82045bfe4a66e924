//! `OrtValue`: a tensor, a sequence, a map, or an optional that holds nothing.

use std::ffi::c_int;
use std::sync::Arc;

use session::Tensor;

use crate::status::{Result, Status};
use crate::tensor::CTensor;
use crate::types::{Type, kind};

/// Clones share their elements. Only a tensor's can be written: what goes into a sequence or a map,
/// or comes out of one, is copied.
#[derive(Clone)]
pub enum Value {
    Tensor(Arc<CTensor>),
    /// The type is that of the items, of which there may be none.
    Sequence(Arc<[Value]>, Type),
    /// Two vectors, in the order of the keys.
    Map {
        keys: Tensor,
        values: Tensor,
    },
    Nothing,
}

impl From<CTensor> for Value {
    fn from(tensor: CTensor) -> Self {
        Self::Tensor(Arc::new(tensor))
    }
}

impl Value {
    pub fn tensor(&self) -> Result<&CTensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            _ => Err(Status::invalid(format!("the value is {}, not a tensor", self.own_type()))),
        }
    }

    pub fn own_type(&self) -> Type {
        match self {
            Self::Tensor(tensor) => Type::Tensor(tensor.tensor_type()),
            Self::Sequence(_, item) => Type::Sequence(Box::new(item.clone())),
            Self::Map { keys, values } => Type::Map { key: keys.dtype(), value: values.dtype() },
            Self::Nothing => Type::Unknown,
        }
    }

    pub fn type_info(&self) -> Result<Box<Type>> {
        Ok(Box::new(self.own_type()))
    }

    pub fn kind(&self) -> Result<c_int> {
        self.own_type().kind()
    }

    pub fn is_tensor(&self) -> Result<c_int> {
        Ok((self.kind()? == kind::TENSOR).into())
    }

    pub fn is_sparse(&self) -> Result<c_int> {
        Ok(false.into())
    }

    pub fn is_something(&self) -> Result<c_int> {
        Ok((!matches!(self, Self::Nothing)).into())
    }
}
