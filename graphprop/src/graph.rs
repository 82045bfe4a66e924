//! The graph itself: building one, and asking what it holds.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tensorill_kernels::Cpu;

use crate::adjacency::Adjacency;
use crate::{Error, Features, FeaturesMut, Result, Threads, memory};

/// A node's number, from 0, which is also its row in every node feature.
pub type NodeId = u32;
/// An edge's number, from 0 in the order of adding, which is also its row in every edge feature.
pub type EdgeId = u32;

/// The edge feature that holds a graph's weights. A Matrix Market file's values go there, and the
/// networks of [`nn`](crate::nn) look there.
pub const WEIGHT: &str = "weight";

/// What an id or a feature belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    /// The nodes.
    Node,
    /// The edges.
    Edge,
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Node => "node",
            Self::Edge => "edge",
        })
    }
}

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
    sources: Vec<NodeId>,
    destinations: Vec<NodeId>,
    pub(crate) node_data: Features,
    pub(crate) edge_data: Features,
    indexes: Indexes,
    threads: Threads,
}

#[derive(Clone, Default)]
struct Indexes {
    incoming: OnceLock<Arc<Adjacency>>,
    outgoing: OnceLock<Arc<Adjacency>>,
    looped: OnceLock<Arc<Adjacency>>,
}

impl Graph {
    /// A graph with no nodes.
    pub fn new() -> Self {
        Self {
            sources: Vec::new(),
            destinations: Vec::new(),
            node_data: Features::new(Domain::Node),
            edge_data: Features::new(Domain::Edge),
            indexes: Indexes::default(),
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
        let mut graph = Self::new();
        graph.add_nodes(node_count)?;
        graph.add_edges(edges)?;
        Ok(graph)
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
        if sources.len() != destinations.len() {
            let (sources, destinations) = (sources.len(), destinations.len());
            return Err(Error::UnpairedEnds { sources, destinations });
        }
        let mut graph = Self::new();
        graph.add_nodes(node_count)?;
        graph.check_ids(Domain::Node, &sources)?;
        graph.check_ids(Domain::Node, &destinations)?;
        graph.edge_data.grow(sources.len())?;
        Ok(Self { sources, destinations, ..graph })
    }

    /// Adds nodes, and returns their ids. Each node feature is copied to gain rows of zeros.
    ///
    /// # Errors
    /// If the ids would pass `u32::MAX`.
    pub fn add_nodes(&mut self, count: usize) -> Result<Range<NodeId>> {
        let added = self.node_data.grow(count)?;
        self.indexes = Indexes::default();
        Ok(added)
    }

    /// Adds one edge, and returns its id.
    ///
    /// # Errors
    /// If either node does not exist.
    pub fn add_edge(&mut self, source: NodeId, destination: NodeId) -> Result<EdgeId> {
        Ok(self.add_edges([(source, destination)])?.start)
    }

    /// Adds (source, destination) pairs, and returns their ids. Each edge feature is copied to
    /// gain rows of zeros.
    ///
    /// # Errors
    /// If an edge names a node that does not exist. Then none is added.
    pub fn add_edges(
        &mut self,
        edges: impl IntoIterator<Item = (NodeId, NodeId)>,
    ) -> Result<Range<EdgeId>> {
        let before = self.edge_count();
        let appended = edges.into_iter().try_for_each(|(source, destination)| {
            self.check_ids(Domain::Node, &[source, destination])?;
            memory::push(&mut self.sources, source)?;
            memory::push(&mut self.destinations, destination)
        });
        let added = appended.and_then(|()| self.edge_data.grow(self.sources.len() - before));
        self.sources.truncate(self.edge_count());
        self.destinations.truncate(self.edge_count());
        self.indexes = Indexes::default();
        added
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
        &self.sources
    }

    /// Each edge's destination, by edge id.
    pub fn destinations(&self) -> &[NodeId] {
        &self.destinations
    }

    /// Each edge's (source, destination), by edge id.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = (NodeId, NodeId)> + ExactSizeIterator {
        self.sources.iter().copied().zip(self.destinations.iter().copied())
    }

    /// The edges into `node`, ascending. Fails if there is no such node, as the next three do.
    pub fn in_edges(&self, node: NodeId) -> Result<&[EdgeId]> {
        self.check_ids(Domain::Node, &[node])?;
        Ok(self.incoming()?.edges_of(node))
    }

    /// The edges out of `node`, ascending.
    pub fn out_edges(&self, node: NodeId) -> Result<&[EdgeId]> {
        self.check_ids(Domain::Node, &[node])?;
        Ok(self.outgoing()?.edges_of(node))
    }

    /// The source of each of [`in_edges`](Self::in_edges).
    pub fn predecessors(&self, node: NodeId) -> Result<&[NodeId]> {
        self.check_ids(Domain::Node, &[node])?;
        Ok(self.incoming()?.neighbours_of(node))
    }

    /// The destination of each of [`out_edges`](Self::out_edges).
    pub fn successors(&self, node: NodeId) -> Result<&[NodeId]> {
        self.check_ids(Domain::Node, &[node])?;
        Ok(self.outgoing()?.neighbours_of(node))
    }

    /// The number of edges into each node.
    pub fn in_degrees(&self) -> Result<Vec<u32>> {
        self.occurrences(&self.destinations)
    }

    /// The number of edges out of each node.
    pub fn out_degrees(&self) -> Result<Vec<u32>> {
        self.occurrences(&self.sources)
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
        let build = || Adjacency::group(self.node_count(), &self.destinations, &self.sources);
        cached(&self.indexes.incoming, build)
    }

    pub(crate) fn outgoing(&self) -> Result<&Arc<Adjacency>> {
        let build = || Adjacency::group(self.node_count(), &self.sources, &self.destinations);
        cached(&self.indexes.outgoing, build)
    }

    /// The in-neighbours with exactly one self loop at each node. It has no edge ids.
    pub(crate) fn looped(&self) -> Result<&Arc<Adjacency>> {
        cached(&self.indexes.looped, || {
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

    pub(crate) fn occurrences(&self, nodes: &[NodeId]) -> Result<Vec<u32>> {
        let mut counts = memory::zeroed::<u32>(self.node_count())?;
        for &node in nodes {
            counts[node as usize] += 1;
        }
        Ok(counts)
    }
}

fn cached(
    cell: &OnceLock<Arc<Adjacency>>,
    build: impl FnOnce() -> Result<Adjacency>,
) -> Result<&Arc<Adjacency>> {
    if let Some(index) = cell.get() {
        return Ok(index);
    }
    let index = build()?;
    Ok(cell.get_or_init(|| Arc::new(index)))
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
