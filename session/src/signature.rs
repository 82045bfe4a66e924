//! A model's named inputs and outputs.

use std::ops::Index;

use graphpass::Fact;
use ndtensor::Tensor;

use crate::Error;

/// One way to call a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub(crate) name: String,
    pub(crate) inputs: Vec<TensorSpec>,
    pub(crate) outputs: Vec<TensorSpec>,
}

impl Signature {
    /// The name of a SavedModel's usual signature, and of an ONNX model's only one.
    pub const DEFAULT: &str = "serving_default";

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a call takes.
    pub fn inputs(&self) -> &[TensorSpec] {
        &self.inputs
    }

    /// What a call gives.
    pub fn outputs(&self) -> &[TensorSpec] {
        &self.outputs
    }

    /// Rewords an error about a fed tensor, which the caller knows by another name.
    pub(crate) fn in_own_names(&self, mut error: Error) -> Error {
        if let Error::Feed { name, .. } = &mut error
            && let Some(input) = self.inputs.iter().find(|input| input.tensor == *name)
        {
            name.clone_from(&input.name);
        }
        error
    }
}

/// An input or an output of a signature.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TensorSpec {
    /// What callers call it.
    pub name: String,
    /// The graph's tensor that it stands for.
    pub tensor: String,
    /// Its dtype and shape, as far as the file declares them.
    pub fact: Fact,
}

/// The outputs of a call, by name and in the signature's order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamedTensors(pub(crate) Vec<(String, Tensor)>);

impl NamedTensors {
    /// The tensor of this name.
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.iter().find(|(known, _)| *known == name).map(|(_, tensor)| tensor)
    }

    /// How many tensors there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The names with their tensors.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Tensor)> {
        self.0.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }
}

/// Panics if there is no such output; [`NamedTensors::get`] does not.
impl Index<&str> for NamedTensors {
    type Output = Tensor;

    fn index(&self, name: &str) -> &Tensor {
        self.get(name).unwrap_or_else(|| panic!("there is no output '{name}'"))
    }
}

impl IntoIterator for NamedTensors {
    type Item = (String, Tensor);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
