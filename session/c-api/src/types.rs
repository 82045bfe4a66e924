//! `OrtTypeInfo` and `OrtTensorTypeAndShapeInfo`: the types of values, declared or real.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::fmt;

use session::DType;
use session::graphpass::{Dim, Fact, ValueType};

use crate::border::{Array, ArrayOf};
use crate::status::{Result, Status, c_string};

/// The members of `ONNXTensorElementDataType` from 1 on.
const DTYPES: [DType; 16] = {
    use DType::*;
    [F32, U8, I8, U16, I16, I32, I64, String, Bool, F16, F64, U32, U64, C64, C128, BF16]
};

pub fn dtype_of(code: c_int) -> Result<DType> {
    let found = (1..).zip(DTYPES).find(|&(known, _)| known == code);
    let (_, dtype) = found.ok_or_else(|| Status::lacking(format!("the element type {code}")))?;
    Ok(dtype)
}

/// 0 is "undefined".
pub fn code_of(dtype: Option<DType>) -> c_int {
    (1..).zip(DTYPES).find(|&(_, known)| Some(known) == dtype).map_or(0, |(code, _)| code)
}

/// `ONNXType`.
pub mod kind {
    use std::ffi::c_int;

    pub const UNKNOWN: c_int = 0;
    pub const TENSOR: c_int = 1;
    pub const SEQUENCE: c_int = 2;
    pub const MAP: c_int = 3;
    pub const OPTIONAL: c_int = 6;
}

/// The header's types for maps, sequences and optionals are this one too, under other names.
#[derive(Clone, PartialEq)]
pub enum Type {
    Unknown,
    Tensor(TensorType),
    Sequence(Box<Type>),
    Map { key: DType, value: DType },
    Optional(Box<Type>),
}

#[derive(Clone, Default, PartialEq)]
pub struct TensorType {
    pub dtype: Option<DType>,
    /// -1 for a size that is open. `None` if even the rank is.
    pub sizes: Option<Vec<i64>>,
    /// Empty for an axis that has no name.
    names: Vec<CString>,
}

impl Type {
    /// `fixed` has sizes for some of the named axes.
    pub fn declared(declared: &ValueType, fixed: &BTreeMap<String, i64>) -> Self {
        let inner = |inner: &ValueType| Box::new(Self::declared(inner, fixed));
        match *declared {
            ValueType::Tensor(ref fact) => Self::Tensor(TensorType::declared(fact, fixed)),
            ValueType::Sequence(ref item) => Self::Sequence(inner(item)),
            ValueType::Map { key, value } => Self::Map { key, value },
            ValueType::Optional(ref value) => Self::Optional(inner(value)),
            _ => Self::Unknown,
        }
    }

    pub fn kind(&self) -> Result<c_int> {
        Ok(match self {
            Self::Unknown => kind::UNKNOWN,
            Self::Tensor(_) => kind::TENSOR,
            Self::Sequence(_) => kind::SEQUENCE,
            Self::Map { .. } => kind::MAP,
            Self::Optional(_) => kind::OPTIONAL,
        })
    }

    pub fn as_tensor(&self) -> Result<Option<&TensorType>> {
        Ok(if let Self::Tensor(tensor) = self { Some(tensor) } else { None })
    }

    pub fn as_kind<const KIND: c_int>(&self) -> Result<Option<&Self>> {
        Ok((self.kind()? == KIND).then_some(self))
    }

    pub fn key(&self) -> Result<c_int> {
        match self {
            Self::Map { key, .. } => Ok(code_of(Some(*key))),
            _ => Err(Status::invalid(format!("{self} has no keys"))),
        }
    }

    /// The type of a sequence's items, of a map's values or of an optional's value.
    pub fn content(&self) -> Result<Box<Self>> {
        match self {
            Self::Sequence(content) | Self::Optional(content) => Ok(content.clone()),
            Self::Map { value, .. } => Ok(Box::new(Self::Tensor(TensorType::of(*value, &[])))),
            _ => Err(Status::invalid(format!("{self} holds no other values"))),
        }
    }
}

impl TensorType {
    pub fn of(dtype: DType, sizes: &[i64]) -> Self {
        Self { dtype: Some(dtype), sizes: Some(sizes.into()), names: Vec::new() }
    }

    pub fn of_any_shape(dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..Self::default() }
    }

    fn declared(fact: &Fact, fixed: &BTreeMap<String, i64>) -> Self {
        let axis = |dim: &Dim| match dim {
            Dim::Named(name) if let Some(&size) = fixed.get(&**name) => (size, CString::default()),
            Dim::Named(name) => (-1, c_string(name)),
            _ => (dim.known().unwrap_or(-1), CString::default()),
        };
        let (sizes, names) = fact.shape().unwrap_or_default().iter().map(axis).unzip();
        Self { dtype: fact.dtype(), sizes: fact.shape().map(|_| sizes), names }
    }

    pub fn create() -> Result<Box<Self>> {
        Ok(Box::default())
    }

    pub fn set_dtype(&mut self, code: c_int) -> Result {
        self.dtype = (code != 0).then(|| dtype_of(code)).transpose()?;
        Ok(())
    }

    pub fn set_sizes(&mut self, sizes: Array<i64>, rank: usize) -> Result {
        self.sizes = Some(sizes.copied(rank)?);
        Ok(())
    }

    pub fn set_names(&mut self, names: ArrayOf<&CStr>, rank: usize) -> Result {
        self.names = names.items::<&CStr>(rank)?.into_iter().map(Into::into).collect();
        Ok(())
    }

    pub fn dtype(&self) -> Result<c_int> {
        Ok(code_of(self.dtype))
    }

    pub fn has_shape(&self) -> bool {
        self.sizes.is_some()
    }

    pub fn rank(&self) -> Result<usize> {
        Ok(self.shape().len())
    }

    pub fn sizes(&self, sizes: Array<i64>, room: usize) -> Result {
        sizes.fill(room, self.shape().iter().copied())
    }

    pub fn names(&self, names: Array<*const c_char>, room: usize) -> Result {
        let name = |axis| self.names.get(axis).map_or(c"", CString::as_c_str).as_ptr();
        names.fill(room, (0..self.shape().len()).map(name))
    }

    /// -1 if a size is open.
    pub fn element_count(&self) -> Result<isize> {
        if self.shape().iter().any(|&size| size < 0) {
            return Ok(-1);
        }
        let times = |count: isize, &size: &i64| count.checked_mul(size.try_into().ok()?);
        let count = self.shape().iter().try_fold(1, times);
        count.ok_or_else(|| Status::invalid(format!("{:?} is too large a shape", self.shape())))
    }

    fn shape(&self) -> &[i64] {
        self.sizes.as_deref().unwrap_or_default()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("nothing"),
            Self::Tensor(TensorType { dtype, sizes, .. }) => {
                f.write_str(dtype.map_or("tensor", DType::name))?;
                sizes.iter().try_for_each(|sizes| write!(f, "{sizes:?}"))
            }
            Self::Sequence(item) => write!(f, "sequence({item})"),
            Self::Map { key, value } => write!(f, "map({key}, {value})"),
            Self::Optional(value) => write!(f, "optional({value})"),
        }
    }
}
