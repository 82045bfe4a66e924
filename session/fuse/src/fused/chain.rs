//! A run of element-wise ops that passes through memory once.

use ndtensor::Tensor;
use ops::elementwise::run_stages;
use runtime::{Args, Context, OpResult, Stage};

use super::FastPath;

/// Operand 0 goes through the stages.
#[derive(Clone, Debug)]
pub struct Chain {
    pub stages: Vec<Stage>,
    /// The constants that were folded in would broadcast an input of lower rank.
    pub min_rank: usize,
}

impl FastPath for Chain {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        match args.floats(0) {
            Some((x, _)) if x.rank() >= self.min_rank => run_stages(&self.stages, args, cx),
            _ => Ok(None),
        }
    }

    fn name(&self) -> &'static str {
        "ElementwiseChain"
    }
}
