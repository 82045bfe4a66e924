//! What reading a graph gives.

use std::ops::Range;

use crate::{EDGE_TYPE, Graph, HeteroGraph, NodeId, Result, memory, rows};

/// A graph as read from a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GraphFile {
    /// The graph.
    pub graph: Graph,
    /// If the nodes were relabelled, what the file calls each.
    pub names: Option<Vec<String>>,
    /// Of a bipartite file, the name and the nodes of the sources' set and of the destinations',
    /// which is numbered on from there. The feature [`NODE_TYPE`](crate::NODE_TYPE) is 0 and 1 for them.
    pub node_types: Vec<(String, Range<NodeId>)>,
    /// If the edges have the feature [`EDGE_TYPE`], the name of each of its numbers. They ascend.
    pub edge_types: Vec<String>,
}

impl GraphFile {
    pub(super) fn of(graph: Graph, names: Option<Vec<String>>) -> Self {
        Self { graph, names, node_types: Vec::new(), edge_types: Vec::new() }
    }

    /// The same with ids and features for each type apart. Where the file has no types, they are
    /// called `node` and `edge`.
    ///
    /// ```
    /// let text = "userId,movieId,rating\n0,0,4.5\n1,0,3\n";
    /// let ratings = graphprop::read::ReadOptions::new().read(text.as_bytes())?.to_hetero()?;
    /// assert_eq!((ratings.node_count("userId")?, ratings.node_count("movieId")?), (2, 1));
    /// assert_eq!(ratings.edge_data("edge")?.get(graphprop::WEIGHT)?, &[4.5f64, 3.0].into());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_hetero(&self) -> Result<HeteroGraph> {
        let (graph, mut hetero) = (&self.graph, HeteroGraph::new());
        hetero.set_threads(graph.threads().clone());
        let only = [("node".to_owned(), 0..graph.node_count() as NodeId)];
        let sets = if self.node_types.is_empty() { &only[..] } else { &self.node_types };
        for (name, nodes) in sets {
            hetero.add_node_type(name, nodes.len())?;
            for (feature, table) in graph
                .node_data()
                .iter()
                .filter(|(feature, _)| sets.len() == 1 || *feature != crate::NODE_TYPE)
            {
                hetero
                    .node_data_mut(name)?
                    .insert(feature, table.rows(nodes.start as usize..nodes.end as usize)?)?;
            }
        }
        let (names, types) = match &self.edge_types[..] {
            [] => (&["edge".to_owned()][..], memory::zeroed(graph.edge_count())?),
            names => (names, rows::ids(EDGE_TYPE, graph.edge_data().get(EDGE_TYPE)?)?),
        };
        let by_type = crate::Relation::from_edges(types.len(), names.len(), (0..).zip(types))?;
        let ((from, sources), (to, destinations)) = (&sets[0], &sets[sets.len() - 1]);
        for (number, name) in (0..).zip(names) {
            let edges = by_type.predecessors(number)?;
            let ends = edges.iter().map(|&edge| graph.ends(edge));
            hetero.add_edge_type(
                [from, name, to],
                ends.map(|(u, v)| {
                    (u.wrapping_sub(sources.start), v.wrapping_sub(destinations.start))
                }),
            )?;
            for (feature, table) in graph
                .edge_data()
                .iter()
                .filter(|(feature, _)| self.edge_types.is_empty() || *feature != EDGE_TYPE)
            {
                hetero.edge_data_mut(name)?.insert(feature, rows::gather(table, edges)?)?;
            }
        }
        Ok(hetero)
    }
}
