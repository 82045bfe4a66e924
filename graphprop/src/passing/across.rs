//! Making one result of those along several types of edge.

use ndtensor::Tensor;
use tensorill_kernels::Cpu;

use super::step::reduce_tables;
use crate::{Reduction, Relation, Result, rows};

/// What one type of edge made of a feature.
pub(crate) struct Part {
    pub tensor: Tensor,
    /// Set if a built-in `max` or `min` made it.
    pub extreme: Option<Reduction>,
    pub relation: Relation,
}

/// DGL reduces across types while a `max` of no messages is still minus infinity, and then makes
/// each infinity 0. This has the same effect on rows, and works on integers too.
pub(crate) fn merge(cpu: &Cpu, parts: &[Part], across: Reduction) -> Result<Tensor> {
    let mut tables = Vec::from_iter(parts.iter().map(|part| part.tensor.clone()));
    if let [only] = &tables[..] {
        return Ok(only.clone());
    }
    // This also makes sure that the tables are alike.
    let mut merged = reduce_tables(cpu, &tables, across)?;
    if parts.iter().all(|part| part.extreme.is_none()) {
        return Ok(merged);
    }
    let degrees =
        parts.iter().map(|part| part.relation.in_degrees()).collect::<Result<Vec<_>>>()?;
    let is_absent =
        |part: usize, node: usize| parts[part].extreme.is_some() && degrees[part][node] == 0;
    let nodes = 0..degrees[0].len();
    // A row that stands twice changes no extreme.
    for (to, from) in (0..parts.len()).flat_map(|to| (0..parts.len()).map(move |from| (to, from))) {
        let gaps = nodes.clone().filter(|&node| is_absent(to, node) && !is_absent(from, node));
        rows::copy(&parts[from].tensor, &mut tables[to], gaps.map(|node| (node, node)))?;
    }
    merged = reduce_tables(cpu, &tables, across)?;
    let is_lost = |&node: &usize| {
        (0..parts.len()).any(|part| is_absent(part, node) && parts[part].extreme != Some(across))
    };
    let zeros = rows::zeros(merged.dtype(), 1, rows::shape(&merged))?;
    rows::copy(&zeros, &mut merged, nodes.filter(is_lost).map(|node| (0, node)))?;
    Ok(merged)
}
