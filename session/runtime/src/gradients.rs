//! The nodes that ask for gradients. The stage that differentiates removes them all.

use graphpass::Fact;
use ndtensor::Tensor;

use crate::args::Args;
use crate::context::Context;
use crate::fault::{Fault, OpResult};
use crate::op::{Op, Outputs};

/// Operands: the ys, a cotangent or nothing for each, and the xs. Results: a gradient for each x.
#[derive(Debug)]
pub struct Gradients {
    pub ys: usize,
    /// Whether no result comes before all are ready, so that an update cannot reach the backward pass.
    pub waits: bool,
}

impl Op for Gradients {
    fn run(&self, _: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Err(Fault::new("the graph has not been differentiated"))
    }
}

/// Gives its operand an identity of its own, which no folding or sharing can take.
#[derive(Debug)]
pub struct Watch;

/// Passes its operand on, and no gradient back.
#[derive(Debug)]
pub struct StopGradient;

/// Passes its operand on, where the model has a gradient of its own that only Python knows.
#[derive(Debug)]
pub struct CustomGradient;

macro_rules! markers {
    ($($name:ident),+) => {$(
        impl Op for $name {
            fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
                Ok(args.take_value(0).into())
            }

            fn infer(&self, operands: &[Option<&Fact>]) -> Option<Vec<Fact>> {
                Some(vec![(*operands.first()?)?.clone()])
            }

            fn waits_for_fusion(&self, _: &Tensor) -> bool {
                true
            }
        }
    )+};
}

markers!(Watch, StopGradient, CustomGradient);
