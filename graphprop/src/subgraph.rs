//! New graphs made from one: reversed, with or without self loops, or a part of it.

use crate::numbering::Numbering;
use crate::{Domain, EdgeId, Features, Graph, NodeId, Relation, Result, memory};

/// A part of a graph, with its features and the ids that it had there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subgraph {
    /// The part, numbered from 0.
    pub graph: Graph,
    /// For each of its nodes, the id in the whole graph.
    pub nodes: Vec<NodeId>,
    /// For each of its edges, the id in the whole graph.
    pub edges: Vec<EdgeId>,
}

impl Graph {
    /// The graph with every edge turned round. Ids and features stay as they are.
    pub fn reversed(&self) -> Result<Graph> {
        let mut reversed = Graph::from_relation(self.relation().reversed())?;
        reversed.set_threads(self.threads().clone());
        Ok(reversed.with_data(self.node_data.clone(), self.edge_data.clone()))
    }

    /// The graph with one more edge from each node to itself, after the others and with features
    /// of zero. For exactly one at each node, call [`without_self_loops`](Self::without_self_loops)
    /// first.
    pub fn with_self_loops(&self) -> Result<Graph> {
        let mut looped = self.clone();
        looped.add_edges(self.ids(Domain::Node).map(|node| (node, node)))?;
        Ok(looped)
    }

    /// The graph without edges from a node to itself. The other edges keep their order.
    pub fn without_self_loops(&self) -> Result<Graph> {
        let is_kept = |&edge: &EdgeId| self.ends(edge).0 != self.ends(edge).1;
        self.keeping(&memory::collect(self.ids(Domain::Edge).filter(is_kept))?)
    }

    /// The graph with only the first of each set of parallel edges, and that one's features.
    pub fn to_simple(&self) -> Result<Graph> {
        self.keeping(&first_of_parallel(self.relation())?)
    }

    /// The simple graph that has each edge in both directions. A missing reverse comes after the
    /// others, with the features of the edge that it mirrors.
    ///
    /// ```
    /// let graph = graphprop::Graph::from_edges(3, [(0, 1), (1, 0), (1, 2), (1, 2)])?;
    /// assert!(graph.to_bidirected()?.edges().eq([(0, 1), (1, 0), (1, 2), (2, 1)]));
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn to_bidirected(&self) -> Result<Graph> {
        let (nodes, count) = (self.node_count(), self.edge_count() as EdgeId);
        let mirrored = self.edges().map(|(source, destination)| (destination, source));
        let both = Relation::from_edges(nodes, nodes, self.edges().chain(mirrored))?;
        let kept = first_of_parallel(&both)?;
        let graph = self.with_edges(nodes, kept.iter().map(|&edge| both.ends(edge)))?;
        let originals = memory::collect(kept.iter().map(|edge| edge % count))?;
        Ok(graph.with_data(self.node_data.clone(), self.edge_data.select(&originals)?))
    }

    /// All the nodes, and these edges, which exist.
    pub(crate) fn keeping(&self, edges: &[EdgeId]) -> Result<Graph> {
        let graph =
            self.with_edges(self.node_count(), edges.iter().map(|&edge| self.ends(edge)))?;
        Ok(graph.with_data(self.node_data.clone(), self.edge_data.select(edges)?))
    }

    /// The given nodes, in the given order, and all edges between them, in their order.
    ///
    /// # Errors
    /// If a node does not exist or is given twice.
    ///
    /// # Example
    /// ```
    /// let graph = graphprop::Graph::from_edges(4, [(0, 1), (1, 2), (2, 3), (3, 1)])?;
    /// let part = graph.node_subgraph(&[3, 1, 0])?;
    /// assert_eq!(part.edges, [0, 3]);
    /// assert_eq!(part.graph.edges().collect::<Vec<_>>(), [(2, 1), (0, 1)]);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn node_subgraph(&self, nodes: &[NodeId]) -> Result<Subgraph> {
        self.check_ids(Domain::Node, nodes)?;
        let numbering = Numbering::of_distinct(nodes)?;
        let incoming = self.incoming()?;
        let candidates = nodes.iter().flat_map(|&node| incoming.edges_of(node)).copied();
        let mut edges =
            memory::collect(candidates.filter(|&edge| numbering.has(self.ends(edge).0)))?;
        edges.sort_unstable();
        self.extract(numbering, edges)
    }

    /// The given edges, in the given order, and the nodes that they touch, as they first appear.
    ///
    /// # Errors
    /// If an edge does not exist.
    pub fn edge_subgraph(&self, edges: &[EdgeId]) -> Result<Subgraph> {
        self.check_ids(Domain::Edge, edges)?;
        self.extract(Numbering::default(), memory::collect(edges.iter().copied())?)
    }

    /// Nodes that `numbering` lacks are numbered as `edges` meet them.
    pub(crate) fn extract(&self, mut numbering: Numbering, edges: Vec<EdgeId>) -> Result<Subgraph> {
        let mut pairs = memory::with_capacity(edges.len())?;
        for &edge in &edges {
            let (source, destination) = self.ends(edge);
            pairs.push((numbering.number(source)?, numbering.number(destination)?));
        }
        let nodes = numbering.into_nodes();
        let graph = self.with_edges(nodes.len(), pairs)?;
        let graph = graph.with_data(self.node_data.select(&nodes)?, self.edge_data.select(&edges)?);
        Ok(Subgraph { graph, nodes, edges })
    }

    /// The source and destination of an edge that exists.
    pub(crate) fn ends(&self, edge: EdgeId) -> (NodeId, NodeId) {
        self.relation().ends(edge)
    }

    /// Another graph on the same threads, without features.
    pub(crate) fn with_edges(
        &self,
        node_count: usize,
        edges: impl IntoIterator<Item = (NodeId, NodeId)>,
    ) -> Result<Graph> {
        let mut graph = Graph::from_edges(node_count, edges)?;
        graph.set_threads(self.threads().clone());
        Ok(graph)
    }

    pub(crate) fn with_data(mut self, node_data: Features, edge_data: Features) -> Graph {
        assert_eq!(
            (node_data.row_count(), edge_data.row_count()),
            (self.node_count(), self.edge_count())
        );
        (self.node_data, self.edge_data) = (node_data, edge_data);
        self
    }
}

/// The edges whose two ends no earlier edge has, ascending.
fn first_of_parallel(relation: &Relation) -> Result<Vec<EdgeId>> {
    let incoming = relation.incoming()?;
    // For each source, one more than the last destination that it was seen to lead to.
    let mut seen = memory::zeroed::<u32>(relation.source_count())?;
    let mut is_first = memory::zeroed::<bool>(relation.edge_count())?;
    for node in 0..relation.destination_count() as NodeId {
        for (&source, &edge) in incoming.neighbours_of(node).iter().zip(incoming.edges_of(node)) {
            is_first[edge as usize] =
                std::mem::replace(&mut seen[source as usize], node + 1) != node + 1;
        }
    }
    memory::collect((0..).zip(is_first).filter_map(|(edge, is_first)| is_first.then_some(edge)))
}
