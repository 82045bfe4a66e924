//! The test mode in which each op compares what was inferred with the real tensors.

use std::sync::Arc;

use graphpass::{Dim, Fact, Graph};
use ndtensor::Tensor;
use rustc_hash::FxHashMap;

use crate::args::{Args, ints};
use crate::context::Context;
use crate::ensure;
use crate::fault::OpResult;
use crate::lowered::{Kind, LoweredOp, rewrite_with_bodies};
use crate::op::{Op, Outputs};

/// Makes a run fail at the first operand or result that contradicts its fact.
pub fn check_facts(graph: &mut Graph<LoweredOp>) {
    rewrite_with_bodies(graph, &mut |graph| {
        for node in graph.nodes().collect::<Vec<_>>() {
            let inputs = graph.inputs(node).iter();
            let operands = inputs.map(|port| port.map(|port| graph.op(port.node).fact(port.index)));
            let operands = operands.map(Option::unwrap_or_default).collect();
            let LoweredOp { kind, facts, .. } = graph.op_mut(node);
            if let Kind::Compute(op) = kind {
                *op = Arc::new(Checked { op: Arc::clone(op), operands, results: facts.clone() });
            }
        }
    });
}

#[derive(Debug)]
struct Checked {
    op: Arc<dyn Op>,
    operands: Vec<Fact>,
    results: Vec<Fact>,
}

impl Op for Checked {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut symbols = FxHashMap::default();
        for (slot, fact) in self.operands.iter().enumerate() {
            args.tensor(slot).map_or(Ok(()), |tensor| check(fact, tensor, &mut symbols))?;
        }
        let outputs = self.op.run(args, cx)?;
        for (fact, value) in self.results.iter().zip(&outputs.0) {
            value.tensor().map_or(Ok(()), |tensor| check(fact, tensor, &mut symbols))?;
        }
        Ok(outputs)
    }

    fn name(&self) -> &'static str {
        self.op.name()
    }
}

fn check(fact: &Fact, tensor: &Tensor, symbols: &mut FxHashMap<u32, i64>) -> OpResult<()> {
    let mut agree = |dims: &[Dim], numbers: &[i64]| {
        let holds = |(dim, &number): (&Dim, &i64)| match *dim {
            Dim::Known(known) => known == number,
            Dim::Symbol(symbol) => *symbols.entry(symbol).or_insert(number) == number,
            _ => true,
        };
        dims.len() == numbers.len() && dims.iter().zip(numbers).all(holds)
    };
    let (dtype, shape) = (tensor.dtype(), tensor.shape());
    let sizes: Vec<i64> = shape.iter().map(|&size| size as i64).collect();
    let holds = fact.dtype().is_none_or(|inferred| inferred == dtype)
        && fact.shape().is_none_or(|dims| agree(dims, &sizes))
        && fact.elements().zip(ints(tensor).ok()).is_none_or(|(dims, all)| agree(dims, &all));
    ensure!(holds, "a fact is wrong: {fact:?} was inferred for a tensor of {dtype}{shape:?}");
    Ok(())
}
