//! To and from petgraph's `Graph`. Node and edge indices are kept.

use petgraph::EdgeType;
use petgraph::graph::{DiGraph, IndexType, NodeIndex};

use crate::{Error, Graph, NodeId};

/// Takes the structure and leaves the weights. Each edge of an undirected graph, unless it is a self
/// loop, also gives the opposite edge, after all the others.
impl<N, E, Ty: EdgeType, Ix: IndexType> TryFrom<&petgraph::Graph<N, E, Ty, Ix>> for Graph {
    type Error = Error;

    fn try_from(other: &petgraph::Graph<N, E, Ty, Ix>) -> Result<Self, Error> {
        // No index is cut short here unless the node count is refused first.
        let id = |node: NodeIndex<Ix>| node.index() as NodeId;
        let edges = other.raw_edges().iter().map(|edge| (id(edge.source()), id(edge.target())));
        let mut graph = Graph::from_edges(other.node_count(), edges.clone())?;
        if !other.is_directed() {
            graph.add_edges(edges.filter(|(u, v)| u != v).map(|(u, v)| (v, u)))?;
        }
        Ok(graph)
    }
}

impl From<&Graph> for DiGraph<(), ()> {
    fn from(graph: &Graph) -> Self {
        let mut other = Self::with_capacity(graph.node_count(), graph.edge_count());
        for _ in 0..graph.node_count() {
            other.add_node(());
        }
        other.extend_with_edges(graph.edges());
        other
    }
}
