//! The stage that replaces each [`Gradients`] node with the nodes that compute it.

use std::sync::Arc;

use graphpass::{Graph, NodeId};
use runtime::control::Forward;
use runtime::gradients::{Gradients, StopGradient, Watch};
use runtime::{Kind, LoweredOp, Result, rewrite_with_bodies};

use crate::shapes::ExpectShape;
use crate::sweep::gradients;
use crate::term::{Sheet, Term, tidy};

/// Returns whether there was anything to do.
pub fn differentiate(graph: &mut Graph<LoweredOp>) -> Result<bool> {
    let asks = |graph: &Graph<LoweredOp>| graph.nodes().any(|node| is_marker(graph.op(node)));
    if !graph.with_bodies().into_iter().any(asks) {
        return Ok(false);
    }
    let mut outcome = Ok(true);
    rewrite_with_bodies(graph, &mut |graph| {
        if outcome.is_ok() && asks(graph) {
            outcome = expand_all(graph).map(|()| true);
        }
    });
    outcome?;
    rewrite_with_bodies(graph, &mut |graph| {
        let markers = Vec::from_iter(graph.nodes().filter(|&node| is_marker(graph.op(node))));
        markers.into_iter().for_each(|node| bypass(graph, node));
        tidy(graph);
    });
    Ok(true)
}

fn is_marker(op: &LoweredOp) -> bool {
    op.op::<Gradients>().is_some()
        || op.op::<Watch>().is_some()
        || op.op::<StopGradient>().is_some()
}

/// In order, so that a gradient of a gradient finds ordinary nodes.
fn expand_all(graph: &mut Graph<LoweredOp>) -> Result<()> {
    for node in graph.topological_order()? {
        let Some(&Gradients { ys, waits }) = graph.op(node).op() else { continue };
        let (origin, ports) = (Arc::clone(&graph.op(node).origin), graph.inputs(node).to_vec());
        let sheet = Sheet::new(std::mem::take(graph), &origin);
        let terms: Vec<_> = ports.iter().map(|port| port.map(|port| sheet.at(port))).collect();
        let pairs = (0..ys).filter_map(|at| {
            terms[at].map(|y| {
                (
                    y,
                    terms[ys + at]
                        .map_or_else(|| y.ones(), |g| if waits { checked(g, y) } else { g }),
                )
            })
        });
        let xs: Vec<_> = terms[2 * ys..].iter().flatten().copied().collect();
        let found = gradients(&sheet, &Vec::from_iter(pairs), &xs)?;
        let found = Vec::from_iter(found.into_iter().map(|term| Some(term.port)));
        *graph = sheet.graph.into_inner();
        graph.set_inputs(node, found);
        graph.op_mut(node).kind = Kind::Compute(Arc::new(Forward));
        if !waits {
            bypass(graph, node);
        }
    }
    Ok(())
}

/// The rules trust a cotangent to have its value's dtype and shape.
fn checked<'a>(cotangent: Term<'a>, y: Term<'a>) -> Term<'a> {
    cotangent.cast_like(y).then(ExpectShape, &[y.shape()])
}

/// Lets a node's readers take its operands, unless something waits for it or it for something.
fn bypass(graph: &mut Graph<LoweredOp>, node: NodeId) {
    graph.op_mut(node).kind = Kind::Compute(Arc::new(Forward));
    if graph.control_inputs(node).is_empty() && graph.control_outputs(node).is_empty() {
        for (index, input) in graph.inputs(node).to_vec().into_iter().enumerate() {
            input.into_iter().for_each(|input| graph.move_uses(node.port(index), input));
        }
    }
}
