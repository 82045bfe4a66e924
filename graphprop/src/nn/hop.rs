//! The edges that one layer passes its messages along.

use std::borrow::Cow;
use std::sync::OnceLock;

use ndtensor::{DType, Tensor};

use super::layers::{Looped, TypedEdges};
use crate::grad::Var;
use crate::{Block, Domain, EDGE_TYPE, Error, Graph, NodeId, Relation, Result, WEIGHT, rows};

/// What a [`Layer`](super::Layer) sees of a graph: all of it, a sampled block, or the edges between
/// two sets of nodes. It keeps what layers work out from the edges, so use one for many epochs.
#[derive(Debug)]
pub struct Hop<'a> {
    relation: &'a Relation,
    pub(super) view: View<'a>,
    /// For each node its graph, and the number of graphs.
    pub(super) members: Option<(&'a [u32], usize)>,
    pub(super) derived: Derived,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum View<'a> {
    Whole(&'a Graph),
    Sampled(&'a Graph, &'a Block),
    Between { destinations: &'a Var },
}

#[derive(Debug, Default)]
pub(super) struct Derived {
    pub looped: OnceLock<Looped>,
    /// A GCN's factor for each edge, in each dialect.
    pub factors: [OnceLock<Tensor>; 2],
    pub typed: OnceLock<TypedEdges>,
    pub levels: OnceLock<Vec<Block>>,
    weights: OnceLock<Option<Tensor>>,
}

impl<'a> Hop<'a> {
    /// All the edges of a graph.
    pub fn whole(graph: &'a Graph) -> Self {
        Self::of(graph.relation(), View::Whole(graph))
    }

    /// One of the blocks of [`Graph::sample_blocks`]. Degrees, edge weights and edge types are the graph's.
    ///
    /// # Errors
    /// If the block is not from this graph.
    pub fn sampled(graph: &'a Graph, block: &'a Block) -> Result<Self> {
        graph.check_ids(Domain::Node, &block.sources)?;
        graph.check_ids(Domain::Edge, &block.edges)?;
        let Block { relation, sources, edges } = block;
        if (relation.source_count(), relation.edge_count()) != (sources.len(), edges.len())
            || relation.destination_count() > sources.len()
        {
            return Err(Error::argument("the block", "has ids that are not its relation's"));
        }
        Ok(Self::of(relation, View::Sampled(graph, block)))
    }

    /// The edges from one set of nodes to another, whose own rows are `destinations`. No layer adds
    /// self loops here.
    ///
    /// ```
    /// use graphprop::nn::{Hop, Layer, Sage};
    /// use graphprop::{Relation, grad::Tape};
    ///
    /// let (tape, ratings) = (Tape::new(0), Relation::from_edges(3, 2, [(0, 0), (2, 1)])?);
    /// let (users, films) = (tape.constant([[1.0], [2.0], [3.0]])?, tape.constant([[1.0, 0.0], [0.0, 1.0]])?);
    /// assert_eq!(Sage::new(8).forward(&tape, &Hop::between(&ratings, &films), &users)?.shape(), [2, 8]);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn between(relation: &'a Relation, destinations: &'a Var) -> Self {
        Self::of(relation, View::Between { destinations })
    }

    /// All the edges of a union of `count` graphs, in which node `k` belongs to `graph_ids[k]`. Norms
    /// then treat each graph alone.
    pub fn of_graphs(union: &'a Graph, graph_ids: &'a [u32], count: usize) -> Self {
        Self { members: Some((graph_ids, count)), ..Self::whole(union) }
    }

    /// The edges.
    pub fn relation(&self) -> &'a Relation {
        self.relation
    }

    /// The destinations' own rows, given the sources'.
    pub fn own(&self, x: &Var) -> Result<Var> {
        rows::check_count(Domain::Node, "features", x.tensor(), self.relation.source_count())?;
        let count = self.relation.destination_count();
        match self.view {
            View::Between { destinations } => {
                rows::check_count(Domain::Node, "destinations", destinations.tensor(), count)?;
                Ok(destinations.clone())
            }
            _ => x.slice_axis(0, 0..count),
        }
    }

    /// Each edge's [`WEIGHT`] as `f32`, unless there are none or all are 1.
    pub fn weights(&self) -> Result<Option<&Tensor>> {
        let weights = once(&self.derived.weights, || {
            let weights = self.edge_feature(WEIGHT)?.map(|weights| as_weights(&weights));
            Ok(weights.transpose()?.filter(|weights| {
                weights.as_slice::<f32>().is_ok_and(|all| all.iter().any(|&weight| weight != 1.0))
            }))
        })?;
        Ok(weights.as_ref())
    }

    fn of(relation: &'a Relation, view: View<'a>) -> Self {
        Self { relation, view, members: None, derived: Derived::default() }
    }

    /// Whether the destinations are other nodes than the sources.
    pub(super) fn has_own_rows(&self) -> bool {
        matches!(self.view, View::Between { .. })
    }

    /// For a layer that has no place for them.
    pub(super) fn refuse_weights(&self, network: &'static str) -> Result<()> {
        match self.weights() {
            Ok(None) => Ok(()),
            Err(error @ Error::Tensor(_)) => Err(error),
            _ => Err(Error::UnusedEdgeWeights { network }),
        }
    }

    pub(super) fn edge_types(&self) -> Result<Vec<u32>> {
        rows::ids(EDGE_TYPE, &self.edge_feature(EDGE_TYPE)?.ok_or(Error::NoEdgeTypes)?)
    }

    /// For a layer that looks further than one hop.
    pub(super) fn whole_graph(&self, layer: &str) -> Result<&'a Graph> {
        match self.view {
            View::Whole(graph) => Ok(graph),
            _ => Err(Error::argument(layer, "needs a whole graph, and cannot run on a sample")),
        }
    }

    /// Each source's id in the whole graph.
    pub(super) fn source_ids(&self) -> Cow<'a, [NodeId]> {
        match self.view {
            View::Sampled(_, block) => Cow::Borrowed(&block.sources),
            _ => (0..self.relation.source_count() as NodeId).collect(),
        }
    }

    fn edge_feature(&self, name: &str) -> Result<Option<Tensor>> {
        let of = |graph: &'a Graph| graph.edge_data().get(name).ok();
        match self.view {
            View::Whole(graph) => Ok(of(graph).cloned()),
            View::Sampled(graph, block) => {
                of(graph).map(|feature| rows::gather(feature, &block.edges)).transpose()
            }
            View::Between { .. } => Ok(None),
        }
    }
}

/// One `f32` for each edge.
pub(crate) fn as_weights(feature: &Tensor) -> Result<Tensor> {
    if rows::width(feature) != 1 {
        let found = rows::shape(feature).to_vec();
        return Err(Error::RowShape { name: WEIGHT.into(), expected: Vec::new(), found });
    }
    Ok(rows::as_floats(WEIGHT, feature, DType::F32)?.reshape(&[feature.len()])?)
}

pub(super) fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
