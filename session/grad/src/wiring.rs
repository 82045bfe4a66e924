//! One description of the three kinds of loop.

use ops::control::{Loop, Scan, Sweep};
use runtime::LoweredOp;
use runtime::control::While;

/// How a loop's operands and results meet its body's. The body's parameters match the operands.
#[derive(Clone, Debug)]
pub struct Wiring {
    pub body: usize,
    /// The operands that are carried from one iteration to the next.
    pub carried: std::ops::Range<usize>,
    /// The body's result that is the loop's first.
    pub first_result: usize,
    /// For the operands and the results that follow the carried ones.
    pub scanned: Vec<Sweep>,
    pub stacked: Vec<Sweep>,
}

impl Wiring {
    pub fn of(op: &LoweredOp, operands: usize) -> Option<Self> {
        let plain = Self {
            body: 0,
            carried: 0..operands,
            first_result: 0,
            scanned: vec![],
            stacked: vec![],
        };
        if let Some(Loop { carried, scanned }) = op.op() {
            let stacked = vec![Sweep { axis: 0, is_reversed: false }; scanned.len()];
            return Some(Self { carried: 2..2 + carried, first_result: 1, stacked, ..plain });
        } else if let Some(Scan { states, inputs, outputs, .. }) = op.op() {
            return Some(Self {
                carried: 0..*states,
                scanned: inputs.clone(),
                stacked: outputs.clone(),
                ..plain
            });
        }
        op.op::<While>().map(|_| Self { body: 1, ..plain })
    }
}
