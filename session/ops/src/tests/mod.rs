//! Tests of the ops that move data.

mod hostile;
mod twins;

use ndtensor::Tensor;
use proptest::test_runner::{Config, RngSeed};
use runtime::{Limits, Op, OpResult, Runtime, Value};
use tensorill_kernels::Subnormals;

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Runs on three threads, so that large operands are cut at odd places.
fn run(op: &dyn Op, operands: &[Tensor]) -> OpResult<Vec<Tensor>> {
    let (runtime, operands) =
        (Runtime::new(3, Limits::default(), Subnormals::Keep), operands.iter());
    runtime.compute(16 << 20, |cx| Ok(cx.run(op, operands.cloned().map(Value::from))?.0.into_vec()))
}
