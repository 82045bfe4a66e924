//! A lowered graph as a flat list of steps over numbered slots.
//!
//! Every value has a slot of its own, which is dead before the value is made and after its last
//! reader. So a step in an untaken branch has nothing to write, and a finished run leaves its
//! slots ready for the next.

mod build;
mod execute;
mod list_order;
mod schedule;

use std::sync::Arc;

use crate::exec::{Op, Operand, Value};
use crate::op::Origin;
use crate::ops::scalars::ScalarOp;

#[derive(Debug)]
pub(crate) struct Plan {
    steps: Vec<Step>,
    constants: Vec<Value>,
    slot_count: usize,
    /// Where each argument goes; nowhere if nothing reads it.
    parameters: Vec<Option<u32>>,
    results: Vec<Operand>,
    is_stateful: bool,
}

impl Plan {
    pub(crate) fn parameter_count(&self) -> usize {
        self.parameters.len()
    }

    pub(crate) fn result_count(&self) -> usize {
        self.results.len()
    }

    pub(crate) fn is_stateful(&self) -> bool {
        self.is_stateful
    }
}

#[derive(Debug)]
struct Step {
    action: Action,
    operands: Box<[Operand]>,
    /// Where each result goes; nowhere if nothing reads it.
    outputs: Box<[Option<u32>]>,
    /// Where to note that the step ran, for control edges that carry deadness.
    done: Option<u32>,
    /// Slots that may be dead. If one is, the step is skipped.
    guards: Box<[u32]>,
    /// Slots that nothing reads after this step.
    expiring: Box<[u32]>,
    origin: Arc<Origin>,
}

#[derive(Debug)]
enum Action {
    /// With a short cut for scalars, if it has one.
    Compute(Arc<dyn Op>, Option<ScalarOp>),
    /// Hands its operand on: Identity, Enter, Exit, NextIteration.
    Forward,
    /// Only its guards matter.
    Nothing,
    Switch,
    Merge,
    /// An Enter … Exit frame, repeated while one of the `carried` slots is live.
    Loop {
        body: Vec<Step>,
        carried: Box<[u32]>,
    },
}
