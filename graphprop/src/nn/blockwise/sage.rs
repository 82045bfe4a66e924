//! `SAGEConv`: one linear map of the in-neighbours' aggregate, plus another of the node's own value.

use ndtensor::Tensor;
use tensorill_kernels::Activation;
use tensorill_kernels::sparse::{Formula, Operation};

use super::block::{Block, Scratch, add, formula};
use super::{Layer, Linear, take, take_bias};
use crate::grad::Tape;
use crate::{Reduction, Result};

pub(super) struct Sage {
    maps: Maps,
    copy: Formula,
    aggregation: Reduction,
}

enum Maps {
    /// Both maps side by side: the part for the neighbours, then the node's own with the bias.
    BeforeGather(Linear),
    AfterGather {
        neighbours: Linear,
        own: Linear,
    },
}

impl Sage {
    pub fn load(tape: &Tape, aggregation: Reduction) -> Result<Self> {
        let neighbours = take(tape, "lin_l.weight", [None, None])?;
        let (outputs, inputs) = (neighbours.shape()[0], neighbours.shape()[1]);
        let bias = take_bias(tape, "lin_l.bias", outputs)?;
        let own = take(tape, "lin_r.weight", [Some(outputs), Some(inputs)])?;
        let narrows_first = outputs < inputs && aggregation.is_linear();
        let maps = if narrows_first {
            let bias = [vec![0.0; outputs], bias].concat();
            Maps::BeforeGather(Linear::new(&Tensor::concat(&[neighbours, own], 0)?, Some(bias))?)
        } else {
            Maps::AfterGather {
                neighbours: Linear::new(&neighbours, None)?,
                own: Linear::new(&own, Some(bias))?,
            }
        };
        let copy = formula(Operation::Copy, &[if narrows_first { outputs } else { inputs }], &[])?;
        Ok(Self { maps, copy, aggregation })
    }
}

impl Layer for Sage {
    fn output_width(&self) -> usize {
        match &self.maps {
            Maps::BeforeGather(both) => both.output_width() / 2,
            Maps::AfterGather { own, .. } => own.output_width(),
        }
    }

    fn projection(&self) -> Option<&Linear> {
        match &self.maps {
            Maps::BeforeGather(both) => Some(both),
            Maps::AfterGather { .. } => None,
        }
    }

    fn finish(
        &self,
        block: &Block,
        activation: Activation,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<()> {
        let width = self.output_width();
        match &self.maps {
            Maps::BeforeGather(_) => {
                block.gather(&self.copy, self.aggregation, out);
                for (row, own) in
                    out.chunks_exact_mut(width).zip(block.own().chunks_exact(block.stride))
                {
                    add(row, &own[width..]);
                }
                block.activate(activation, out);
            }
            Maps::AfterGather { neighbours, own } => {
                let gathered = scratch[0].take(block.own().len())?;
                block.gather(&self.copy, self.aggregation, gathered);
                neighbours.apply(block.cpu, gathered, Activation::None, out);
                own.add_to(block.cpu, block.own(), activation, out, width);
            }
        }
        Ok(())
    }
}
