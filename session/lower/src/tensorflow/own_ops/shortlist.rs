//! How many candidates XLA's approximate top-k keeps, if it is not asked to narrow them down.

use ndtensor::Tensor;
use ops::util::resolve_axis;
use runtime::{Args, Context, Op, OpResult, Outputs};

#[derive(Debug)]
pub struct ShortlistSize {
    pub axis: i64,
    pub k: usize,
    /// The share of the best `k` that must be among the candidates, on average.
    pub recall: f32,
    /// The size of the whole axis, if the operand is a shard of it.
    pub whole_size: Option<usize>,
}

impl Op for ShortlistSize {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let size = data.shape()[resolve_axis(self.axis, data.rank())?];
        // It comes in whole tiles of a TPU, whatever the device.
        let tile = if data.rank() == 1 { 1024 } else { 128 };
        let kept = if size <= tile || self.k > 1 && self.recall == 1.0 {
            size
        } else if self.k <= 1 {
            tile
        } else {
            let needed = ((1.0 - self.k as f64) / f64::from(self.recall).ln()) as usize;
            let spare = self.whole_size.unwrap_or(size).max(size) / needed.clamp(tile, size);
            match spare.ilog2().min((size / tile).next_power_of_two().ilog2()) {
                _ if spare < 2 => size,
                halvings => size.div_ceil(tile).div_ceil(1 << halvings) * tile,
            }
        };
        Ok(Tensor::scalar(kept.min(size) as i64).into())
    }
}
