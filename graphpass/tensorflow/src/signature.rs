//! A SavedModel's signatures: named entry points, which map keys to the graph's tensors.

use graphpass::Dim;
use ndtensor::{DType, Tensor};

use crate::error::Fault;
use crate::tensor::{self, TensorDecoder};
use crate::{DataType, proto};

/// One way to call a SavedModel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// Its name, such as `serving_default`.
    pub name: String,
    /// What it takes, sorted by key.
    pub inputs: Vec<TensorInfo>,
    /// What it gives, sorted by key.
    pub outputs: Vec<TensorInfo>,
}

/// An input or an output of a [`Signature`].
///
/// A sparse tensor `x` is three of these, `x/indices`, `x/values` and `x/dense_shape`. The parts
/// of any other composite tensor are `x/0`, `x/1` and so on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TensorInfo {
    /// The name that callers use.
    pub key: String,
    /// The tensor in the graph, such as `StatefulPartitionedCall:0`.
    pub tensor: String,
    /// Its element type.
    pub data_type: DataType,
    /// Its shape, or `None` if even the rank is unknown.
    pub shape: Option<Vec<Dim>>,
    /// What to feed an input that the caller leaves out.
    pub default: Option<Tensor>,
}

impl TensorInfo {
    /// The graph's `tensor` under the name `key`, with no default.
    pub fn new(
        key: impl Into<String>,
        tensor: impl Into<String>,
        data_type: DataType,
        shape: Option<Vec<Dim>>,
    ) -> Self {
        TensorInfo { key: key.into(), tensor: tensor.into(), data_type, shape, default: None }
    }

    fn encode(&self) -> proto::TensorInfoEntry {
        let info = proto::TensorInfo {
            name: self.tensor.clone(),
            dtype: self.data_type.to_proto(),
            tensor_shape: tensor::encode_shape(self.shape.as_deref()).into(),
            ..proto::TensorInfo::default()
        };
        proto::TensorInfoEntry { key: self.key.clone(), value: info.into() }
    }
}

impl Signature {
    /// A signature for a [`SavedModelWriter`](crate::SavedModelWriter).
    pub fn new(
        name: impl Into<String>,
        mut inputs: Vec<TensorInfo>,
        mut outputs: Vec<TensorInfo>,
    ) -> Self {
        for infos in [&mut inputs, &mut outputs] {
            infos.sort_by(|a, b| a.key.cmp(&b.key));
        }
        Signature { name: name.into(), inputs, outputs }
    }

    pub(crate) fn encode(&self) -> proto::SignatureEntry {
        let def = proto::SignatureDef {
            inputs: self.inputs.iter().map(TensorInfo::encode).collect(),
            outputs: self.outputs.iter().map(TensorInfo::encode).collect(),
            method_name: "tensorflow/serving/predict".into(),
            defaults: Vec::new(),
        };
        proto::SignatureEntry { key: self.name.clone(), value: def.into() }
    }

    pub(crate) fn decode(
        entry: proto::SignatureEntry,
        tensors: &mut TensorDecoder,
    ) -> Result<Self, Fault> {
        let def = entry.value.into_option().unwrap_or_default();
        let mut inputs = infos(&def.inputs);
        for default in def.defaults {
            if let Some(input) = inputs.iter_mut().find(|input| input.key == default.key) {
                input.default = default.value.map(|value| tensors.decode(value)).transpose()?;
            }
        }
        Ok(Signature { name: entry.key, inputs, outputs: infos(&def.outputs) })
    }
}

fn infos(entries: &[proto::TensorInfoEntry]) -> Vec<TensorInfo> {
    let mut infos = Vec::new();
    for entry in entries {
        flatten(&entry.key, &entry.value, &mut infos);
    }
    infos.sort_by(|a, b| a.key.cmp(&b.key));
    infos
}

fn flatten(key: &str, info: &proto::TensorInfo, into: &mut Vec<TensorInfo>) {
    let data_type = DataType::from_proto(info.dtype);
    let mut push = |key, tensor: &String, data_type, shape| {
        into.push(TensorInfo { key, tensor: tensor.clone(), data_type, shape, default: None });
    };
    if let Some(sparse) = info.coo_sparse.as_option() {
        let (index, of_rank) = (DType::I64.into(), |rank| Some(vec![Dim::Unknown; rank]));
        push(format!("{key}/indices"), &sparse.indices_tensor_name, index, of_rank(2));
        push(format!("{key}/values"), &sparse.values_tensor_name, data_type, of_rank(1));
        push(format!("{key}/dense_shape"), &sparse.dense_shape_tensor_name, index, of_rank(1));
    } else if let Some(composite) = info.composite_tensor.as_option() {
        for (index, component) in composite.components.iter().enumerate() {
            flatten(&format!("{key}/{index}"), component, into);
        }
    } else {
        let shape = info.tensor_shape.as_option().and_then(tensor::decode_shape);
        push(key.to_owned(), &info.name, data_type, shape);
    }
}
