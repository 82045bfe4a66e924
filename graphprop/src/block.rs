//! The part of a graph that some nodes get their messages from, as a relation of its own.

use crate::numbering::Numbering;
use crate::passing::Mailboxes;
use crate::random::Random;
use crate::sample::draw_edges;
use crate::{Domain, EdgeId, Frontiers, Graph, NodeId, Relation, Result, memory};

/// Edges into some of a graph's nodes, numbered anew: DGL's message flow graph.
///
/// Its first sources are its destinations, so a layer finds a node's own row under its own number.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block {
    /// The edges.
    pub relation: Relation,
    /// For each source, its id in the whole graph.
    pub sources: Vec<NodeId>,
    /// For each edge, its id in the whole graph.
    pub edges: Vec<EdgeId>,
}

impl Block {
    /// For each destination, its id in the whole graph.
    pub fn destinations(&self) -> &[NodeId] {
        &self.sources[..self.relation.destination_count()]
    }

    /// Destination `k` gets the edges up to `ends[k]`, whose sources are `neighbours`.
    fn new(
        targets: &[NodeId],
        ends: &[u32],
        neighbours: &[NodeId],
        edges: Vec<EdgeId>,
    ) -> Result<Self> {
        let mut numbering = Numbering::of_distinct(targets)?;
        let (mut sources, mut destinations) = (memory::with_capacity(edges.len())?, Vec::new());
        for &neighbour in neighbours {
            sources.push(numbering.number(neighbour)?);
        }
        memory::reserve(&mut destinations, edges.len())?;
        (0..).zip(ends).for_each(|(node, &end)| destinations.resize(end as usize, node));
        let count = numbering.nodes().len();
        let relation = Relation::from_edge_index(count, targets.len(), sources, destinations)?;
        Ok(Self { relation, sources: numbering.into_nodes(), edges })
    }
}

impl Graph {
    /// Samples a block for each layer of a network, the input layer's first, as DGL's
    /// `NeighborSampler` does. The last block's destinations are `nodes`.
    ///
    /// `fanouts` bound each node's in-edges, with the nearest hop first; `usize::MAX` keeps all.
    /// The same `seed` gives the same blocks on any machine.
    ///
    /// ```
    /// let star = graphprop::Graph::from_edges(100, (1..100).map(|leaf| (leaf, 0)))?;
    /// let blocks = star.sample_blocks(&[0], &[5, 10], 42)?;
    /// assert_eq!((blocks[1].destinations(), blocks[1].edges.len()), (&[0][..], 5));
    /// assert_eq!(blocks[0].destinations(), blocks[1].sources);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a node does not exist or is given twice.
    pub fn sample_blocks(
        &self,
        nodes: &[NodeId],
        fanouts: &[usize],
        seed: u64,
    ) -> Result<Vec<Block>> {
        self.check_ids(Domain::Node, nodes)?;
        let (incoming, mut blocks) = (self.incoming()?, Vec::<Block>::new());
        for (hop, &fanout) in (0u64..).zip(fanouts) {
            let targets = blocks.last().map_or(nodes, |nearer| &nearer.sources);
            let seed = Random::new(seed, hop).next();
            let (mut edges, mut ends) = (Vec::new(), memory::with_capacity(targets.len())?);
            for &node in targets {
                draw_edges(incoming, node, fanout, seed, &mut edges)?;
                ends.push(edges.len() as u32);
            }
            let neighbours =
                memory::collect(edges.iter().map(|&edge| self.sources()[edge as usize]))?;
            blocks.push(Block::new(targets, &ends, &neighbours, edges)?);
        }
        blocks.reverse();
        Ok(blocks)
    }

    /// The blocks whose edges are those of [`Self::sample_neighbors`]: a node keeps the same ones in
    /// every layer. `numbering` has the nodes to compute.
    pub(crate) fn nested_blocks(
        &self,
        numbering: Numbering,
        fanouts: &[usize],
        seed: u64,
    ) -> Result<Vec<Block>> {
        let (incoming, mut blocks) = (self.incoming()?, Vec::<Block>::new());
        let (mut edges, mut ends) = (Vec::new(), Vec::new());
        for &fanout in fanouts {
            let targets = blocks.last().map_or(numbering.nodes(), |nearer| &nearer.sources);
            for &node in &targets[ends.len()..] {
                draw_edges(incoming, node, fanout, seed, &mut edges)?;
                memory::push(&mut ends, edges.len() as u32)?;
            }
            let neighbours = memory::collect(edges.iter().map(|&edge| self.ends(edge).0))?;
            blocks.push(Block::new(
                targets,
                &ends,
                &neighbours,
                memory::collect(edges.iter().copied())?,
            )?);
        }
        blocks.reverse();
        Ok(blocks)
    }

    /// For each frontier, the block along which [`propagate`](Self::propagate) would send. Its
    /// destinations ascend. [`grad::propagate`](crate::grad::propagate) has an example.
    pub fn frontier_blocks(&self, frontiers: &Frontiers) -> Result<Vec<Block>> {
        self.check_ids(frontiers.domain(), frontiers.ids())?;
        let (mut mailboxes, mut blocks) = (Mailboxes::default(), Vec::new());
        for frontier in frontiers.iter() {
            match frontiers.domain() {
                Domain::Node => mailboxes.fill_from_nodes(self.incoming()?, frontier, true)?,
                Domain::Edge => mailboxes.fill_from_edges(self, frontier)?,
            }
            let Mailboxes { targets, mail, .. } = &mailboxes;
            let edges = memory::collect(mail.edges.iter().copied())?;
            memory::push(
                &mut blocks,
                Block::new(targets, &mail.offsets[1..], &mail.neighbours, edges)?,
            )?;
        }
        Ok(blocks)
    }
}
