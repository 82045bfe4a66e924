//! PyTorch's `LSTM` of one layer, a step at a time.

use super::plus;
use crate::Result;
use crate::grad::{Activation, Init, Tape, Var};

pub(super) struct Lstm {
    from_input: Var,
    from_hidden: Var,
    bias: Var,
}

impl Lstm {
    /// `suffix` is `_reverse` for the second direction.
    pub fn new(tape: &Tape, suffix: &str, inputs: usize, width: usize) -> Result<Self> {
        let init = Init::for_inputs(width);
        let weight =
            |name, shape: &[usize]| tape.parameter(&format!("{name}_l0{suffix}"), shape, init);
        Ok(Self {
            from_input: weight("weight_ih", &[4 * width, inputs])?,
            from_hidden: weight("weight_hh", &[4 * width, width])?,
            bias: weight("bias_ih", &[4 * width])?.add(&weight("bias_hh", &[4 * width])?)?,
        })
    }

    /// The next `h` and `c`, which begin as zeros.
    pub fn step(&self, x: &Var, state: Option<&[Var; 2]>) -> Result<[Var; 2]> {
        let mut terms = vec![(x, &self.from_input)];
        terms.extend(state.map(|[h, _]| (h, &self.from_hidden)));
        let gates = Var::sum_of_products(&terms, true, Some(&self.bias))?;
        let gate = |index, activation| gate(&gates, index, 4, activation);
        let kept = state.map(|[_, c]| gate(1, Activation::Sigmoid)?.mul(c)).transpose()?;
        let c = plus(gate(0, Activation::Sigmoid)?.mul(&gate(2, Activation::Tanh)?)?, kept)?;
        Ok([gate(3, Activation::Sigmoid)?.mul(&c.activate(Activation::Tanh)?)?, c])
    }
}

/// One of `count` gates that lie side by side.
pub(super) fn gate(gates: &Var, index: usize, count: usize, activation: Activation) -> Result<Var> {
    let width = gates.shape()[1] / count;
    gates.slice_axis(1, index * width..(index + 1) * width)?.into_activated(activation)
}
