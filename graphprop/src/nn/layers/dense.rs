//! Layers that pass no messages.

use super::{Found, Layer, setters, width_of};
use crate::Result;
use crate::grad::{Init, Tape, Var};
use crate::nn::Hop;

/// PyTorch's `Linear`, with `weight` and `bias`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Linear {
    width: usize,
    bias: bool,
    init: Option<Init>,
}

impl Linear {
    /// With this many outputs.
    pub fn new(width: usize) -> Self {
        Self { width, bias: true, init: None }
    }

    setters! {
        /// Whether a new layer gets a bias, as it does by default.
        bias: bool,
        /// How a new weight is filled. By default, uniformly within one over the root of the inputs.
        init: Init,
    }

    /// Maps each row.
    pub fn apply(&self, tape: &Tape, x: &Var) -> Result<Var> {
        let (weight, bias) = self.weights(tape, width_of(x)?)?;
        x.linear(&weight, bias.as_ref())
    }

    pub(super) fn weights(&self, tape: &Tape, inputs: usize) -> Result<(Var, Option<Var>)> {
        let plain = Init::for_inputs(inputs);
        let weight = tape.parameter("weight", &[self.width, inputs], self.init.unwrap_or(plain))?;
        match self.bias || tape.has("bias") {
            true => Ok((weight, tape.optional_parameter("bias", &[self.width], plain)?)),
            false => Ok((weight, None)),
        }
    }

    pub(crate) fn recognise(tape: &Tape) -> Result<Found<Self>> {
        let [width, inputs] = tape.shape_of("weight")?;
        Ok((Self::new(width), [inputs, width]))
    }
}

impl Layer for Linear {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        self.apply(tape, &hop.own(x)?)
    }
}

/// A trained row for each node, as `weight`: the first layer for a graph with no features.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Embedding {
    shape: [usize; 2],
}

impl Embedding {
    /// For a graph of `node_count` nodes. Its input must be rows of no values.
    pub fn new(node_count: usize, width: usize) -> Self {
        Self { shape: [node_count, width] }
    }
}

impl Layer for Embedding {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        if width_of(x)? != 0 {
            return Err(Var::misfit("an embedding, which uses no features,", &[x]));
        }
        let table = tape.parameter("weight", &self.shape, Init::Glorot)?;
        let ids = hop.source_ids();
        table.rows(&ids[..hop.own(x)?.shape()[0].min(ids.len())])
    }
}
