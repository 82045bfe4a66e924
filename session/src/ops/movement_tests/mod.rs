//! Tests of the kernels that move data.

mod hostile;
mod twins;

use ndtensor::Tensor;
use proptest::test_runner::{Config, RngSeed};
use tensorill_kernels::Cpu;

use crate::Limits;
use crate::exec::{Context, Op, OpResult, Value, Workspace};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Runs on three threads, so that large operands are cut at odd places.
fn run(kernel: &dyn Op, operands: &[Tensor]) -> OpResult<Vec<Tensor>> {
    thread_local!(static CPU: Cpu = Cpu::new(3));
    let (cpu, mut workspace) = (CPU.with(Cpu::clone), Workspace::default());
    let mut cx = Context::new(&cpu, Limits::default().tensor_bytes(16 << 20), &mut workspace);
    let outputs = cx.run(kernel, operands.iter().cloned().map(Value::from))?;
    outputs.0.into_iter().map(Value::into_tensor).collect()
}
