//! The reverse sweep, which asks each node between the xs and the ys for its rule.

use std::sync::Arc;

use graphpass::{NodeId, Operator};
use ops::elementwise::Compare;
use runtime::{ErrorKind, Kind, OpResult, Origin, Result, bail};

use crate::activity::active_ports;
use crate::backward::{Backward, Totals};
use crate::rules;
use crate::term::{Sheet, Term};

/// Adds the nodes that compute the gradient for each of `xs`, from each y and its cotangent.
pub fn gradients<'a>(
    sheet: &'a Sheet,
    ys: &[(Term<'a>, Term<'a>)],
    xs: &[Term<'a>],
) -> Result<Vec<Term<'a>>> {
    let (graph, caller) = (sheet.graph.borrow(), Arc::clone(&sheet.origin.borrow()));
    let order = graph.topological_order()?;
    let active = active_ports(&graph, &order, &Vec::from_iter(xs.iter().map(|x| x.port)))?;
    let is_switch = |&node: &NodeId| matches!(graph.op(node).kind, Kind::Switch);
    let totals = Totals {
        sheet,
        active,
        has_switch: order.iter().any(is_switch),
        sums: Default::default(),
        sweep: gradients,
    };
    drop(graph);

    for &(y, cotangent) in ys.iter().filter(|(y, _)| totals.active.contains(&y.port)) {
        totals.add(y, cotangent);
    }
    for &node in order.iter().rev() {
        let graph = sheet.graph.borrow();
        let (op, inputs) = (graph.op(node), graph.inputs(node));
        let has_cotangent =
            (0..op.outputs).any(|index| totals.sums.borrow().contains_key(&node.port(index)));
        if !has_cotangent || !inputs.iter().flatten().any(|port| totals.active.contains(port)) {
            continue;
        }
        let (op, inputs) =
            (op.clone(), inputs.iter().map(|input| input.map(|port| sheet.at(port))).collect());
        drop(graph);
        let outputs = (0..op.outputs).map(|index| sheet.at(node.port(index))).collect();
        sheet.origin.replace(Arc::new(Origin {
            node: op.origin.node.clone(),
            op: format!("gradient of {}", op.origin.op),
        }));
        step(&Backward { totals: &totals, node: &op, inputs, outputs }).map_err(|fault| {
            runtime::Error::Unsupported(vec![
                op.origin.error(ErrorKind::Unsupported, fault.to_string()),
            ])
        })?;
    }
    sheet.origin.replace(caller);
    Ok(xs.iter().map(|&x| totals.or_zeros(x)).collect())
}

fn step(at: &Backward) -> OpResult<()> {
    match &at.node.kind {
        Kind::Identity | Kind::Switch => {
            at.cotangents().into_iter().flatten().for_each(|g| at.give(0, || g))
        }
        Kind::Merge if at.outputs.len() > 1 => {
            for slot in 0..at.inputs.len() {
                let is_taken = || {
                    Term { dtype: Some(ndtensor::DType::I32), ..at.outputs[1] }
                        .is(Compare::Equal, slot as f64)
                };
                at.give(slot, || {
                    at.sheet()
                        .add(at.sheet().node(Kind::Switch, 2), &[Some(at.g()), Some(is_taken())])[1]
                });
            }
        }
        Kind::Compute(op) => return rules::apply(&**op, at),
        _ => bail!("a TensorFlow 1 loop has no gradient here, as its {} has none", at.node.name()),
    }
    Ok(())
}
