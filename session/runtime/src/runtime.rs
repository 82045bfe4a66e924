//! What all the runs of one session share.

use tensorill_kernels::{Cpu, Subnormals, catch_out_of_memory};

use crate::weights::WeightStore;
use crate::{Error, Limits, Result};

pub struct Runtime {
    pub cpu: Cpu,
    pub limits: Limits,
    /// As the model's own framework treats them.
    pub subnormals: Subnormals,
    pub weights: WeightStore,
}

impl Runtime {
    pub fn new(threads: usize, limits: Limits, subnormals: Subnormals) -> Self {
        Self { cpu: Cpu::new(threads), limits, subnormals, weights: WeightStore::default() }
    }

    /// Every op runs inside this.
    pub fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_out_of_memory(|| self.subnormals.scope(work)).map_err(|_| Error::OutOfMemory)?
    }
}
