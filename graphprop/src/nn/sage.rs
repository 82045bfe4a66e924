//! `SAGEConv`: one linear map of the in-neighbours' mean, plus another of the node's own value.

use ndtensor::Tensor;
use tensorill_kernels::Activation;
use tensorill_kernels::sparse::{Formula, Operation, Reduction};

use super::block::{Block, Scratch, add, formula};
use super::weights::Weights;
use super::{Layer, Linear};
use crate::Result;

pub(super) struct Sage {
    maps: Maps,
    copy: Formula,
}

enum Maps {
    /// Both maps side by side: the part for the neighbours, then the node's own with the bias.
    BeforeMean(Linear),
    AfterMean {
        neighbours: Linear,
        own: Linear,
    },
}

impl Sage {
    pub fn load(weights: &mut Weights) -> Result<Self> {
        let neighbours = weights.take("lin_l.weight", &[None, None])?;
        let (outputs, inputs) = (neighbours.shape()[0], neighbours.shape()[1]);
        let bias = weights.take_bias("lin_l.bias", outputs)?;
        let own = weights.take("lin_r.weight", &[Some(outputs), Some(inputs)])?;
        let maps = if outputs < inputs {
            let bias = [vec![0.0; outputs], bias].concat();
            Maps::BeforeMean(Linear::new(&Tensor::concat(&[neighbours, own], 0)?, Some(bias))?)
        } else {
            Maps::AfterMean {
                neighbours: Linear::new(&neighbours, None)?,
                own: Linear::new(&own, Some(bias))?,
            }
        };
        Ok(Self { maps, copy: formula(Operation::Copy, &[inputs.min(outputs)], &[])? })
    }
}

impl Layer for Sage {
    fn input_width(&self) -> usize {
        let (Maps::BeforeMean(map) | Maps::AfterMean { own: map, .. }) = &self.maps;
        map.input_width()
    }

    fn output_width(&self) -> usize {
        match &self.maps {
            Maps::BeforeMean(both) => both.output_width() / 2,
            Maps::AfterMean { own, .. } => own.output_width(),
        }
    }

    fn projection(&self) -> Option<&Linear> {
        match &self.maps {
            Maps::BeforeMean(both) => Some(both),
            Maps::AfterMean { .. } => None,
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
            Maps::BeforeMean(_) => {
                block.gather(&self.copy, Reduction::Mean, out);
                for (row, own) in
                    out.chunks_exact_mut(width).zip(block.own().chunks_exact(block.stride))
                {
                    add(row, &own[width..]);
                }
                block.activate(activation, out);
            }
            Maps::AfterMean { neighbours, own } => {
                let means = scratch[0].take(block.own().len())?;
                block.gather(&self.copy, Reduction::Mean, means);
                neighbours.apply(block.cpu, means, Activation::None, out);
                own.add_to(block.cpu, block.own(), activation, out, width);
            }
        }
        Ok(())
    }
}
