//! Attribute values, to and from their protobuf messages.
//!
//! Functions are left to import and export, which know the library. What has no [`Attr`] of its
//! own becomes an [`Attr::Opaque`] that holds the encoded message.

use buffa::Message;
use buffa::bytes::Bytes;
use graphpass::Attr;

use crate::DataType;
use crate::error::Fault;
use crate::proto::attr_value::Value;
use crate::proto::{self, AttrValue, ListValue};
use crate::tensor::{self, TensorDecoder};

pub(crate) fn decode(value: Option<Value>, tensors: &mut TensorDecoder) -> Result<Attr, Fault> {
    Ok(match value {
        Some(Value::I(int)) => Attr::Int(int),
        Some(Value::F(float)) => Attr::Float(float),
        Some(Value::B(flag)) => Attr::Bool(flag),
        Some(Value::S(bytes)) => Attr::Bytes(bytes.to_vec()),
        Some(Value::Type(code)) => DataType::from_proto(code).into(),
        Some(Value::Shape(shape)) => Attr::Shape(tensor::decode_shape(&shape)),
        Some(Value::Tensor(proto)) if TensorDecoder::can_decode(&proto) => {
            Attr::Tensor(tensors.decode(*proto)?)
        }
        Some(Value::Tensor(mut proto)) => {
            tensors.payloads.restore(&mut proto.tensor_content)?;
            opaque(Value::Tensor(proto))
        }
        Some(Value::List(list)) => decode_list(*list, tensors)?,
        Some(other) => opaque(other),
        // Very old files write an empty list as no value at all.
        None => Attr::Ints(Vec::new()),
    })
}

fn decode_list(list: ListValue, tensors: &mut TensorDecoder) -> Result<Attr, Fault> {
    Ok(if !list.s.is_empty() {
        Attr::Strings(list.s.iter().map(|bytes| bytes.to_vec()).collect())
    } else if !list.f.is_empty() {
        Attr::Floats(list.f)
    } else if !list.b.is_empty() {
        Attr::Bools(list.b)
    } else if !list.r#type.is_empty() {
        let types: Vec<_> = list.r#type.into_iter().map(DataType::from_proto).collect();
        DataType::list_to_attr(&types)
    } else if !list.shape.is_empty() {
        Attr::Shapes(list.shape.iter().map(tensor::decode_shape).collect())
    } else if !list.func.is_empty() || !list.tensor.iter().all(TensorDecoder::can_decode) {
        opaque(list.into())
    } else if !list.tensor.is_empty() {
        let decoded = list.tensor.into_iter().map(|proto| tensors.decode(proto));
        Attr::Tensors(decoded.collect::<Result<_, _>>()?)
    } else {
        Attr::Ints(list.i)
    })
}

/// The empty list of a kind such as `list(float)`. A file does not tell the kind of an empty list.
pub(crate) fn empty_list(kind: &str) -> Option<Attr> {
    Some(match kind {
        "list(float)" => Attr::Floats(Vec::new()),
        "list(bool)" => Attr::Bools(Vec::new()),
        "list(string)" => Attr::Strings(Vec::new()),
        "list(type)" => Attr::DTypes(Vec::new()),
        "list(shape)" => Attr::Shapes(Vec::new()),
        "list(tensor)" => Attr::Tensors(Vec::new()),
        "list(func)" => Attr::Bodies(Vec::new()),
        _ => return None,
    })
}

/// What an op's definition calls this kind of value, if that can be told.
pub(crate) fn kind(attr: &Attr) -> Option<&'static str> {
    Some(match attr {
        Attr::Int(_) => "int",
        Attr::Float(_) => "float",
        Attr::Bool(_) => "bool",
        Attr::Bytes(_) => "string",
        Attr::DType(_) => "type",
        Attr::Shape(_) => "shape",
        Attr::Tensor(_) => "tensor",
        Attr::Body(_) => "func",
        Attr::Ints(_) => "list(int)",
        Attr::Floats(_) => "list(float)",
        Attr::Bools(_) => "list(bool)",
        Attr::Strings(_) => "list(string)",
        Attr::DTypes(_) => "list(type)",
        Attr::Shapes(_) => "list(shape)",
        Attr::Tensors(_) => "list(tensor)",
        Attr::Bodies(_) => "list(func)",
        _ => return None,
    })
}

pub(crate) fn encode(attr: &Attr) -> Result<Value, Fault> {
    let mut list = ListValue::default();
    match attr {
        Attr::Int(int) => return Ok(Value::I(*int)),
        Attr::Float(float) => return Ok(Value::F(*float)),
        Attr::Bool(flag) => return Ok(Value::B(*flag)),
        Attr::Bytes(bytes) => return Ok(Value::S(bytes.clone().into())),
        Attr::DType(dtype) => return Ok(Value::Type(DataType::from(*dtype).to_proto())),
        Attr::Shape(shape) => return Ok(tensor::encode_shape(shape.as_deref()).into()),
        Attr::Tensor(value) => return Ok(tensor::encode(value)?.into()),
        Attr::Ints(ints) => list.i.clone_from(ints),
        Attr::Floats(floats) => list.f.clone_from(floats),
        Attr::Bools(flags) => list.b.clone_from(flags),
        Attr::Strings(strings) => list.s = strings.iter().cloned().map(Bytes::from).collect(),
        Attr::DTypes(dtypes) => {
            list.r#type = dtypes.iter().map(|&dtype| DataType::from(dtype).to_proto()).collect();
        }
        Attr::Shapes(shapes) => {
            list.shape = shapes.iter().map(|dims| tensor::encode_shape(dims.as_deref())).collect();
        }
        Attr::Tensors(values) => {
            list.tensor = values.iter().map(tensor::encode).collect::<Result<_, _>>()?
        }
        _ => return Ok(open_opaque(attr).ok_or("its value is not one of TensorFlow's")?),
    }
    Ok(list.into())
}

pub(crate) fn opaque(value: Value) -> Attr {
    Attr::Opaque(AttrValue { value: Some(value) }.try_encode_to_vec().unwrap_or_default())
}

pub(crate) fn open_opaque(attr: &Attr) -> Option<Value> {
    let Attr::Opaque(bytes) = attr else { return None };
    proto::decode_binary::<AttrValue>(bytes.clone().into()).ok()?.value
}
