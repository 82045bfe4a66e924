//! Attributes and tensors as messages.

use buffa::Message;
use buffa::bytes::Bytes;
use graphpass::Attr;
use ndtensor::{ByteString, Tensor};
use tensorill_protobuf::bytes_of;

use super::Exporter;
use crate::proto::{self, kind};
use crate::types::code_of;
use crate::{Error, Result};

pub(super) fn tensor_message(tensor: &Tensor) -> Result<proto::Tensor> {
    let mut message = proto::Tensor {
        dims: tensor.shape().iter().map(|&size| size as i64).collect(),
        data_type: code_of(tensor.dtype()),
        ..Default::default()
    };
    match tensor.as_slice::<ByteString>() {
        Ok(texts) => {
            message.string_data = texts.iter().map(|s| Bytes::copy_from_slice(s)).collect()
        }
        Err(_) => {
            message.raw_data = Some(bytes_of(tensor).map_err(|error| Error::of_tensor("", error))?)
        }
    }
    Ok(message)
}

impl Exporter {
    /// `captured` names the last parameters of any body in `value`.
    pub(super) fn attribute(
        &mut self,
        name: &str,
        value: &Attr,
        captured: &[String],
    ) -> Result<proto::Attribute> {
        let invalid = |problem: String| Error::invalid(format!("attribute `{name}`"), problem);
        let mut out = proto::Attribute::default();
        match value {
            Attr::Float(number) => (out.kind, out.f) = (kind::FLOAT, Some(*number)),
            Attr::Int(number) => (out.kind, out.i) = (kind::INT, Some(*number)),
            Attr::Bool(flag) => (out.kind, out.i) = (kind::INT, Some((*flag).into())),
            Attr::DType(dtype) => (out.kind, out.i) = (kind::INT, Some(code_of(*dtype).into())),
            Attr::Bytes(text) => (out.kind, out.s) = (kind::STRING, Some(text.clone().into())),
            Attr::Tensor(tensor) => {
                (out.kind, out.t) = (kind::TENSOR, tensor_message(tensor)?.into())
            }
            Attr::Floats(numbers) => (out.kind, out.floats) = (kind::FLOATS, numbers.clone()),
            Attr::Ints(numbers) => (out.kind, out.ints) = (kind::INTS, numbers.clone()),
            Attr::Strings(texts) => {
                out.kind = kind::STRINGS;
                out.strings = texts.iter().map(|text| text.clone().into()).collect();
            }
            Attr::Tensors(tensors) => {
                out.kind = kind::TENSORS;
                out.tensors = tensors.iter().map(tensor_message).collect::<Result<_>>()?;
            }
            Attr::Body(body) => {
                (out.kind, out.g) = (kind::GRAPH, self.subgraph(body, captured)?.into())
            }
            Attr::Bodies(bodies) => {
                let graphs = bodies.iter().map(|body| self.subgraph(body, captured));
                (out.kind, out.graphs) = (kind::GRAPHS, graphs.collect::<Result<_>>()?);
            }
            Attr::Opaque(encoded) => {
                let decoded = proto::Attribute::decode_from_slice(encoded);
                out = decoded.map_err(|error| invalid(error.to_string()))?;
            }
            _ => return Err(invalid(format!("ONNX cannot hold the value {value}"))),
        }
        out.name = name.to_owned();
        Ok(out)
    }
}
