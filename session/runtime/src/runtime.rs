//! What all the runs of one session share.

use tensorill_kernels::{Cpu, Subnormals};

use crate::Limits;
use crate::weights::WeightStore;
use crate::workspace::Workspaces;

pub struct Runtime {
    pub cpu: Cpu,
    pub limits: Limits,
    /// As the model's own framework treats them.
    pub subnormals: Subnormals,
    pub weights: WeightStore,
    pub(crate) workspaces: Workspaces,
}

impl Runtime {
    pub fn new(threads: usize, limits: Limits, subnormals: Subnormals) -> Self {
        let (weights, workspaces) = Default::default();
        Self { cpu: Cpu::new(threads), limits, subnormals, weights, workspaces }
    }
}
