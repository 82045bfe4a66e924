//! Edges from one set of nodes to another, with their indexes and no features.

use std::fmt;
use std::sync::{Arc, OnceLock};

use ndtensor::{DType, Tensor};

use crate::adjacency::Adjacency;
use crate::{Domain, EdgeId, Error, NodeId, Result, memory};

/// Edges from a set of sources to a set of destinations, each numbered from 0.
///
/// The sets may be the same nodes, as in a [`Graph`](crate::Graph), or different ones, such as users
/// and films. The indexes of in-edges and of out-edges are each built when first needed. A clone
/// copies nothing, and shares them.
///
/// ```
/// let ratings = graphprop::Relation::from_edges(2, 3, [(0, 2), (1, 2), (1, 0)])?;
/// assert_eq!(ratings.predecessors(2)?, [0, 1]);
/// assert_eq!(ratings.reversed().in_degrees()?, [1, 2]);
/// assert!(ratings.has_edge(1, 0)? && !ratings.has_edge(0, 0)?);
/// # Ok::<(), graphprop::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Relation {
    source: End,
    destination: End,
}

#[derive(Clone, Default)]
struct End {
    count: usize,
    /// For each edge.
    nodes: Arc<Vec<NodeId>>,
    /// The edges by their node at this end.
    index: Arc<OnceLock<Arc<Adjacency>>>,
}

impl End {
    fn new(count: usize, nodes: Vec<NodeId>) -> Result<Self> {
        u32::try_from(count).map_err(|_| Error::TooMany { domain: Domain::Node })?;
        u32::try_from(nodes.len()).map_err(|_| Error::TooMany { domain: Domain::Edge })?;
        check_ids(Domain::Node, count, &nodes)?;
        Ok(Self { count, nodes: nodes.into(), index: Arc::default() })
    }

    fn index(&self, far: &Self) -> Result<&Arc<Adjacency>> {
        cached(&self.index, || Adjacency::group(self.count, &self.nodes, &far.nodes))
    }

    fn index_at(&self, far: &Self, node: NodeId) -> Result<&Adjacency> {
        check_ids(Domain::Node, self.count, &[node])?;
        Ok(self.index(far)?)
    }

    fn degrees(&self) -> Result<Vec<u32>> {
        match self.index.get() {
            Some(index) => memory::collect(index.offsets.windows(2).map(|ends| ends[1] - ends[0])),
            None => occurrences(self.count, &self.nodes),
        }
    }

    fn edit(&mut self) -> Result<&mut Vec<NodeId>> {
        if Arc::get_mut(&mut self.nodes).is_none() {
            self.nodes = memory::collect(self.nodes.iter().copied())?.into();
        }
        self.forget_index();
        Ok(Arc::make_mut(&mut self.nodes))
    }

    fn forget_index(&mut self) {
        match Arc::get_mut(&mut self.index) {
            Some(index) => drop(index.take()),
            None => self.index = Arc::default(),
        }
    }
}

impl Relation {
    /// A relation of the given (source, destination) pairs.
    ///
    /// # Errors
    /// If an edge names a node that does not exist, as do all methods that take ids.
    pub fn from_edges(
        source_count: usize,
        destination_count: usize,
        edges: impl IntoIterator<Item = (NodeId, NodeId)>,
    ) -> Result<Self> {
        let mut relation = Self::from_edge_index(source_count, destination_count, vec![], vec![])?;
        relation.add_edges(edges).map(|()| relation)
    }

    /// Takes over the two rows of an edge index without a copy. They must be of one length.
    pub fn from_edge_index(
        source_count: usize,
        destination_count: usize,
        sources: Vec<NodeId>,
        destinations: Vec<NodeId>,
    ) -> Result<Self> {
        if sources.len() != destinations.len() {
            let (sources, destinations) = (sources.len(), destinations.len());
            return Err(Error::UnpairedEnds { sources, destinations });
        }
        let source = End::new(source_count, sources)?;
        Ok(Self { source, destination: End::new(destination_count, destinations)? })
    }

    /// Reads PyTorch Geometric's `edge_index`: integers of any type, in the shape `[2, E]`.
    ///
    /// ```
    /// let edge_index = graphprop::Tensor::from([[0i64, 1], [2, 2]]);
    /// let relation = graphprop::Relation::from_tensor(2, 3, &edge_index)?;
    /// assert_eq!(relation.to_tensor()?, edge_index);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn from_tensor(
        source_count: usize,
        destination_count: usize,
        edges: &Tensor,
    ) -> Result<Self> {
        let refusal = |problem: String| Error::argument("the edge index", problem);
        if !edges.dtype().is_integer() || !matches!(edges.shape(), [2, _]) {
            let (dtype, shape) = (edges.dtype(), edges.shape());
            return Err(refusal(format!("is {dtype} {shape:?}, but must be integers [2, E]")));
        }
        let row = |row| {
            let (wide, mut ids) = (edges.rows(row..=row)?.cast(DType::I64)?, Vec::new());
            for &id in wide.as_slice::<i64>()? {
                let id = id.try_into().map_err(|_| refusal(format!("holds {id}, which is no id")));
                memory::push(&mut ids, id?)?;
            }
            Ok::<_, Error>(ids)
        };
        Self::from_edge_index(source_count, destination_count, row(0)?, row(1)?)
    }

    /// The edges as PyTorch Geometric's `edge_index`, of `int64` in the shape `[2, E]`.
    pub fn to_tensor(&self) -> Result<Tensor> {
        let ids = self.sources().iter().chain(self.destinations()).map(|&id| i64::from(id));
        Ok(Tensor::from_vec(&[2, self.edge_count()], memory::collect(ids)?)?)
    }

    /// The number of nodes that edges may start at.
    pub fn source_count(&self) -> usize {
        self.source.count
    }

    /// The number of nodes that edges may end at.
    pub fn destination_count(&self) -> usize {
        self.destination.count
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.source.nodes.len()
    }

    /// Each edge's source, by edge id.
    pub fn sources(&self) -> &[NodeId] {
        &self.source.nodes
    }

    /// Each edge's destination, by edge id.
    pub fn destinations(&self) -> &[NodeId] {
        &self.destination.nodes
    }

    /// Each edge's (source, destination), by edge id.
    pub fn edges(
        &self,
    ) -> impl DoubleEndedIterator<Item = (NodeId, NodeId)> + ExactSizeIterator + Clone {
        self.sources().iter().copied().zip(self.destinations().iter().copied())
    }

    /// The edges into a destination, ascending.
    pub fn in_edges(&self, node: NodeId) -> Result<&[EdgeId]> {
        Ok(self.destination.index_at(&self.source, node)?.edges_of(node))
    }

    /// The edges out of a source, ascending.
    pub fn out_edges(&self, node: NodeId) -> Result<&[EdgeId]> {
        Ok(self.source.index_at(&self.destination, node)?.edges_of(node))
    }

    /// The source of each of [`in_edges`](Self::in_edges).
    pub fn predecessors(&self, node: NodeId) -> Result<&[NodeId]> {
        Ok(self.destination.index_at(&self.source, node)?.neighbours_of(node))
    }

    /// The destination of each of [`out_edges`](Self::out_edges).
    pub fn successors(&self, node: NodeId) -> Result<&[NodeId]> {
        Ok(self.source.index_at(&self.destination, node)?.neighbours_of(node))
    }

    /// The number of edges into each destination.
    pub fn in_degrees(&self) -> Result<Vec<u32>> {
        self.destination.degrees()
    }

    /// The number of edges out of each source.
    pub fn out_degrees(&self) -> Result<Vec<u32>> {
        self.source.degrees()
    }

    /// The edges from `source` to `destination`, ascending. It scans the shorter of their lists.
    pub fn edge_ids(&self, source: NodeId, destination: NodeId) -> Result<Vec<EdgeId>> {
        let (leaving, entering) = (self.out_edges(source)?, self.in_edges(destination)?);
        let shorter = if leaving.len() < entering.len() { leaving } else { entering };
        memory::collect(
            shorter.iter().copied().filter(|&id| self.ends(id) == (source, destination)),
        )
    }

    /// Whether an edge leads from `source` to `destination`.
    pub fn has_edge(&self, source: NodeId, destination: NodeId) -> Result<bool> {
        Ok(!self.edge_ids(source, destination)?.is_empty())
    }

    /// The relation with every edge turned round, under the same ids. It copies nothing.
    #[must_use]
    pub fn reversed(&self) -> Self {
        Self { source: self.destination.clone(), destination: self.source.clone() }
    }

    /// The source and destination of an edge that exists.
    pub(crate) fn ends(&self, edge: EdgeId) -> (NodeId, NodeId) {
        (self.sources()[edge as usize], self.destinations()[edge as usize])
    }

    pub(crate) fn incoming(&self) -> Result<&Arc<Adjacency>> {
        self.destination.index(&self.source)
    }

    pub(crate) fn outgoing(&self) -> Result<&Arc<Adjacency>> {
        self.source.index(&self.destination)
    }

    /// No count may shrink.
    pub(crate) fn set_node_count(&mut self, count: usize) {
        for end in [&mut self.source, &mut self.destination] {
            end.count = count;
            end.forget_index();
        }
    }

    /// Adds all the edges or none.
    pub(crate) fn add_edges(
        &mut self,
        edges: impl IntoIterator<Item = (NodeId, NodeId)>,
    ) -> Result<()> {
        let (before, counts) = (self.edge_count(), (self.source.count, self.destination.count));
        let (sources, destinations) = (self.source.edit()?, self.destination.edit()?);
        let outcome = edges.into_iter().try_for_each(|(source, destination)| {
            check_ids(Domain::Node, counts.0, &[source])?;
            check_ids(Domain::Node, counts.1, &[destination])?;
            u32::try_from(sources.len() + 1)
                .map_err(|_| Error::TooMany { domain: Domain::Edge })?;
            memory::push(sources, source)?;
            memory::push(destinations, destination)
        });
        outcome.inspect_err(|_| self.undo_edges(before))
    }

    /// Takes back edges that have just been added.
    pub(crate) fn undo_edges(&mut self, count: usize) {
        Arc::make_mut(&mut self.source.nodes).truncate(count);
        Arc::make_mut(&mut self.destination.nodes).truncate(count);
    }
}

impl fmt::Debug for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relation")
            .field("sources", &self.source_count())
            .field("destinations", &self.destination_count())
            .field("edges", &self.edge_count())
            .finish()
    }
}

pub(crate) fn check_ids(domain: Domain, count: usize, ids: &[u32]) -> Result<()> {
    match ids.iter().find(|&&id| id as usize >= count) {
        Some(&id) => Err(Error::NoSuchId { domain, id, count }),
        None => Ok(()),
    }
}

/// How often each of `count` nodes comes among `nodes`.
pub(crate) fn occurrences(count: usize, nodes: &[NodeId]) -> Result<Vec<u32>> {
    let mut counts = memory::zeroed::<u32>(count)?;
    nodes.iter().for_each(|&node| counts[node as usize] += 1);
    Ok(counts)
}

pub(crate) fn cached(
    cell: &OnceLock<Arc<Adjacency>>,
    build: impl FnOnce() -> Result<Adjacency>,
) -> Result<&Arc<Adjacency>> {
    if let Some(index) = cell.get() {
        return Ok(index);
    }
    let index = build()?;
    Ok(cell.get_or_init(|| Arc::new(index)))
}
