//! Tensors and shapes, to and from their protobuf messages.

use buffa::MessageField;
use buffa::bytes::Bytes;
use graphpass::Dim;
use ndtensor::{ByteString, Complex32, Complex64, DType, Element, Tensor, bf16, f16};
use tensorill_protobuf::{Payloads, bytes_of};

use crate::DataType;
use crate::error::Fault;
use crate::proto::{self, TensorProto, TensorShapeProto};

/// Decodes the tensors of one file, which share an allowance for growing.
pub(crate) struct TensorDecoder {
    pub(crate) payloads: Payloads,
    limit: usize,
    expanded: usize,
}

impl TensorDecoder {
    pub(crate) fn new(payloads: Payloads, limit: usize) -> Self {
        TensorDecoder { payloads, limit, expanded: 0 }
    }

    /// For the default values in ops' definitions, which are tiny.
    pub(crate) fn for_defaults() -> Self {
        Self::new(Payloads::default(), 1024)
    }

    pub(crate) fn can_decode(proto: &TensorProto) -> bool {
        DataType::from_proto(proto.dtype).dtype().is_some()
    }

    pub(crate) fn decode(&mut self, proto: TensorProto) -> Result<Tensor, Fault> {
        let data_type = DataType::from_proto(proto.dtype);
        let dtype = data_type.dtype().ok_or_else(|| format!("{data_type} is not supported"))?;
        if proto.tensor_shape.unknown_rank {
            return Err("the tensor's rank is unknown".into());
        }
        let shape = &sizes(proto.tensor_shape.dim.iter().map(|dim| dim.size))?;
        if !proto.tensor_content.is_empty() {
            let content = self.payloads.get(proto.tensor_content);
            return match dtype {
                DType::String => unpack_strings(shape, &content.read()?),
                _ => Ok(content.tensor(dtype, shape)?),
            };
        }
        let (ints, halves) = (proto.int_val, proto.half_val);
        match dtype {
            DType::F32 => self.fill(shape, proto.float_val),
            DType::F64 => self.fill(shape, proto.double_val),
            DType::F16 => self.fill(shape, map(halves, |bits| f16::from_bits(bits as u16))),
            DType::BF16 => self.fill(shape, map(halves, |bits| bf16::from_bits(bits as u16))),
            DType::Bool => self.fill(shape, proto.bool_val),
            DType::I8 => self.fill(shape, map(ints, |value| value as i8)),
            DType::I16 => self.fill(shape, map(ints, |value| value as i16)),
            DType::I32 => self.fill(shape, ints),
            DType::I64 => self.fill(shape, proto.int64_val),
            DType::U8 => self.fill(shape, map(ints, |value| value as u8)),
            DType::U16 => self.fill(shape, map(ints, |value| value as u16)),
            DType::U32 => self.fill(shape, proto.uint32_val),
            DType::U64 => self.fill(shape, proto.uint64_val),
            DType::C64 => self.fill(shape, pair_up(&proto.scomplex_val, Complex32::new)?),
            DType::C128 => self.fill(shape, pair_up(&proto.dcomplex_val, Complex64::new)?),
            DType::String => self.fill(shape, map(proto.string_val, |s| ByteString::from(&s[..]))),
            _ => Err(format!("{dtype} is not supported").into()),
        }
    }

    /// The last value is repeated to fill the shape. With no value at all, the tensor is zero.
    fn fill<T: Element>(&mut self, shape: &[usize], mut values: Vec<T>) -> Result<Tensor, Fault> {
        let len = shape.iter().fold(1, |len: usize, &size| len.saturating_mul(size));
        if values.len() >= len {
            // TensorFlow, too, ignores values that are left over.
            values.truncate(len);
            return Ok(Tensor::from_vec(shape, values)?);
        }
        self.allow(T::DTYPE, shape, len - values.len())?;
        let mut tensor = Tensor::zeros(T::DTYPE, shape)?;
        if let Some(last) = values.last() {
            let (given, rest) = tensor.as_mut_slice()?.split_at_mut(values.len());
            given.clone_from_slice(&values);
            rest.fill(last.clone());
        }
        Ok(tensor)
    }

    fn allow(&mut self, dtype: DType, shape: &[usize], missing: usize) -> Result<(), Fault> {
        self.expanded = self.expanded.saturating_add(missing.saturating_mul(dtype.size()));
        if self.expanded <= self.limit {
            return Ok(());
        }
        let limit = self.limit;
        Err(Fault::past_limit(format!(
            "filling {dtype}{shape:?} would expand the constants past the limit of {limit} bytes"
        )))
    }
}

fn map<A, B>(values: Vec<A>, convert: impl FnMut(A) -> B) -> Vec<B> {
    values.into_iter().map(convert).collect()
}

fn pair_up<F: Copy, C>(parts: &[F], complex: fn(F, F) -> C) -> Result<Vec<C>, Fault> {
    match parts.as_chunks() {
        (pairs, []) => Ok(pairs.iter().map(|&[re, im]| complex(re, im)).collect()),
        _ => Err("a complex number lacks its imaginary part".into()),
    }
}

/// Strings in `tensor_content` are all their lengths, then all their bytes.
fn unpack_strings(shape: &[usize], mut content: &[u8]) -> Result<Tensor, Fault> {
    let lengths = string_lengths(shape, &mut content)?;
    cut_strings(shape, &lengths, content)
}

/// Reads one varint for each element of `shape` from the front of `bytes`.
pub(crate) fn string_lengths(shape: &[usize], bytes: &mut &[u8]) -> Result<Vec<usize>, Fault> {
    let count = shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
    (0..count).map(|_| proto::varint(bytes)).collect()
}

pub(crate) fn cut_strings(
    shape: &[usize],
    lengths: &[usize],
    mut bytes: &[u8],
) -> Result<Tensor, Fault> {
    let strings = lengths.iter().map(|&len| proto::take(&mut bytes, len).map(ByteString::from));
    Ok(Tensor::from_vec(shape, strings.collect::<Result<_, _>>()?)?)
}

/// The shape of an actual tensor.
pub(crate) fn sizes(dims: impl Iterator<Item = i64>) -> Result<Vec<usize>, Fault> {
    dims.map(|size| size.try_into().map_err(|_| format!("a dimension is {size}").into())).collect()
}

pub(crate) fn decode_shape(shape: &TensorShapeProto) -> Option<Vec<Dim>> {
    let dim = |dim: &proto::Dim| if dim.size < 0 { Dim::Unknown } else { Dim::Known(dim.size) };
    (!shape.unknown_rank).then(|| shape.dim.iter().map(dim).collect())
}

pub(crate) fn encode_shape(shape: Option<&[Dim]>) -> TensorShapeProto {
    let dim = |dim: &Dim| proto::Dim { size: dim.known().unwrap_or(-1), name: String::new() };
    TensorShapeProto {
        dim: shape.unwrap_or_default().iter().map(dim).collect(),
        unknown_rank: shape.is_none(),
    }
}

pub(crate) fn encode(tensor: &Tensor) -> Result<TensorProto, Fault> {
    encode_as(tensor, true)
}

/// With every element, even if all are the same.
pub(crate) fn encode_in_full(tensor: &Tensor) -> Result<TensorProto, Fault> {
    encode_as(tensor, false)
}

fn encode_as(tensor: &Tensor, shortens: bool) -> Result<TensorProto, Fault> {
    let shape: Vec<Dim> = tensor.shape().iter().map(|&size| size.into()).collect();
    let mut proto = TensorProto {
        dtype: DataType::from(tensor.dtype()).to_proto(),
        tensor_shape: MessageField::some(encode_shape(Some(&shape))),
        ..TensorProto::default()
    };
    if let Ok(strings) = tensor.as_slice::<ByteString>() {
        proto.string_val = strings.iter().map(|string| Bytes::copy_from_slice(string)).collect();
    } else if !shortens
        || !is_uniform(tensor.as_bytes()?, tensor.dtype().size())
        || write_first(tensor, &mut proto).is_none()
    {
        proto.tensor_content = bytes_of(tensor)?;
    }
    Ok(proto)
}

fn is_uniform(bytes: &[u8], width: usize) -> bool {
    !bytes.is_empty() && bytes[width..] == bytes[..bytes.len() - width]
}

/// Writes only the first element, for the reader to repeat. The rarer types are written in full.
fn write_first(tensor: &Tensor, proto: &mut TensorProto) -> Option<()> {
    fn first<T: Element>(tensor: &Tensor) -> Option<T> {
        tensor.as_slice().ok()?.first().cloned()
    }
    match tensor.dtype() {
        DType::F32 => proto.float_val.push(first(tensor)?),
        DType::F64 => proto.double_val.push(first(tensor)?),
        DType::I32 => proto.int_val.push(first(tensor)?),
        DType::I64 => proto.int64_val.push(first(tensor)?),
        DType::Bool => proto.bool_val.push(first(tensor)?),
        _ => return None,
    }
    Some(())
}
