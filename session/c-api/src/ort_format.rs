//! As much of ONNX Runtime's own file format as the `ort` crate needs: to clone or copy a tensor, it
//! runs such a file with one `Identity` node.
//!
//! The file is a FlatBuffer, and the numbers of fields are those of the schema `ort.fbs`.

use session::graphpass::{Fact, Graph, NamedOp};
use session::onnx::{Model, OnnxDialect};

use crate::status::{Result, Status};
use crate::types::dtype_of;

/// `Identity` is the same for tensors in every opset.
const OPSET: i64 = 21;
/// The member of the union `TypeInfoValue`.
const TENSOR_TYPE: u8 = 1;

pub fn claims(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"ORTM")
}

pub fn refusal() -> Status {
    Status::lacking("the ORT format: give it the model's .onnx file")
}

pub fn read(bytes: &[u8]) -> Result<Model> {
    let (input, output, dtype) = sole_identity(Place { bytes, at: 0 }).ok_or_else(refusal)?;
    let (onnx, mut graph) = (OnnxDialect::new(OPSET), Graph::new());
    let source = graph.add(input, onnx.input(Fact::of_dtype(dtype_of(dtype)?)), &[]);
    graph.add_parameter(source);
    let copy = graph.add(output, onnx.stamp(NamedOp::new("Identity")), &[source.into()]);
    graph.add_named_result(output, copy.into());
    // Writing it declares the output's type.
    Ok(Model::from_bytes(Model::new(graph, onnx).to_bytes()?)?)
}

/// The names of the input and the output, and their element type, if the model only passes on a
/// tensor of any shape.
fn sole_identity(start: Place<'_>) -> Option<(&str, &str, i32)> {
    let graph = start.follow()?.child(1)?.child(7)?;
    let [values, nodes, inputs, outputs] = [1, 2, 5, 6].map(|field| graph.child(field));
    let (node, input, output) = (nodes?.only()?, inputs?.only()?.text()?, outputs?.only()?.text()?);
    let text = |field| node.child(field).and_then(Place::text);
    let sole_name = |field| node.child(field)?.only()?.text();
    let is_identity = text(5)? == "Identity" && text(2).is_none_or(str::is_empty);

    let is_input = |value: &Place| value.child(0).and_then(Place::text) == Some(input);
    let declared = values?.items()?.find(is_input)?.child(2)?;
    let (is_tensor, tensor) = (declared.field(1)?.read()? == [TENSOR_TYPE], declared.child(2)?);
    let rank = tensor.child(1).and_then(|shape| shape.child(0)?.len()).unwrap_or(0);
    let dtype = i32::from_le_bytes(tensor.field(0)?.read()?);
    let is_copy = is_identity && (sole_name(8)?, sole_name(9)?) == (input, output);
    (is_copy && is_tensor && rank == 0).then_some((input, output, dtype))
}

/// A position in a FlatBuffer. All that lies outside the bytes gives `None`.
#[derive(Clone, Copy)]
struct Place<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Place<'a> {
    fn offset(self, by: i64) -> Option<Self> {
        Some(Self { at: self.at.checked_add_signed(by.try_into().ok()?)?, ..self })
    }

    fn read<const N: usize>(self) -> Option<[u8; N]> {
        self.bytes.get(self.at..)?.first_chunk().copied()
    }

    /// Of a vector or a string.
    fn len(self) -> Option<u32> {
        self.read().map(u32::from_le_bytes)
    }

    /// What the offset here points to.
    fn follow(self) -> Option<Self> {
        self.offset(u32::from_le_bytes(self.read()?).into())
    }

    /// A table starts with the way to its vtable, which has two sizes and then each field's offset.
    fn field(self, index: u16) -> Option<Self> {
        let vtable = self.offset(-i64::from(i32::from_le_bytes(self.read()?)))?;
        let entry = |at: u16| vtable.offset(at.into())?.read().map(u16::from_le_bytes);
        let (slot, size) = (4 + 2 * index, entry(0)?);
        self.offset(entry(slot).filter(|&offset| slot < size && offset != 0)?.into())
    }

    fn child(self, index: u16) -> Option<Self> {
        self.field(index)?.follow()
    }

    fn items(self) -> Option<impl Iterator<Item = Self>> {
        Some((1..=self.len()?).map_while(move |place| self.offset(4 * i64::from(place))?.follow()))
    }

    fn only(self) -> Option<Self> {
        self.items()?.next().filter(|_| self.len() == Some(1))
    }

    fn text(self) -> Option<&'a str> {
        let bytes = self.bytes.get(self.offset(4)?.at..)?;
        str::from_utf8(bytes.get(..self.len()? as usize)?).ok()
    }
}
