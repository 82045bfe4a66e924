//! A run of element-wise ops that passes through memory once.

use ndtensor::Tensor;
use ops::elementwise::run_stages;
use runtime::{Args, Context, OpResult, Stage};

use super::FastPath;

/// Operand 0 goes through the stages.
#[derive(Clone, Debug)]
pub(crate) struct Chain {
    pub(crate) stages: Vec<Stage>,
    /// The constants that were folded in would broadcast an input of lower rank.
    pub(crate) least_rank: usize,
}

impl FastPath for Chain {
    fn try_run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Option<Tensor>> {
        match args.floats(0) {
            Some((x, _)) if x.rank() >= self.least_rank => run_stages(&self.stages, args, cx),
            _ => Ok(None),
        }
    }

    fn name(&self) -> &'static str {
        "ElementwiseChain"
    }
}
