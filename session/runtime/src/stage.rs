//! Element-wise work on f32, in the form in which several ops join into one pass over memory.

use std::fmt::Debug;
use std::sync::Arc;

use tensorill_kernels::{Binary, Cpu, Unary};

/// One step of an element-wise chain.
#[derive(Clone, Debug)]
pub enum Stage {
    Unary(Unary),
    /// With the operand at `other`, which is on the left if `is_reversed`.
    Binary {
        op: Binary,
        other: usize,
        is_reversed: bool,
    },
    /// A function that the kernels do not have.
    Map(Arc<dyn Map>),
}

/// A function of each element.
pub trait Map: Debug + Send + Sync {
    fn apply(&self, cpu: &Cpu, values: &mut [f32]);
}

/// The answer to [`Op::stages`](crate::Op::stages).
#[derive(Clone, Debug)]
pub struct Stages {
    pub list: Vec<Stage>,
    /// They stand for the op only if operand 0 has at least this rank.
    pub min_rank: usize,
    /// Whether the other operands must have one value for each channel, and may not broadcast.
    pub is_per_channel: bool,
}

impl Stages {
    pub fn one(stage: Stage) -> Option<Self> {
        Some(Self { list: vec![stage], min_rank: 0, is_per_channel: false })
    }

    /// Applies each of `ops` with the next operand, a vector along the last axis.
    pub fn per_channel(ops: &[Binary]) -> Self {
        let stage = |(&op, other)| Stage::Binary { op, other, is_reversed: false };
        Self { list: ops.iter().zip(1..).map(stage).collect(), min_rank: 2, is_per_channel: true }
    }
}
