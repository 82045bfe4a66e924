//! Graphs with several types of nodes and of edges.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::passing::{Part, Scene, Stage, merge, update_all};
use crate::{
    Domain, Error, Features, FeaturesMut, Graph, Message, NodeId, Reduction, Relation, Result,
    Rule, Threads, memory,
};

/// The node feature in which [`HeteroGraph::to_homogeneous`] numbers each node's type.
pub const NODE_TYPE: &str = "node_type";
/// The edge feature that numbers each edge's type. An R-GCN looks there.
pub const EDGE_TYPE: &str = "edge_type";

/// A graph with named types of nodes and of edges. Each type has its own ids, from 0, and its own
/// features. A bipartite graph has two types of nodes and one of edges.
///
/// ```
/// use graphprop::{HeteroGraph, Message, Operand, Reducer, Rule};
///
/// let mut graph = HeteroGraph::new();
/// graph.add_node_type("user", 2)?;
/// graph.add_node_type("film", 3)?;
/// graph.add_edge_type(["user", "rates", "film"], [(0, 0), (1, 0), (1, 2)])?;
/// graph.edge_data_mut("rates")?.insert("stars", [4f32, 5.0, 2.0].into())?;
///
/// graph.update_all("rates", &Rule::new(Message::copy(Operand::edge("stars")), Reducer::mean("score")))?;
/// assert_eq!(graph.node_data("film")?.get("score")?, &[4.5f32, 0.0, 2.0].into());
/// # Ok::<(), graphprop::Error>(())
/// ```
///
/// A type of edge is known by its name alone. A method that takes a name fails if there is no such type.
#[derive(Clone, Debug, Default)]
pub struct HeteroGraph {
    nodes: Vec<(String, Features)>,
    edges: Vec<(String, Edges)>,
    threads: Threads,
}

#[derive(Clone, Debug)]
struct Edges {
    /// The numbers of the types of its sources and of its destinations.
    ends: [usize; 2],
    relation: Relation,
    data: Features,
}

impl HeteroGraph {
    /// A graph with no types.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a type of node, with this many nodes. Its name must be new.
    pub fn add_node_type(&mut self, name: &str, count: usize) -> Result<()> {
        refuse_known(Domain::Node, &self.nodes, name)?;
        let mut features = Features::new(Domain::Node, 0);
        features.grow(count)?;
        self.nodes.push((name.into(), features));
        Ok(())
    }

    /// Adds a type of edge, given as the sources' type, a new name and the destinations' type.
    pub fn add_edge_type(
        &mut self,
        types @ [source, _, destination]: [&str; 3],
        edges: impl IntoIterator<Item = (NodeId, NodeId)>,
    ) -> Result<()> {
        let (sources, destinations) = (self.node_count(source)?, self.node_count(destination)?);
        self.add_relation(types, Relation::from_edges(sources, destinations, edges)?)
    }

    /// As [`add_edge_type`](Self::add_edge_type), for a relation with those types' numbers of
    /// nodes, such as another's [reverse](Relation::reversed).
    pub fn add_relation(
        &mut self,
        [source, name, destination]: [&str; 3],
        relation: Relation,
    ) -> Result<()> {
        refuse_known(Domain::Edge, &self.edges, name)?;
        let ends = [self.node_type(source)?, self.node_type(destination)?];
        let needed = ends.map(|end| self.nodes[end].1.row_count());
        let found = [relation.source_count(), relation.destination_count()];
        if found != needed {
            let problem = format!("joins {found:?} nodes, but its types have {needed:?}");
            return Err(Error::argument(format!("the relation {name:?}"), problem));
        }
        let data = Features::new(Domain::Edge, relation.edge_count());
        self.edges.push((name.into(), Edges { ends, relation, data }));
        Ok(())
    }

    /// The names of the types of nodes, in the order of adding.
    pub fn node_types(&self) -> impl ExactSizeIterator<Item = &str> {
        self.nodes.iter().map(|(name, _)| name.as_str())
    }

    /// The sources' type, the name and the destinations' type of each type of edge, in that order.
    pub fn edge_types(&self) -> impl ExactSizeIterator<Item = [&str; 3]> {
        self.edges.iter().map(|(name, edges)| {
            let [source, destination] = edges.ends.map(|end| &*self.nodes[end].0);
            [source, name, destination]
        })
    }

    /// The number of nodes of a type.
    pub fn node_count(&self, node_type: &str) -> Result<usize> {
        Ok(self.node_data(node_type)?.row_count())
    }

    /// The edges of a type.
    pub fn relation(&self, edge_type: &str) -> Result<&Relation> {
        Ok(&self.edges[self.edge_type(edge_type)?].1.relation)
    }

    /// The features of a type of node, to read.
    pub fn node_data(&self, node_type: &str) -> Result<&Features> {
        Ok(&self.nodes[self.node_type(node_type)?].1)
    }

    /// The same, to change.
    pub fn node_data_mut(&mut self, node_type: &str) -> Result<FeaturesMut<'_>> {
        self.node_type(node_type).map(|number| FeaturesMut(&mut self.nodes[number].1))
    }

    /// The features of a type of edge, to read.
    pub fn edge_data(&self, edge_type: &str) -> Result<&Features> {
        Ok(&self.edges[self.edge_type(edge_type)?].1.data)
    }

    /// The same, to change.
    pub fn edge_data_mut(&mut self, edge_type: &str) -> Result<FeaturesMut<'_>> {
        self.edge_type(edge_type).map(|number| FeaturesMut(&mut self.edges[number].1.data))
    }

    /// Sets the threads that work on this graph.
    pub fn set_threads(&mut self, threads: Threads) {
        self.threads = threads;
    }

    /// As [`Graph::update_all`], along the edges of one type.
    pub fn update_all(&mut self, edge_type: &str, rule: &Rule) -> Result<()> {
        let mut stage = self.stage(self.edge_type(edge_type)?);
        // Unshared, the features change in place.
        let written = &mut self.nodes[stage.edges.ends[1]].1;
        *written = Features::new(Domain::Node, 0);
        let outcome = update_all(&mut stage, rule);
        *written = stage.destinations;
        outcome
    }

    /// As [`Graph::apply_edges`], on the edges of one type.
    pub fn apply_edges(&mut self, edge_type: &str, message: &Message, name: &str) -> Result<()> {
        let values = self.stage(self.edge_type(edge_type)?).scene().all_messages(message)?;
        self.edge_data_mut(edge_type)?.insert(name, values)
    }

    /// Runs a rule along each of several types of edge, all on the values from before. Where several
    /// write the same feature of the same type of node, `across` reduces their results to one.
    ///
    /// As in DGL, a type of edge counts with 0 at a node that gets none of its messages. But under a
    /// built-in `max` or `min` it is passed over if `across` is the same, and otherwise makes the
    /// node's result 0. If this fails, nothing has changed.
    ///
    /// ```
    /// use graphprop::{HeteroGraph, Message, Operand, Reducer, Reduction, Rule};
    ///
    /// let mut graph = HeteroGraph::new();
    /// graph.add_node_type("user", 2)?;
    /// graph.add_node_type("game", 1)?;
    /// graph.add_edge_type(["user", "follows", "user"], [(0, 1), (1, 1)])?;
    /// graph.add_edge_type(["game", "attracts", "user"], [(0, 1)])?;
    /// graph.node_data_mut("user")?.insert("x", [1f32, 2.0].into())?;
    /// graph.node_data_mut("game")?.insert("x", [10f32].into())?;
    ///
    /// let rule = Rule::new(Message::copy(Operand::src("x")), Reducer::sum("h"));
    /// graph.multi_update_all([("follows", &rule), ("attracts", &rule)], Reduction::Sum)?;
    /// assert_eq!(graph.node_data("user")?.get("h")?, &[0f32, 13.0].into());
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn multi_update_all<'a>(
        &mut self,
        rules: impl IntoIterator<Item = (&'a str, &'a Rule<'a>)>,
        across: Reduction,
    ) -> Result<()> {
        let mut results = BTreeMap::<_, Vec<Part>>::new();
        for (edge_type, rule) in rules {
            let mut stage = self.stage(self.edge_type(edge_type)?);
            stage.destinations.note_writes();
            update_all(&mut stage, rule)?;
            for (name, tensor) in stage.destinations.take_writes() {
                let (extreme, relation) =
                    (rule.stored_extreme(&name), stage.edges.relation.clone());
                results.entry((stage.edges.ends[1], name)).or_default().push(Part {
                    tensor,
                    extreme,
                    relation,
                });
            }
        }
        let mut nodes = self.nodes.clone();
        for ((node_type, name), parts) in results {
            let table = merge(&self.threads.0, &parts, across)?;
            FeaturesMut(&mut nodes[node_type].1).insert(&name, table)?;
        }
        self.nodes = nodes;
        Ok(())
    }

    /// All nodes and edges as one graph, type after type, and the ids that each type of node has
    /// there. Its only features are [`NODE_TYPE`] and [`EDGE_TYPE`], of `u32`.
    ///
    /// ```
    /// # let mut graph = graphprop::HeteroGraph::new();
    /// graph.add_node_type("user", 2)?;
    /// graph.add_node_type("film", 3)?;
    /// graph.add_edge_type(["user", "rates", "film"], [(1, 1)])?;
    /// let (whole, ids) = graph.to_homogeneous()?;
    /// assert_eq!((whole.edges().next(), &ids[..]), (Some((1, 3)), &[0..2, 2..5][..]));
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn to_homogeneous(&self) -> Result<(Graph, Vec<Range<NodeId>>)> {
        let (mut graph, mut ids, [mut node_types, mut edge_types]) =
            (Graph::new(), vec![], [vec![], vec![]]);
        graph.set_threads(self.threads.clone());
        for (number, (_, features)) in (0u32..).zip(&self.nodes) {
            ids.push(graph.add_nodes(features.row_count())?);
            memory::extend(&mut node_types, std::iter::repeat_n(number, features.row_count()))?;
        }
        for (number, (_, Edges { ends, relation, .. })) in (0u32..).zip(&self.edges) {
            let [from, to] = ends.map(|end| ids[end].start);
            graph.add_edges(relation.edges().map(|(u, v)| (from + u, to + v)))?;
            memory::extend(&mut edge_types, std::iter::repeat_n(number, relation.edge_count()))?;
        }
        graph.node_data_mut().insert(NODE_TYPE, node_types.into())?;
        graph.edge_data_mut().insert(EDGE_TYPE, edge_types.into())?;
        Ok((graph, ids))
    }

    fn node_type(&self, name: &str) -> Result<usize> {
        find(Domain::Node, &self.nodes, name)
    }

    fn edge_type(&self, name: &str) -> Result<usize> {
        find(Domain::Edge, &self.edges, name)
    }

    fn stage(&self, edge_type: usize) -> OneType {
        let edges = self.edges[edge_type].1.clone();
        let [from, to] = edges.ends;
        let sources = (from != to).then(|| self.nodes[from].1.clone());
        OneType {
            edges,
            sources,
            destinations: self.nodes[to].1.clone(),
            threads: self.threads.clone(),
        }
    }
}

/// One type of edge with the features at its ends, all of which share their data with the graph.
struct OneType {
    edges: Edges,
    /// Unless they are the destinations.
    sources: Option<Features>,
    destinations: Features,
    threads: Threads,
}

impl Stage for OneType {
    fn scene(&self) -> Scene<'_> {
        let Self { edges: Edges { relation, data, .. }, sources, destinations, threads } = self;
        let sources = sources.as_ref().unwrap_or(destinations);
        Scene { relation, sources, destinations, edges: data, cpu: &threads.0 }
    }

    fn destinations_mut(&mut self) -> &mut Features {
        &mut self.destinations
    }
}

fn find<T>(domain: Domain, types: &[(String, T)], name: &str) -> Result<usize> {
    types.iter().position(|(known, _)| known == name).ok_or_else(|| {
        let known = types.iter().map(|(name, _)| name.clone()).collect();
        Error::NoSuchType { domain, name: name.into(), known }
    })
}

fn refuse_known<T>(domain: Domain, types: &[(String, T)], name: &str) -> Result<()> {
    match types.iter().any(|(known, _)| known == name) {
        true => Err(Error::argument(format!("the {domain} type {name:?}"), "is there already")),
        false => Ok(()),
    }
}
