//! A graph's edge weights, which a network either uses or refuses.

use ndtensor::Tensor;

use super::to_f32;
use crate::{Error, Graph, Result, WEIGHT, rows};

/// One `f32` for each edge, unless the graph has no weights or all of them are 1.
pub(super) fn of(graph: &Graph) -> Result<Option<Tensor>> {
    let Ok(weights) = graph.edge_data().get(WEIGHT) else { return Ok(None) };
    if rows::width(weights) != 1 {
        let found = rows::shape(weights).to_vec();
        return Err(Error::RowShape { name: WEIGHT.into(), expected: Vec::new(), found });
    }
    let weights = to_f32(WEIGHT, weights)?;
    let is_trivial = weights.as_slice::<f32>()?.iter().all(|&weight| weight == 1.0);
    Ok((!is_trivial).then_some(weights))
}

/// For a network that has no place for them.
pub(super) fn refuse(graph: &Graph, network: &'static str) -> Result<()> {
    match of(graph) {
        Ok(None) => Ok(()),
        Err(error @ Error::Tensor(_)) => Err(error),
        _ => Err(Error::UnusedEdgeWeights { network }),
    }
}
