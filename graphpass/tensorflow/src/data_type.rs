//! TensorFlow's types, which are more than those that a tensor of ours can hold.

use std::fmt;

use buffa::{EnumValue, Enumeration};
use graphpass::Attr;
use ndtensor::DType;

use crate::attr;
use crate::proto::attr_value::Value;
use crate::proto::{DataType as Code, ListValue};

/// A reference to a variable has the code of its element type plus this.
const REFERENCE: i32 = 100;

const TENSOR_TYPES: [(Code, DType); 16] = [
    (Code::DT_FLOAT, DType::F32),
    (Code::DT_INT32, DType::I32),
    (Code::DT_INT64, DType::I64),
    (Code::DT_BOOL, DType::Bool),
    (Code::DT_STRING, DType::String),
    (Code::DT_DOUBLE, DType::F64),
    (Code::DT_HALF, DType::F16),
    (Code::DT_BFLOAT16, DType::BF16),
    (Code::DT_INT8, DType::I8),
    (Code::DT_INT16, DType::I16),
    (Code::DT_UINT8, DType::U8),
    (Code::DT_UINT16, DType::U16),
    (Code::DT_UINT32, DType::U32),
    (Code::DT_UINT64, DType::U64),
    (Code::DT_COMPLEX64, DType::C64),
    (Code::DT_COMPLEX128, DType::C128),
];

/// The type of what an edge carries: the elements of a tensor, a resource's handle, a list.
///
/// In an op's attributes, a type that is no [`DType`], or a list that holds one, is an
/// [`Attr::Opaque`]. [`of_attr`](Self::of_attr) and [`list_of_attr`](Self::list_of_attr) read both.
///
/// ```
/// use graphpass::Attr;
/// use ndtensor::DType;
/// use tensorill_tensorflow::DataType;
///
/// assert_eq!(DataType::from(DType::F32).dtype(), Some(DType::F32));
/// let attr = Attr::from(DataType::RESOURCE);
/// assert_eq!(DataType::of_attr(&attr).unwrap().to_string(), "resource");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DataType(i32);

impl DataType {
    /// The handle of a variable, a table or another resource.
    pub const RESOURCE: DataType = DataType(Code::DT_RESOURCE as i32);
    /// A list of tensors, an optional or another wrapped value.
    pub const VARIANT: DataType = DataType(Code::DT_VARIANT as i32);

    /// The element type, if a tensor of ours can hold it.
    pub fn dtype(self) -> Option<DType> {
        TENSOR_TYPES.iter().find(|(code, _)| *code as i32 == self.0).map(|&(_, dtype)| dtype)
    }

    /// The type that an attribute holds.
    pub fn of_attr(attr: &Attr) -> Option<DataType> {
        if let Attr::DType(dtype) = attr {
            return Some((*dtype).into());
        }
        match attr::open_opaque(attr)? {
            Value::Type(code) => Some(Self::from_proto(code)),
            _ => None,
        }
    }

    /// The list of types that an attribute holds.
    pub fn list_of_attr(attr: &Attr) -> Option<Vec<DataType>> {
        match attr {
            Attr::DTypes(dtypes) => Some(dtypes.iter().map(|&dtype| dtype.into()).collect()),
            Attr::Ints(list) if list.is_empty() => Some(Vec::new()),
            _ => match attr::open_opaque(attr)? {
                Value::List(list) => Some(list.r#type.into_iter().map(Self::from_proto).collect()),
                _ => None,
            },
        }
    }

    /// The attribute that holds a list of types.
    pub fn list_to_attr(types: &[DataType]) -> Attr {
        match types.iter().map(|data_type| data_type.dtype()).collect() {
            Some(dtypes) => Attr::DTypes(dtypes),
            None => {
                let r#type = types.iter().map(|data_type| data_type.to_proto()).collect();
                attr::opaque(ListValue { r#type, ..ListValue::default() }.into())
            }
        }
    }

    /// A reference becomes its element type: which ops yield references is in their definitions.
    pub(crate) fn from_code(code: i32) -> Self {
        DataType(if (REFERENCE..2 * REFERENCE).contains(&code) { code - REFERENCE } else { code })
    }

    pub(crate) fn from_proto(code: EnumValue<Code>) -> Self {
        Self::from_code(code.to_i32())
    }

    pub(crate) fn to_proto(self) -> EnumValue<Code> {
        self.0.into()
    }
}

impl From<DType> for DataType {
    fn from(dtype: DType) -> Self {
        let found = TENSOR_TYPES.iter().find(|(_, known)| *known == dtype);
        DataType(found.map_or(Code::DT_INVALID, |&(code, _)| code) as i32)
    }
}

impl From<DataType> for Attr {
    fn from(data_type: DataType) -> Self {
        match data_type.dtype() {
            Some(dtype) => Attr::DType(dtype),
            None => attr::opaque(Value::Type(data_type.to_proto())),
        }
    }
}

/// As in TensorFlow's Python API: `float32`, `resource`, `qint8`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.dtype(), Code::from_i32(self.0)) {
            (Some(dtype), _) => dtype.fmt(f),
            (None, Some(code)) => f.pad(&code.proto_name()["DT_".len()..].to_lowercase()),
            (None, None) => write!(f, "type {}", self.0),
        }
    }
}

impl fmt::Debug for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
