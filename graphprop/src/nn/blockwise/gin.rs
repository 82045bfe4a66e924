//! `GINConv`: a perceptron of two layers on `(1 + eps) x[v]` plus the in-neighbours' aggregate.

use tensorill_kernels::Activation;
use tensorill_kernels::sparse::{Formula, Operation};

use super::block::{Block, Scratch, add, formula};
use super::{Layer, Linear, take, take_bias};
use crate::grad::{self, Tape};
use crate::{Reduction, Result};

pub(super) struct Gin {
    inner: grad::Activation,
    aggregation: Reduction,
    own_scale: f32,
    first: Linear,
    /// Set where the first map comes before the sum, which its bias must follow.
    late_bias: Option<Vec<f32>>,
    second: Linear,
    copy: Formula,
}

impl Gin {
    pub fn load(tape: &Tape, inner: grad::Activation, aggregation: Reduction) -> Result<Self> {
        let eps: f32 = take(tape, "eps", [Some(1)])?.to_scalar()?;
        let first = take(tape, "nn.lins.0.weight", [None, None])?;
        let (hidden, inputs) = (first.shape()[0], first.shape()[1]);
        let bias = Some(take_bias(tape, "nn.lins.0.bias", hidden)?);
        let narrows_first = hidden < inputs && aggregation.is_linear();
        let (bias, late_bias) = if narrows_first { (None, bias) } else { (bias, None) };
        let second = take(tape, "nn.lins.1.weight", [None, Some(hidden)])?;
        let second_bias = take_bias(tape, "nn.lins.1.bias", second.shape()[0])?;
        Ok(Self {
            inner,
            aggregation,
            own_scale: 1.0 + eps,
            first: Linear::new(&first, bias)?,
            late_bias,
            second: Linear::new(&second, Some(second_bias))?,
            copy: formula(Operation::Copy, &[if narrows_first { hidden } else { inputs }], &[])?,
        })
    }
}

impl Layer for Gin {
    fn output_width(&self) -> usize {
        self.second.output_width()
    }

    fn projection(&self) -> Option<&Linear> {
        self.late_bias.is_some().then_some(&self.first)
    }

    fn finish(
        &self,
        block: &Block,
        activation: Activation,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<()> {
        let ([sums, hidden, _], inner) = (scratch, self.inner);
        let sums = sums.take(block.own().len())?;
        block.gather(&self.copy, self.aggregation, sums);
        sums.iter_mut().zip(block.own()).for_each(|(sum, own)| *sum += self.own_scale * own);
        let hidden = if let Some(bias) = &self.late_bias {
            sums.chunks_exact_mut(bias.len()).for_each(|row| add(row, bias));
            block.activate(inner.fused(), sums);
            sums
        } else {
            let hidden = hidden.take(block.rows.len() * self.first.output_width())?;
            self.first.apply(block.cpu, sums, inner.fused(), hidden);
            hidden
        };
        inner.complete(hidden);
        self.second.apply(block.cpu, hidden, activation, out);
        Ok(())
    }
}
