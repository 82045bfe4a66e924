//! ONNX's element types and tensor types, to and from dtypes and facts.

use buffa::Message;
use graphpass::{Attr, Dim, Fact, NamedOp, ValueType};
use ndtensor::{DType, Tensor};

use crate::{Error, Result, proto};

/// In the order of their codes, from 1.
const DTYPES: [DType; 16] = {
    use DType::*;
    [F32, U8, I8, U16, I16, I32, I64, String, Bool, F16, F64, U32, U64, C64, C128, BF16]
};

/// The types whose codes follow those of [`DTYPES`].
const NARROW_TYPES: [&str; 12] = [
    "float8e4m3fn",
    "float8e4m3fnuz",
    "float8e5m2",
    "float8e5m2fnuz",
    "uint4",
    "int4",
    "float4e2m1",
    "float8e8m0",
    "uint2",
    "int2",
    "float6e2m3",
    "float6e3m2",
];

/// The attribute that holds an opaque constant's data, unless its message does.
pub(crate) const BYTES: &str = "__bytes";

/// The dtype that a code stands for, as in the `to` attribute of `Cast`.
///
/// # Errors
///
/// If tensors cannot hold the type: floats of up to 8 bits, and integers of fewer.
pub fn dtype_of(code: i64) -> Result<DType> {
    let index = usize::try_from(code).unwrap_or(0).wrapping_sub(1);
    DTYPES.get(index).copied().ok_or_else(|| {
        let known = NARROW_TYPES.get(index - DTYPES.len());
        let name = known.map_or_else(|| format!("with code {code}"), ToString::to_string);
        Error::UnsupportedType { name }
    })
}

/// Why a `Constant` has no tensor, if that is for its element type.
pub fn unsupported_constant(op: &NamedOp) -> Option<Error> {
    dtype_of(opaque_tensor(op)?.data_type.into()).err()
}

/// A constant of an element type that tensors cannot hold, as the file has it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PackedConstant {
    /// The type's name in lower case, such as `int4` or `float8e4m3fn`.
    pub element_type: &'static str,
    /// The shape, in elements.
    pub shape: Vec<usize>,
    /// A vector of `u8`. Elements fill each byte from its lowest bit.
    pub bytes: Tensor,
}

/// The value of a `Constant`, if its elements are floats of up to 8 bits or integers of fewer.
pub fn packed_constant(op: &NamedOp) -> Option<PackedConstant> {
    let message = opaque_tensor(op)?;
    let code = usize::try_from(message.data_type).ok()?;
    let bytes = match (op.attr(BYTES), message.raw_data) {
        (Some(Attr::Tensor(bytes)), _) if !bytes.is_empty() => bytes.clone(),
        (_, Some(data)) if !data.is_empty() => Tensor::vector(data.to_vec()),
        _ => Tensor::vector(message.int32_data.iter().map(|&byte| byte as u8).collect()),
    };
    Some(PackedConstant {
        element_type: NARROW_TYPES.get(code.checked_sub(1 + DTYPES.len())?)?,
        shape: message
            .dims
            .iter()
            .map(|&size| usize::try_from(size).ok())
            .collect::<Option<_>>()?,
        bytes,
    })
}

/// The message of a `Constant` whose element type has no dtype. Its data may be in [`BYTES`].
pub(crate) fn opaque_tensor(op: &NamedOp) -> Option<proto::Tensor> {
    let ("", "Constant", Attr::Opaque(encoded)) = (op.domain(), op.name(), op.attr("value")?)
    else {
        return None;
    };
    proto::Attribute::decode_from_slice(encoded).ok()?.t.take()
}

/// 0, which is "undefined", for a dtype that ONNX lacks.
pub(crate) fn code_of(dtype: DType) -> i32 {
    DTYPES.iter().position(|&known| known == dtype).map_or(0, |index| index as i32 + 1)
}

/// Nothing is known about a value that is not a tensor.
pub(crate) fn fact_of(info: &proto::ValueInfo) -> Fact {
    fact_of_tensor(&info.value_type.tensor_type)
}

/// `None` for a type that is malformed, or that no op takes: nested deeply, or a map of no scalars.
pub(crate) fn value_type_of(declared: &proto::Type, depth: usize) -> Option<ValueType> {
    const MAX_DEPTH: usize = 8;
    let inner = |encoded: &[u8]| {
        let item =
            proto::ItemType::decode_from_slice(encoded).ok().filter(|_| depth < MAX_DEPTH)?;
        value_type_of(&item.elem_type, depth + 1).map(Box::new)
    };
    if let Some(item) = &declared.sequence_type {
        inner(item).map(ValueType::Sequence)
    } else if let Some(item) = &declared.optional_type {
        inner(item).map(ValueType::Optional)
    } else if let Some(map) = &declared.map_type {
        let map = proto::MapType::decode_from_slice(map).ok()?;
        let value = fact_of_tensor(&map.value_type.tensor_type).dtype()?;
        Some(ValueType::Map { key: dtype_of(map.key_type.into()).ok()?, value })
    } else {
        Some(ValueType::Tensor(fact_of_tensor(&declared.tensor_type)))
    }
}

fn fact_of_tensor(tensor: &proto::TensorType) -> Fact {
    let fact = Fact::UNKNOWN.with_dtype(dtype_of(tensor.elem_type.into()).ok());
    let Some(shape) = tensor.shape.as_option() else { return fact };
    fact.with_shape(shape.dim.iter().map(|dim| match dim.dim_value {
        Some(size @ 0..) => Dim::Known(size),
        _ if dim.dim_param.is_empty() => Dim::Unknown,
        _ => Dim::Named(dim.dim_param.as_str().into()),
    }))
}

pub(crate) fn type_of(fact: &Fact) -> Option<proto::Type> {
    let dtype = fact.dtype()?;
    let dimension = |dim: &Dim| proto::Dimension {
        dim_value: dim.known(),
        dim_param: if let Dim::Named(label) = dim { label.to_string() } else { String::new() },
        ..Default::default()
    };
    let shape = fact.shape().map(|dims| proto::Shape { dim: dims.iter().map(dimension).collect() });
    let tensor = proto::TensorType { elem_type: code_of(dtype), shape: shape.into() };
    Some(proto::Type { tensor_type: tensor.into(), ..Default::default() })
}
