//! The backward pass of a maximum or a minimum: only the edge that won gets the gradient.

use tensorill_kernels::sparse::{self, Messages, Operation};

use super::data::{Data, Float};
use super::product::Product;
use super::var::Sink;
use crate::passing::{Place, table, with_float};
use crate::{EdgeId, Relation, Result, memory, rows};

const NO_EDGE: EdgeId = EdgeId::MAX;
/// A hub's terms are computed again this many at a time.
const BATCH: usize = 256;

pub(super) fn backward(
    relation: &Relation,
    product: &Product,
    result: &Data,
    gradient: &Data,
    sink: &mut Sink<'_>,
) -> Result<()> {
    with_float!(result.dtype(), T => {
        let winners = find::<T>(relation, product, result)?;
        let sides = if product.operation == Operation::Copy { 0..1 } else { 0..2 };
        sides.into_iter().try_for_each(|side| {
            sink.add_in_place(side, (gradient, product.operands[side].0.shape()), |total| {
                hand_on::<T>(relation, product, &winners, gradient.as_slice()?, side, total.as_mut_slice()?)
            })
        })
    })
}

/// For each value of the result, the first edge whose term it is.
fn find<T: Float>(relation: &Relation, product: &Product, result: &Data) -> Result<Vec<EdgeId>> {
    let (incoming, formula, best) =
        (relation.incoming()?, product.formula()?, result.as_slice::<T>()?);
    let (width, serial) = (formula.width(), &result.cpu().serial());
    let [left, right] = product.operands.each_ref().map(|(data, _)| table::<T>(data, &[]));
    let (tables, mut winners) = ([left?, right?], memory::zeroed(best.len())?);
    let cost = width * (1 + relation.edge_count() / relation.destination_count().max(1));
    result.cpu().for_each_rows(&mut winners, width, cost, |nodes, winners| {
        let mut terms = Vec::new();
        for (node, winners) in nodes.zip(winners.chunks_exact_mut(width)) {
            winners.fill(NO_EDGE);
            let (own, id) = ([node as u32; BATCH], node as u32);
            let batches =
                incoming.edges_of(id).chunks(BATCH).zip(incoming.neighbours_of(id).chunks(BATCH));
            for (edges, sources) in batches.rev() {
                let [left, right] = [0, 1].map(|side| {
                    let rows = match product.operands[side].1 {
                        Place::Source => sources,
                        Place::Destination => &own[..edges.len()],
                        Place::Edge => edges,
                    };
                    sparse::Operand { rows, ..tables[side] }
                });
                terms.resize(edges.len() * width, T::zero());
                sparse::map(serial, &Messages::paired(&formula, left, right), None, &mut terms);
                for (&edge, term) in edges.iter().zip(terms.chunks_exact(width)).rev() {
                    for ((winner, value), best) in
                        winners.iter_mut().zip(term).zip(&best[node * width..])
                    {
                        *winner = if value == best { edge } else { *winner };
                    }
                }
            }
        }
    });
    Ok(winners)
}

fn hand_on<T: Float>(
    relation: &Relation,
    product: &Product,
    winners: &[EdgeId],
    gradient: &[T],
    side: usize,
    total: &mut [T],
) -> Result<()> {
    let formula = product.formula()?;
    let [left, right] = product.operands.each_ref().map(|(data, _)| data.as_slice::<T>());
    let (left, right, sources) = (left?, right?, memory::collect(formula.sources())?);
    let widths = product.operands.each_ref().map(|(data, _)| rows::width(data));
    for ((&edge, &gradient), source) in winners.iter().zip(gradient).zip(sources.iter().cycle()) {
        if edge == NO_EDGE {
            continue;
        }
        let starts = [0, 1].map(|side| {
            let row = match product.operands[side].1 {
                Place::Source => relation.ends(edge).0,
                Place::Destination => relation.ends(edge).1,
                Place::Edge => edge,
            };
            row as usize * widths[side] + source[side]
        });
        for at in 0..formula.depth() {
            let (a, b) = (|| left[starts[0] + at], || right[starts[1] + at]);
            total[starts[side] + at] += match (product.operation, side) {
                (Operation::Sub, 1) => -gradient,
                (Operation::Copy | Operation::Add | Operation::Sub, _) => gradient,
                (Operation::Div, 0) => gradient / b(),
                (Operation::Div, _) => -gradient * a() / b() / b(),
                (_, 0) => gradient * b(),
                _ => gradient * a(),
            };
        }
    }
    Ok(())
}
