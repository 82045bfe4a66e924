//! Gradients through calls and branches. A body runs again on the way back, so nothing is kept of it.

use std::sync::Arc;

use graphpass::{Effects, Graph, Operator};
use ops::control::Assert;
use ops::state::{Dereference, Handle};
use runtime::{Kind, LoweredOp, OpResult, bail};

use crate::backward::Backward;
use crate::term::{Sheet, tidy};

pub fn through_bodies(at: &Backward, first: usize) -> OpResult<()> {
    let slots = Vec::from_iter((first..at.inputs.len()).filter(|&slot| at.wants(slot)));
    let (results, cotangents): (Vec<_>, Vec<_>) =
        at.cotangents().into_iter().enumerate().filter(|(_, g)| g.is_some()).unzip();
    let parameters = Vec::from_iter(slots.iter().map(|slot| slot - first));
    let bodies = at.node.bodies.iter().map(|body| backward_body(at, body, &parameters, &results));
    let op = with_bodies(
        at.sheet().node(at.node.kind.clone(), slots.len()),
        bodies.collect::<OpResult<_>>()?,
    );
    let found = at.sheet().add(op, &[at.inputs.clone(), cotangents].concat());
    at.give_each(slots, found);
    Ok(())
}

pub fn with_bodies(op: LoweredOp, bodies: Vec<Arc<Graph<LoweredOp>>>) -> LoweredOp {
    let body_effects =
        bodies.iter().map(|body| Effects::of_graph(body)).fold(Effects::Pure, Ord::max);
    LoweredOp { bodies, body_effects, ..op }
}

/// A body that also takes cotangents for `results`, and gives the gradients for `parameters`.
pub fn backward_body(
    at: &Backward,
    body: &Graph<LoweredOp>,
    parameters: &[usize],
    results: &[usize],
) -> OpResult<Arc<Graph<LoweredOp>>> {
    refuse_effects(body)?;
    if parameters.iter().any(|&index| index >= body.parameters().len())
        || results.iter().any(|&index| index >= body.results().len())
    {
        bail!("its body does not fit its operands and results");
    }
    let sheet = Sheet::new(body.clone(), &at.sheet().origin.borrow());
    let ys = results.iter().map(|&index| sheet.at(body.results()[index]));
    let ys = Vec::from_iter(
        ys.map(|y| (y, sheet.parameter(graphpass::Fact::UNKNOWN.with_dtype(y.dtype)))),
    );
    let xs =
        Vec::from_iter(parameters.iter().map(|&index| sheet.at(body.parameters()[index].into())));
    let found =
        Vec::from_iter((at.totals.sweep)(&sheet, &ys, &xs)?.into_iter().map(|term| term.port));
    let mut graph = sheet.graph.into_inner();
    graph.retain_results(|_| false);
    found.into_iter().for_each(|port| graph.add_result(port));
    tidy(&mut graph);
    Ok(Arc::new(graph))
}

/// A second run must do what the first did, and change nothing.
pub fn refuse_effects(body: &Graph<LoweredOp>) -> OpResult<()> {
    for graph in body.with_bodies() {
        for op in graph.nodes().map(|node| graph.op(node)) {
            let Kind::Compute(own) = &op.kind else { continue };
            let only_reads = op.op::<Assert>().is_some()
                || op.op::<Dereference>().is_some()
                || op.op::<Handle>().is_some();
            if own.effects() > Effects::Reads && !only_reads {
                bail!(
                    "it has no gradient, as its body's node '{}' ({}) is random or changes state",
                    op.origin.node,
                    op.name()
                );
            }
        }
    }
    Ok(())
}
