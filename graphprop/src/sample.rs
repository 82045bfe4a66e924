//! Seeded sampling of neighbourhoods.

use crate::adjacency::Adjacency;
use crate::numbering::Numbering;
use crate::random::Random;
use crate::{Domain, EdgeId, Graph, NodeId, Result, Subgraph, memory};

impl Graph {
    /// Samples the neighbourhood that `nodes` draw their messages from, hop by hop.
    ///
    /// In hop `k`, each node that the hop before it found keeps at most `fanouts[k]` of its
    /// in-edges, drawn uniformly without replacement; `usize::MAX` keeps all. The subgraph begins
    /// with `nodes`. The same `seed` gives the same sample on any machine.
    ///
    /// To run a network on a sample, use [`Model::infer_sampled`](crate::nn::Model::infer_sampled),
    /// which knows the degrees that the nodes have in this graph.
    ///
    /// # Errors
    /// If a node does not exist or is given twice.
    ///
    /// # Example
    /// ```
    /// let star = graphprop::Graph::from_edges(100, (1..100).map(|leaf| (leaf, 0)))?;
    /// let sample = star.sample_neighbors(&[0], &[5], 42)?;
    /// assert_eq!((sample.nodes[0], sample.graph.edge_count()), (0, 5));
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn sample_neighbors(
        &self,
        nodes: &[NodeId],
        fanouts: &[usize],
        seed: u64,
    ) -> Result<Subgraph> {
        self.check_ids(Domain::Node, nodes)?;
        let incoming = self.incoming()?;
        let mut numbering = Numbering::of_distinct(nodes)?;
        let mut edges = Vec::new();
        let mut expanded = 0;
        for &fanout in fanouts {
            let (hop, first_edge) = (expanded..numbering.nodes().len(), edges.len());
            expanded = hop.end;
            for &node in &numbering.nodes()[hop] {
                draw_edges(incoming, node, fanout, seed, &mut edges)?;
            }
            for &edge in &edges[first_edge..] {
                numbering.number(self.ends(edge).0)?;
            }
        }
        self.extract(numbering, edges)
    }
}

/// Appends at most `fanout` of the edges into `node`, by ascending id.
pub(crate) fn draw_edges(
    incoming: &Adjacency,
    node: NodeId,
    fanout: usize,
    seed: u64,
    edges: &mut Vec<EdgeId>,
) -> Result<()> {
    let candidates = incoming.edges_of(node);
    if candidates.len() <= fanout {
        return memory::extend(edges, candidates.iter().copied());
    }
    let mut chosen = memory::with_capacity(fanout)?;
    Random::new(seed, node).choose(fanout, candidates.len(), &mut chosen);
    memory::extend(edges, chosen.into_iter().map(|at| candidates[at]))
}
