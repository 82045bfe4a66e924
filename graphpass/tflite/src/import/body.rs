//! What all the subgraphs of a model share: bodies, variables, and what initialises those.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};

use graphpass::{Attr, Body, NamedOp};
use ndtensor::Tensor;

use super::builder::{Builder, VariableKey, variable_key};
use super::constant::Buffers;
use super::subgraph::Subgraph;
use super::tensor::Declared;
use crate::roles::stamp;
use crate::{Error, Result};

pub struct Importer<'a> {
    pub buffers: &'a Buffers<'a>,
    pub subgraphs: &'a [Subgraph<'a>],
    max_nesting: usize,
    /// By subgraph, and whether it is a loop's condition. Each has how deep it nests in itself.
    bodies: RefCell<HashMap<(i32, bool), (Body, usize)>>,
    /// The greatest depth that the body which is being read has reached.
    deepest: Cell<usize>,
    /// A handle does not tell what its variable holds, but the ops that use it do.
    variables: HashMap<VariableKey, &'a Declared<'a>>,
    /// The handles of the tensors that are state, with their first values.
    states: RefCell<BTreeMap<(usize, i32), (NamedOp, Tensor)>>,
    calls_once: RefCell<Vec<NamedOp>>,
}

impl<'a> Importer<'a> {
    pub fn new(
        buffers: &'a Buffers<'a>,
        subgraphs: &'a [Subgraph<'a>],
        max_nesting: usize,
    ) -> Result<Self> {
        let mut variables = HashMap::new();
        for subgraph in subgraphs {
            let mut keys = HashMap::new();
            for operator in &subgraph.operators {
                let value = match (operator.builtin(), operator.outputs.first().copied()) {
                    ("VAR_HANDLE", handle) => {
                        let no_body = |_: &str, _| Err(Error::damaged("a handle has a subgraph"));
                        keys.insert(handle, variable_key(&operator.with_options(&no_body)?));
                        continue;
                    }
                    ("ASSIGN_VARIABLE", _) => operator.input(1),
                    ("READ_VARIABLE", value) => value,
                    _ => continue,
                };
                if let Some((key, value)) = keys.get(&operator.input(0)).zip(value) {
                    variables.entry(key.clone()).or_insert(subgraph.tensor(value)?);
                }
            }
        }
        let (bodies, deepest, states, calls_once) = Default::default();
        Ok(Self { buffers, subgraphs, max_nesting, bodies, deepest, variables, states, calls_once })
    }

    /// A body that lies at this depth. `read` makes it, unless it has been made before.
    pub fn body(
        &self,
        key: (i32, bool),
        depth: usize,
        read: impl FnOnce() -> Result<Body>,
    ) -> Result<Body> {
        let known = self.bodies.borrow().get(&key).cloned();
        if depth + known.as_ref().map_or(0, |known| known.1) > self.max_nesting {
            return Err(Error::TooDeep { limit: self.max_nesting });
        }
        let outside = self.deepest.replace(depth);
        let (body, height) = match known {
            Some(known) => known,
            None => (read()?, self.deepest.get() - depth),
        };
        self.deepest.set(outside.max(depth + height));
        self.bodies.borrow_mut().insert(key, (body.clone(), height));
        Ok(body)
    }

    /// Adds the dtype and the shape of its variable to a `VAR_HANDLE`.
    pub fn typed_handle(&self, op: NamedOp) -> NamedOp {
        let value = self.variables.get(&variable_key(&op));
        stamp(value.into_iter().fold(op, |op, value| holding(op, value)))
    }

    /// The `VAR_HANDLE` of the variable that stands for a tensor which is state.
    pub fn state_handle(&self, subgraph: &Subgraph, index: i32) -> Result<NamedOp> {
        let (mut states, tensor) = (self.states.borrow_mut(), subgraph.tensor(index)?);
        if let Some((handle, _)) = states.get(&(subgraph.index, index)) {
            return Ok(handle.clone());
        }
        let handle = NamedOp::new("VAR_HANDLE")
            .with_attr("container", &*format!("state {}.{index}", subgraph.index))
            .with_attr("shared_name", &*tensor.name);
        let handle = stamp(holding(handle, tensor));
        states.insert((subgraph.index, index), (handle.clone(), self.buffers.zeros(tensor)?));
        Ok(handle)
    }

    pub fn call_once(&self, op: NamedOp) {
        let mut calls = self.calls_once.borrow_mut();
        if calls.iter().all(|known| known.attr("init") != op.attr("init")) {
            calls.push(stamp(op.with_output_count(0)));
        }
    }

    /// Gives the names of the nodes.
    pub fn add_initializers(self, builder: &mut Builder) -> Vec<String> {
        let mut nodes = Vec::new();
        for (handle, zeros) in self.states.into_inner().into_values() {
            let zeros = builder.constant("zeros", zeros);
            nodes.push(builder.assign(&handle, zeros));
        }
        for call in self.calls_once.into_inner() {
            nodes.push(builder.graph.add("call_once", call, &[]));
        }
        nodes.into_iter().map(|node| builder.graph.name(node).to_owned()).collect()
    }
}

fn holding(handle: NamedOp, value: &Declared) -> NamedOp {
    let handle = handle.with_attr("shape", Attr::Shape(value.dims.clone()));
    value.dtype().into_iter().fold(handle, |handle, dtype| handle.with_attr("dtype", dtype))
}
