//! The graph itself: building one, and asking what it holds.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tensorill_kernels::Cpu;

use crate::adjacency::Adjacency;
use crate::relation::cached;
use crate::{
    Domain, EdgeId, Error, Features, FeaturesMut, NodeId, Relation, Result, Threads, memory,
};

/// A directed multigraph with named tensors on its nodes and edges.
///
/// Self loops and parallel edges are allowed. Nothing is ever removed, so ids are stable; take a
/// [subgraph](Self::node_subgraph) to leave something out.
///
/// The index of in-edges and that of out-edges are each built when first needed, and kept until a
/// node or edge is added. Any method that may build one can fail with [`Error::OutOfMemory`].
///
/// ```
/// use graphprop::Graph;
///
/// let mut graph = Graph::from_edges(2, [(0, 1)])?;
/// let new = graph.add_nodes(1)?.start;
/// assert_eq!(graph.add_edges([(new, 1), (new, 1)])?, 1..3);
/// assert_eq!(graph.predecessors(1)?, [0, 2, 2]);
/// # Ok::<(), graphprop::Error>(())
/// ```
#[derive(Clone)]
pub struct Graph {
    relation: Relation,
    pub(crate) node_data: Features,
    pub(crate) edge_data: Features,
    looped: OnceLock<Arc<Adjacency>>,
    threads: Threads,
}

impl Graph {
    /// A graph with no nodes.
    pub fn new() -> Self {
        Self::of(Relation::default())
    }

    /// A graph of a relation between one set of nodes, such as one [from a tensor](Relation::from_tensor).
    ///
    /// # Errors
    /// Unless it has as many sources as destinations.
    pub fn from_relation(relation: Relation) -> Result<Self> {
        match (relation.source_count(), relation.destination_count()) {
            (rows, columns) if rows != columns => Err(Error::NotSquare { rows, columns }),
            _ => Ok(Self::of(relation)),
        }
    }

    fn of(relation: Relation) -> Self {
        Self {
            node_data: Features::new(Domain::Node, relation.source_count()),
            edge_data: Features::new(Domain::Edge, relation.edge_count()),
            relation,
            looped: OnceLock::new(),
            threads: Threads::default(),
        }
    }

    /// A graph of `node_count` nodes and the given (source, destination) pairs.
    ///
    /// # Errors
    /// If an edge names a node that does not exist.
    pub fn from_edges(
        node_count: usize,
        edges: impl IntoIterator<Item = (NodeId, NodeId)>,
    ) -> Result<Self> {
        Relation::from_edges(node_count, node_count, edges).map(Self::of)
    }

    /// Takes over the two rows of an edge index without a copy.
    ///
    /// # Errors
    /// If they differ in length, or name a node that does not exist.
    pub fn from_edge_index(
        node_count: usize,
        sources: Vec<NodeId>,
        destinations: Vec<NodeId>,
    ) -> Result<Self> {
        Relation::from_edge_index(node_count, node_count, sources, destinations).map(Self::of)
    }

    /// Adds nodes, and returns their ids. Each node feature gains rows of zeros.
    ///
    /// # Errors
    /// If the ids would pass `u32::MAX`.
    pub fn add_nodes(&mut self, count: usize) -> Result<Range<NodeId>> {
        let added = self.node_data.grow(count)?;
        self.relation.set_node_count(self.node_count());
        self.looped.take();
        Ok(added)
    }

    /// Adds one edge, and returns its id.
    ///
    /// # Errors
    /// If either node does not exist.
    pub fn add_edge(&mut self, source: NodeId, destination: NodeId) -> Result<EdgeId> {
        Ok(self.add_edges([(source, destination)])?.start)
    }

    /// Adds (source, destination) pairs, and returns their ids. Each edge feature gains rows
    /// of zeros.
    ///
    /// # Errors
    /// If an edge names a node that does not exist. Then none is added.
    pub fn add_edges(
        &mut self,
        edges: impl IntoIterator<Item = (NodeId, NodeId)>,
    ) -> Result<Range<EdgeId>> {
        let before = self.edge_count();
        self.relation.add_edges(edges)?;
        self.looped.take();
        let added = self.edge_data.grow(self.relation.edge_count() - before);
        added.inspect_err(|_| self.relation.undo_edges(before))
    }

    /// Its edges, without the features.
    pub fn relation(&self) -> &Relation {
        &self.relation
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.node_data.row_count()
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.edge_data.row_count()
    }

    /// Each edge's source, by edge id.
    pub fn sources(&self) -> &[NodeId] {
        self.relation.sources()
    }

    /// Each edge's destination, by edge id.
    pub fn destinations(&self) -> &[NodeId] {
        self.relation.destinations()
    }

    /// Each edge's (source, destination), by edge id.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = (NodeId, NodeId)> + ExactSizeIterator {
        self.relation.edges()
    }

    /// The edges into `node`, ascending. Fails if there is no such node, as the next three do.
    pub fn in_edges(&self, node: NodeId) -> Result<&[EdgeId]> {
        self.relation.in_edges(node)
    }

    /// The edges out of `node`, ascending.
    pub fn out_edges(&self, node: NodeId) -> Result<&[EdgeId]> {
        self.relation.out_edges(node)
    }

    /// The source of each of [`in_edges`](Self::in_edges).
    pub fn predecessors(&self, node: NodeId) -> Result<&[NodeId]> {
        self.relation.predecessors(node)
    }

    /// The destination of each of [`out_edges`](Self::out_edges).
    pub fn successors(&self, node: NodeId) -> Result<&[NodeId]> {
        self.relation.successors(node)
    }

    /// The number of edges into each node.
    pub fn in_degrees(&self) -> Result<Vec<u32>> {
        self.relation.in_degrees()
    }

    /// The number of edges out of each node.
    pub fn out_degrees(&self) -> Result<Vec<u32>> {
        self.relation.out_degrees()
    }

    /// The edges from `source` to `destination`, ascending.
    pub fn edge_ids(&self, source: NodeId, destination: NodeId) -> Result<Vec<EdgeId>> {
        self.relation.edge_ids(source, destination)
    }

    /// Whether an edge leads from `source` to `destination`.
    pub fn has_edge(&self, source: NodeId, destination: NodeId) -> Result<bool> {
        self.relation.has_edge(source, destination)
    }

    /// The node features, to read.
    pub fn node_data(&self) -> &Features {
        &self.node_data
    }

    /// The node features, to change.
    pub fn node_data_mut(&mut self) -> FeaturesMut<'_> {
        FeaturesMut(&mut self.node_data)
    }

    /// The edge features, to read.
    pub fn edge_data(&self) -> &Features {
        &self.edge_data
    }

    /// The edge features, to change.
    pub fn edge_data_mut(&mut self) -> FeaturesMut<'_> {
        FeaturesMut(&mut self.edge_data)
    }

    /// The threads that work on this graph.
    pub fn threads(&self) -> &Threads {
        &self.threads
    }

    /// Sets the threads that work on this graph, and on those that are later made from it.
    pub fn set_threads(&mut self, threads: Threads) {
        self.threads = threads;
    }

    pub(crate) fn cpu(&self) -> &Cpu {
        &self.threads.0
    }

    pub(crate) fn data(&self, domain: Domain) -> &Features {
        match domain {
            Domain::Node => &self.node_data,
            Domain::Edge => &self.edge_data,
        }
    }

    pub(crate) fn ids(&self, domain: Domain) -> Range<u32> {
        0..self.data(domain).row_count() as u32
    }

    pub(crate) fn check_ids(&self, domain: Domain, ids: &[u32]) -> Result<()> {
        self.data(domain).check_ids(ids)
    }

    pub(crate) fn incoming(&self) -> Result<&Arc<Adjacency>> {
        self.relation.incoming()
    }

    pub(crate) fn outgoing(&self) -> Result<&Arc<Adjacency>> {
        self.relation.outgoing()
    }

    /// The in-neighbours with exactly one self loop at each node. It has no edge ids.
    pub(crate) fn looped(&self) -> Result<&Arc<Adjacency>> {
        cached(&self.looped, || {
            let incoming = self.incoming()?;
            let mut looped = Adjacency::default();
            memory::reserve(&mut looped.neighbours, self.edge_count() + self.node_count())?;
            for node in self.ids(Domain::Node) {
                let others = incoming.neighbours_of(node).iter().filter(|&&other| other != node);
                looped.neighbours.extend(others.chain([&node]));
                looped.end_row()?;
            }
            Ok(looped)
        })
    }
}

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("nodes", &self.node_count())
            .field("edges", &self.edge_count())
            .field("node_data", &self.node_data)
            .field("edge_data", &self.edge_data)
            .finish()
    }
}
