//! Ops that the user supplies.

use std::fmt;
use std::sync::Arc;

use graphpass::NamedOp;
use ndtensor::Tensor;
use runtime::{Args, Context, Effects, ErrorKind, Fault, Op, OpResult, Outputs};

/// What a user's op returns: its outputs in order, or why it failed.
pub type CustomResult = Result<Vec<Tensor>, Box<dyn std::error::Error + Send + Sync>>;

type Function = dyn Fn(&NamedOp, &[&Tensor]) -> CustomResult + Send + Sync;

#[derive(Clone)]
pub struct CustomOp(pub Arc<Function>);

impl CustomOp {
    pub(crate) fn op_for(&self, op: &NamedOp) -> Custom {
        Custom { function: self.clone(), op: op.clone() }
    }
}

impl fmt::Debug for CustomOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CustomOp")
    }
}

#[derive(Debug)]
pub(crate) struct Custom {
    function: CustomOp,
    op: NamedOp,
}

impl Op for Custom {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let operands = args.rest(0)?;
        // The user's code gets the arithmetic that Rust promises, whatever the model's format.
        let outputs =
            tensorill_kernels::Subnormals::Keep.scope(|| (self.function.0)(&self.op, &operands));
        let outputs = outputs
            .map_err(|error| Fault::caused_by(ErrorKind::CustomOp, error.to_string(), error))?;
        Ok(outputs.into_iter().collect())
    }

    /// The user's function may do anything.
    fn effects(&self) -> Effects {
        Effects::Writes
    }
}
