//! `GCNConv`: the sum over in-neighbours and the node itself, each edge `u -> v` scaled by
//! `1 / sqrt(d[u] d[v])`, where `d` is the in-degree with that self loop.

use tensorill_kernels::Activation;
use tensorill_kernels::sparse::{self, Formula, Messages, Operand, Operation, Reduction};

use super::block::{Block, Scratch, add, formula};
use super::{Layer, Linear, take, take_bias};
use crate::Result;
use crate::grad::Tape;

pub(super) struct Gcn {
    linear: Linear,
    /// Set where the linear map comes before the sum, which the bias must follow.
    late_bias: Option<Vec<f32>>,
    scaled: Formula,
}

impl Gcn {
    pub fn load(tape: &Tape) -> Result<Self> {
        let weight = take(tape, "lin.weight", [None, None])?;
        let (outputs, inputs) = (weight.shape()[0], weight.shape()[1]);
        let bias = Some(take_bias(tape, "bias", outputs)?);
        let (bias, late_bias) = if outputs < inputs { (None, bias) } else { (bias, None) };
        let scaled = formula(Operation::Mul, &[inputs.min(outputs)], &[])?;
        Ok(Self { linear: Linear::new(&weight, bias)?, late_bias, scaled })
    }

    fn normalised_sum(&self, block: &Block, out: &mut [f32]) {
        let rows = block.neighbours(0);
        let messages = Messages::paired(
            &self.scaled,
            rows,
            Operand { values: block.scales, stride: 1, rows: rows.rows },
        );
        sparse::reduce(block.cpu, &messages, block.offsets(), Reduction::Sum, out);
        for (row, scale) in
            out.chunks_exact_mut(block.stride).zip(&block.scales[block.rows.clone()])
        {
            row.iter_mut().for_each(|value| *value *= scale);
        }
    }
}

impl Layer for Gcn {
    fn output_width(&self) -> usize {
        self.linear.output_width()
    }

    fn projection(&self) -> Option<&Linear> {
        self.late_bias.is_some().then_some(&self.linear)
    }

    fn finish(
        &self,
        block: &Block,
        activation: Activation,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<()> {
        if let Some(bias) = &self.late_bias {
            self.normalised_sum(block, out);
            out.chunks_exact_mut(bias.len()).for_each(|row| add(row, bias));
            block.activate(activation, out);
        } else {
            let sums = scratch[0].take(block.own().len())?;
            self.normalised_sum(block, sums);
            self.linear.apply(block.cpu, sums, activation, out);
        }
        Ok(())
    }
}
