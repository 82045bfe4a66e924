//! A model's named inputs and outputs.

use std::iter::Map;
use std::ops::Index;
use std::slice;

use graphpass::{Fact, Graph, NamedOp, Operator, Role};
use ndtensor::Tensor;

use crate::gradients::{GRADIENT, split_name};
use crate::request::{feeds_behind, find_node, find_tensor};
use crate::{Error, Request, Result};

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

    /// Fills in the outputs and the inputs that a request leaves open.
    pub(crate) fn complete(&self, graph: &Graph<NamedOp>, request: &mut Request) -> Result<()> {
        if request.fetches.is_empty() && request.targets.is_empty() {
            request.fetches = self.outputs.iter().map(|output| output.name.clone()).collect();
            request.fetches.retain(|name| request.carried.iter().all(|[_, fetch]| fetch != name));
        }
        if request.feeds.is_empty() {
            let Request { fetches, targets, .. } =
                &self.in_tensor_names(graph, request)?.with_carried();
            let wanted = (fetches.iter().map(|name| find_tensor(graph, name)))
                .chain(targets.iter().map(|name| find_node(graph, name).map(Into::into)));
            let port = |input: &TensorSpec| {
                let port = graph.find_tensor(&input.tensor)?;
                (graph.op(port.node).role() != Role::ParameterWithDefault).then_some(port)
            };
            let required = self.inputs.iter().filter_map(port).collect();
            let needed = feeds_behind(graph, wanted.collect::<Result<Vec<_>>>()?, &required);
            let is_needed =
                |input: &&TensorSpec| port(input).is_some_and(|port| needed.contains(&port));
            request.feeds =
                self.inputs.iter().filter(is_needed).map(|input| input.name.clone()).collect();
            request.feeds.retain(|name| request.carried.iter().all(|[feed, _]| feed != name));
        }
        Ok(())
    }

    pub(crate) fn in_tensor_names(
        &self,
        graph: &Graph<NamedOp>,
        request: &Request,
    ) -> Result<Request> {
        let tensors = |kind, names: &[String], specs: &[TensorSpec]| {
            let tensor = |name: &String| match specs.iter().find(|spec| spec.name == *name) {
                None if let (start, about) = split_name(graph, name)
                    && !start.is_empty() =>
                {
                    Ok(format!("{start}{}", self.tensor_of(start == GRADIENT, about)))
                }
                Some(spec) => Ok(spec.tensor.clone()),
                // ONNX's outputs go by their tensors' names, so any tensor may be the nearest.
                None if graph.find_tensor(name).is_some()
                    || specs.iter().all(TensorSpec::is_plain) =>
                {
                    Ok(name.clone())
                }
                None => Err(Error::unknown_name(kind, name, specs.iter().map(|spec| &*spec.name))),
            };
            names.iter().map(tensor).collect::<Result<_>>()
        };
        let carry = |pair: &[String; 2]| {
            let feed: Vec<_> = tensors("input", &pair[..1], &self.inputs)?;
            Ok([feed.concat(), tensors("output", &pair[1..], &self.outputs)?.concat()])
        };
        Ok(Request {
            signature: None,
            carried: request.carried.iter().map(carry).collect::<Result<_>>()?,
            lasts: request.lasts.clone(),
            feeds: tensors("input", &request.feeds, &self.inputs)?,
            fetches: tensors("output", &request.fetches, &self.outputs)?,
            targets: request.targets.clone(),
        })
    }

    /// The tensor of an input or an output, or else the name as it is.
    fn tensor_of<'a>(&'a self, prefers_input: bool, name: &'a str) -> &'a str {
        let lists = if prefers_input {
            [&self.inputs, &self.outputs]
        } else {
            [&self.outputs, &self.inputs]
        };
        lists.into_iter().flatten().find(|spec| spec.name == name).map_or(name, |spec| &spec.tensor)
    }

    /// Rewords an error about fed tensors, which the caller knows by other names.
    pub(crate) fn in_own_names(&self, mut error: Error) -> Error {
        if let Error::Feed { name, reason, .. } = &mut error {
            if let Some(input) = self.inputs.iter().find(|input| input.tensor == *name) {
                name.clone_from(&input.name);
            }
            for TensorSpec { name, tensor, .. } in &self.inputs {
                *reason = reason.replace(&format!("'{tensor}'"), &format!("'{name}'"));
            }
        }
        error
    }
}

/// An input, an output or a variable of a model.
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

impl TensorSpec {
    fn is_plain(&self) -> bool {
        self.name == self.tensor
    }
}

/// The outputs of a call, by name and in order. They can be the feeds of another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamedTensors(pub(crate) Vec<(String, Tensor)>);

impl NamedTensors {
    /// The tensor of this name.
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.iter().find(|(known, _)| *known == name).map(|(_, tensor)| tensor)
    }

    /// Takes out the tensor of this name, so that it can be changed or unwrapped without a copy.
    pub fn remove(&mut self, name: &str) -> Option<Tensor> {
        let place = self.0.iter().position(|(known, _)| known == name)?;
        Some(self.0.remove(place).1)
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
        self.into_iter()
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

impl<'a> IntoIterator for &'a NamedTensors {
    type Item = (&'a str, &'a Tensor);
    type IntoIter = Map<slice::Iter<'a, (String, Tensor)>, fn(&'a (String, Tensor)) -> Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|(name, tensor)| (name, tensor))
    }
}
