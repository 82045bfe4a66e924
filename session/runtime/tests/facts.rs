//! The test mode notices a wrong fact.

use std::sync::Arc;

use graphpass::{Dim, Fact, Graph};
use ndtensor::{DType, Tensor};
use runtime::control::Forward;
use runtime::{Kind, Limits, LoweredOp, Origin, Plan, Runtime, check_facts};
use tensorill_kernels::Subnormals;

/// Whether a run passes in which an op is said to give `fact`, and gives three f32.
fn passes(fact: Fact) -> bool {
    let origin = Arc::new(Origin { node: "node".into(), op: "op".into() });
    let (mut graph, three) = (Graph::new(), Kind::Constant(Tensor::vector(vec![0f32; 3])));
    let x = LoweredOp::new(three, 1, &origin).add_to(&mut graph, Vec::new());
    let op = LoweredOp::new(Kind::Compute(Arc::new(Forward)), 1, &origin);
    let y = LoweredOp { facts: vec![fact], ..op }.add_to(&mut graph, vec![Some(x.into())]);
    graph.add_result(y.into());
    check_facts(&mut graph);
    let runtime = Runtime::new(1, Limits::default(), Subnormals::Keep);
    runtime.evaluate(&Plan::new(&graph).unwrap(), 1024).is_ok()
}

#[test]
fn a_wrong_dtype_rank_or_size_fails_the_run() {
    let floats = || Fact::of_dtype(DType::F32);
    assert!(passes(floats().with_shape([Dim::Known(3)])));
    assert!(!passes(Fact::of_dtype(DType::I32)));
    assert!(!passes(floats().with_shape([Dim::Known(4)])));
    assert!(!passes(floats().with_shape([Dim::Unknown, Dim::Unknown])));
}
