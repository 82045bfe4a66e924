//! Which values change smoothly with some others, and so need a cotangent.

use graphpass::{Graph, NodeId, Port};
use ops::elementwise::{Classify, Compare, CompareAnyShapes};
use ops::index::{Eye, NonZero};
use ops::movement::{FillLike, Rank, Shape, Size};
use ops::quant::{Quantize, QuantizeLike, ranged::QuantizeRange};
use ops::reduce::{ArgExtreme, Bucketize, Hardmax, InTopK, SearchSorted};
use ops::state::IsInitialized;
use ops::state::list::gradient::ZerosOf;
use ops::state::list::items::{ItemShape, ListLength};
use ops::state::list::optional::HasValue;
use ops_extra::random::{Categorical, RandomFloats};
use runtime::control::{IsTrue, first_argument};
use runtime::gradients::StopGradient;
use runtime::{LoweredOp, Result};
use rustc_hash::FxHashSet;

use crate::wiring::Wiring;

/// Whether its results stay the same under a small change of any operand.
fn is_flat(op: &LoweredOp) -> bool {
    macro_rules! any {
        ($($name:ident)+) => { $(op.op::<$name>().is_some())||+ };
    }
    any!(StopGradient Shape Size Rank FillLike ZerosOf Eye Compare CompareAnyShapes Classify IsTrue NonZero
        ArgExtreme Hardmax Bucketize SearchSorted InTopK ListLength ItemShape HasValue IsInitialized
        RandomFloats Categorical)
}

/// A quantised network is flat too, but a gradient of zeros would only mislead.
fn quantizes(op: &LoweredOp) -> bool {
    op.op::<Quantize>().is_some()
        || op.op::<QuantizeLike>().is_some()
        || op.op::<QuantizeRange>().is_some()
}

pub fn is_smooth(op: &LoweredOp, output: usize) -> bool {
    op.fact(output).dtype().is_none_or(|dtype| dtype.is_float() || dtype.is_complex())
}

pub fn active_ports(
    graph: &Graph<LoweredOp>,
    order: &[NodeId],
    seeds: &[Port],
) -> Result<FxHashSet<Port>> {
    let mut active = FxHashSet::from_iter(seeds.iter().copied());
    // The back edge of a loop in frames takes a second pass.
    loop {
        let before = active.len();
        for &node in order {
            let op = graph.op(node);
            let inputs: Vec<bool> = graph
                .inputs(node)
                .iter()
                .map(|input| input.is_some_and(|port| active.contains(&port)))
                .collect();
            if !inputs.contains(&true) || is_flat(op) {
                continue;
            }
            let (outputs, is_opaque) = (active_outputs(op, &inputs)?, quantizes(op));
            let reached = (0..op.outputs)
                .filter(|&at| outputs.as_ref().is_none_or(|all| all.get(at) == Some(&true)));
            active.extend(
                reached.filter(|&at| is_opaque || is_smooth(op, at)).map(|at| node.port(at)),
            );
        }
        let has_frames =
            order.iter().any(|&node| matches!(graph.op(node).kind, runtime::Kind::NextIteration));
        if !has_frames || active.len() == before {
            return Ok(active);
        }
    }
}

/// `None` is all of them.
fn active_outputs(op: &LoweredOp, inputs: &[bool]) -> Result<Option<Vec<bool>>> {
    if let Some(wiring) = Wiring::of(op, inputs.len()) {
        let results = settle(&wiring, op, inputs)?.1;
        return Ok(Some(results[wiring.first_result.min(results.len())..].to_vec()));
    }
    let Some(first) = first_argument(op) else { return Ok(None) };
    let mut any = vec![false; op.outputs];
    for body in &op.bodies {
        any.iter_mut()
            .zip(active_results(body, &inputs[first..])?)
            .for_each(|(any, is_active)| *any |= is_active);
    }
    Ok(Some(any))
}

/// Which of a loop body's parameters and results are active in any iteration.
pub fn settle(wiring: &Wiring, op: &LoweredOp, inputs: &[bool]) -> Result<(Vec<bool>, Vec<bool>)> {
    let mut parameters = inputs.to_vec();
    loop {
        let (mut results, before) =
            (active_results(&op.bodies[wiring.body], &parameters)?, parameters.clone());
        let pairs = parameters
            .iter_mut()
            .skip(wiring.carried.start)
            .zip(results.iter_mut().skip(wiring.first_result));
        for (parameter, result) in pairs.take(wiring.carried.len()) {
            *parameter |= *result;
            *result = *parameter;
        }
        if parameters == before {
            return Ok((parameters, results));
        }
    }
}

fn active_results(body: &Graph<LoweredOp>, parameters: &[bool]) -> Result<Vec<bool>> {
    let seeds = body.parameters().iter().zip(parameters).filter(|(_, is_active)| **is_active);
    let seeds: Vec<Port> = seeds.map(|(&node, _)| node.into()).collect();
    let active = active_ports(body, &body.topological_order()?, &seeds)?;
    Ok(body.results().iter().map(|port| active.contains(port)).collect())
}
