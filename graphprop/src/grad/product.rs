//! Computing a term on every edge, and grouping the results by either end.

use tensorill_kernels::sparse::{self, Formula, Messages, Operation};

use super::data::Data;
use crate::adjacency::Adjacency;
use crate::passing::{Place, formula, table, with_float};
use crate::{Reduction, Relation, Result, memory, rows};

/// A term whose operands have a row for each node or edge that they stand at.
pub(super) struct Product {
    pub operation: Operation,
    pub operands: [(Data, Place); 2],
}

impl Product {
    pub fn formula(&self) -> Result<Formula> {
        let shapes = self.operands.each_ref().map(|(data, _)| rows::shape(data));
        formula(&format_args!("of a {:?} term", self.operation), self.operation, shapes, None)
    }

    /// Reduces the terms over the edges of each source or of each destination, or else lists them.
    pub fn grouped(&self, relation: &Relation, by: Place, how: Reduction) -> Result<Data> {
        let (formula, (like, _)) = (self.formula()?, &self.operands[0]);
        let index = match by {
            Place::Source => Some(relation.outgoing()?),
            Place::Destination => Some(relation.incoming()?),
            Place::Edge => None,
        };
        let count = index.map_or(relation.edge_count(), |index| index.offsets.len() - 1);
        let own = match index {
            _ if self.operands.iter().all(|(_, place)| *place != by) => Vec::new(),
            Some(index) => Adjacency::spread(&index.offsets, 0..)?,
            None => memory::count_up(count)?,
        };
        let rows = |place| match (index, place) {
            _ if place == by => &own[..],
            (Some(index), Place::Edge) => &index.edges,
            (Some(index), _) => &index.neighbours,
            (None, Place::Source) => relation.sources(),
            (None, _) => relation.destinations(),
        };
        let mut out = like.alloc(&[&[count], formula.shape()].concat())?;
        with_float!(like.dtype(), T => {
            let [left, right] = self.operands.each_ref().map(|(data, place)| table::<T>(data, rows(*place)));
            let (messages, out) = (Messages::paired(&formula, left?, right?), out.tensor.as_mut_slice()?);
            match index {
                Some(index) => sparse::reduce(like.cpu(), &messages, &index.offsets, how.kernel(), out),
                None => sparse::map(like.cpu(), &messages, None, out),
            }
        });
        Ok(out)
    }
}
