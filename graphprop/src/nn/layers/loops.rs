//! Self loops as PyTorch Geometric adds them: each node's own are dropped, and it gets one.

use crate::nn::hop::{Hop, once};
use crate::{EdgeId, Relation, Result, memory};

#[derive(Debug)]
pub(crate) struct Looped {
    /// Sorted by destination, so that a value for each edge is read in order.
    pub relation: Relation,
    /// For each edge, its id in the hop. An added loop has none.
    origins: Vec<EdgeId>,
}

const ADDED: EdgeId = EdgeId::MAX;

impl Looped {
    pub fn of<'a>(hop: &'a Hop) -> Result<&'a Self> {
        once(&hop.derived.looped, || {
            let (plain, adds) = (hop.relation(), !hop.has_own_rows());
            let (incoming, count) = (plain.incoming()?, plain.destination_count());
            let room = || memory::with_capacity(plain.edge_count() + count);
            let (mut sources, mut destinations, mut origins) = (room()?, room()?, room()?);
            for node in 0..count as u32 {
                let entries = incoming.neighbours_of(node).iter().zip(incoming.edges_of(node));
                let others = entries.filter(|&(&source, _)| !adds || source != node);
                for (&source, &edge) in others.chain(adds.then_some((&node, &ADDED))) {
                    sources.push(source);
                    destinations.push(node);
                    origins.push(edge);
                }
            }
            let relation =
                Relation::from_edge_index(plain.source_count(), count, sources, destinations)?;
            Ok(Self { relation, origins })
        })
    }

    pub fn origins(&self) -> impl ExactSizeIterator<Item = Option<EdgeId>> {
        self.origins.iter().map(|&edge| (edge != ADDED).then_some(edge))
    }
}
