//! A lowered graph as a flat list of steps over numbered slots.
//!
//! Every value has a slot of its own, which is dead before the value is made and after its last
//! reader. So a step in an untaken branch has nothing to write, and a finished run leaves its
//! slots ready for the next.

mod build;
mod execute;
mod order;
mod schedule;

use std::fmt;
use std::sync::Arc;

use crate::error::Origin;
use crate::{Body, Op, Operand, ScalarOp, Value};

pub struct Plan {
    steps: Vec<Step>,
    constants: Vec<Value>,
    slot_count: usize,
    /// Where each argument goes; nowhere if nothing reads it.
    parameters: Vec<Option<u32>>,
    results: Vec<Operand>,
    is_pure: bool,
}

/// One line for each step, in order.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn write(f: &mut fmt::Formatter<'_>, steps: &[Step], indent: usize) -> fmt::Result {
            steps.iter().try_for_each(|Step { action, origin, operands, outputs, .. }| {
                let name = match action {
                    Action::Compute(op, _) => op.name(),
                    Action::Forward => "Forward",
                    Action::Nothing => "Nothing",
                    Action::Switch => "Switch",
                    Action::Merge => "Merge",
                    Action::Loop { .. } => "Loop",
                };
                let outputs: Vec<_> = outputs.iter().flatten().collect();
                writeln!(f, "{:indent$}{outputs:?} = {name}{operands:?} from {origin:?}", "")?;
                let Action::Loop { body, .. } = action else { return Ok(()) };
                write(f, body, indent + 4)
            })
        }
        write(f, &self.steps, 0)
    }
}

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
    bodies: Box<[Arc<dyn Body>]>,
    origin: Arc<Origin>,
}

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
