//! The part of a graph that a network looks at: all of it, or what chosen nodes depend on.

use std::sync::Arc;

use ndtensor::Tensor;

use super::{Architecture, edge_weights};
use crate::adjacency::Adjacency;
use crate::numbering::Numbering;
use crate::sample::draw_edges;
use crate::{Domain, EdgeId, Error, Graph, NodeId, Result, memory};

/// Nodes are numbered so that those which a layer computes come before all others.
pub(super) struct Scope {
    /// Each node's in-neighbours, with a self loop if the architecture wants one.
    pub adjacency: Arc<Adjacency>,
    /// How many nodes each layer computes.
    pub row_counts: Vec<usize>,
    pub scales: Scales,
}

/// What a GCN multiplies rows by. It is empty for other architectures.
#[derive(Default)]
pub(super) struct Scales {
    /// One over the root of each node's degree in the whole graph.
    pub of_nodes: Vec<f32>,
    /// Unless all edges count alike: each entry's weight times its neighbour's scale, and the
    /// entries' own numbers, by which the kernels look those up.
    pub of_entries: Option<(Vec<f32>, Vec<u32>)>,
}

impl Scope {
    pub fn whole(graph: &Graph, architecture: Architecture, layers: usize) -> Result<Self> {
        let weights = weights_for(graph, architecture)?;
        let view = View::new(graph, architecture, weights.as_ref())?;
        let mut entry_weights = Vec::new();
        if weights.is_some() {
            for node in graph.ids(Domain::Node) {
                let row = view.row(node, view.incoming.edges_of(node));
                memory::extend(&mut entry_weights, row.map(|(_, weight)| weight))?;
            }
        }
        Ok(Self {
            scales: view.scales(graph.ids(Domain::Node), view.whole, entry_weights)?,
            adjacency: view.whole.clone(),
            row_counts: vec![graph.node_count(); layers],
        })
    }

    /// The nodes within a hop for each of `fanouts` of those in `numbering`, which gains the
    /// others. The edges are those of [`Graph::sample_neighbors`].
    pub fn around(
        graph: &Graph,
        architecture: Architecture,
        numbering: &mut Numbering,
        fanouts: &[usize],
        seed: u64,
    ) -> Result<Self> {
        let weights = weights_for(graph, architecture)?;
        let view = View::new(graph, architecture, weights.as_ref())?;
        let is_weighted = architecture == Architecture::Gcn
            && (weights.is_some() || fanouts.iter().any(|&fanout| fanout < usize::MAX));
        let (mut adjacency, mut entry_weights) = (Adjacency::default(), Vec::new());
        let (mut row_counts, mut kept) = (Vec::new(), Vec::new());
        for &fanout in fanouts {
            let hop = row_counts.last().copied().unwrap_or(0)..numbering.nodes().len();
            row_counts.push(hop.end);
            for row in hop {
                let node = numbering.nodes()[row];
                kept.clear();
                draw_edges(view.incoming, node, fanout, seed, &mut kept)?;
                // A kept edge stands for the dropped ones too, or the sum would shrink with them.
                let share = view.incoming.span(node).len() as f32 / kept.len() as f32;
                for (neighbour, weight) in view.row(node, &kept) {
                    memory::push(&mut adjacency.neighbours, numbering.number(neighbour)?)?;
                    if is_weighted {
                        let share = if neighbour == node { 1.0 } else { share };
                        memory::push(&mut entry_weights, weight * share)?;
                    }
                }
                adjacency.end_row()?;
            }
        }
        row_counts.reverse();
        Ok(Self {
            scales: view.scales(numbering.nodes().iter().copied(), &adjacency, entry_weights)?,
            adjacency: Arc::new(adjacency),
            row_counts,
        })
    }
}

fn weights_for(graph: &Graph, architecture: Architecture) -> Result<Option<Tensor>> {
    match architecture {
        Architecture::Gcn => edge_weights::of(graph),
        _ => edge_weights::refuse(graph, architecture.name()).map(|()| None),
    }
}

/// The whole graph, as an architecture sees it.
struct View<'a> {
    architecture: Architecture,
    incoming: &'a Adjacency,
    /// The neighbours of each node's [`row`](Self::row), when it keeps all its edges.
    whole: &'a Arc<Adjacency>,
    sources: &'a [NodeId],
    weights: Option<&'a [f32]>,
}

impl<'a> View<'a> {
    fn new(
        graph: &'a Graph,
        architecture: Architecture,
        weights: Option<&'a Tensor>,
    ) -> Result<Self> {
        let incoming = graph.incoming()?;
        let whole = if architecture.adds_self_loops() { graph.looped()? } else { incoming };
        let weights = weights.map(Tensor::as_slice).transpose()?;
        Ok(Self { architecture, incoming, whole, sources: graph.sources(), weights })
    }

    /// The neighbours and weights that `node` gathers over `edges`, which lead into it.
    fn row(&self, node: NodeId, edges: &[EdgeId]) -> impl Iterator<Item = (NodeId, f32)> {
        let adds_loop = self.architecture.adds_self_loops();
        let weight = |edge: EdgeId| self.weights.map_or(1.0, |weights| weights[edge as usize]);
        let entries = edges.iter().map(move |&edge| (self.sources[edge as usize], weight(edge)));
        let others = entries.filter(move |&(source, _)| !adds_loop || source != node);
        others.chain(adds_loop.then(|| (node, self.loop_weight(node))))
    }

    /// As in PyTorch Geometric, the last of a node's own self loops gives the added one its weight.
    fn loop_weight(&self, node: NodeId) -> f32 {
        let own = |weights: &[f32]| {
            let at = self.incoming.neighbours_of(node).iter().rposition(|&other| other == node)?;
            Some(weights[self.incoming.edges_of(node)[at] as usize])
        };
        self.weights.and_then(own).unwrap_or(1.0)
    }

    fn scale(&self, node: NodeId) -> Result<f32> {
        let degree = match self.weights {
            None => self.whole.span(node).len() as f32,
            Some(_) => {
                let row = self.row(node, self.incoming.edges_of(node));
                row.map(|(_, weight)| f64::from(weight)).sum::<f64>() as f32
            }
        };
        match degree {
            0.0 => Ok(0.0),
            0.0..=f32::MAX => Ok(degree.sqrt().recip()),
            _ => Err(Error::WeightedDegree { node, degree }),
        }
    }

    /// `weights` has one for each entry of `adjacency`, or none if all are 1.
    fn scales(
        &self,
        nodes: impl Iterator<Item = NodeId>,
        adjacency: &Adjacency,
        mut weights: Vec<f32>,
    ) -> Result<Scales> {
        if self.architecture != Architecture::Gcn {
            return Ok(Scales::default());
        }
        let mut of_nodes = memory::with_capacity(nodes.size_hint().0)?;
        for node in nodes {
            of_nodes.push(self.scale(node)?);
        }
        for (weight, &neighbour) in weights.iter_mut().zip(&adjacency.neighbours) {
            *weight *= of_nodes[neighbour as usize];
        }
        let in_turn = memory::count_up(weights.len())?;
        Ok(Scales { of_nodes, of_entries: (!weights.is_empty()).then_some((weights, in_turn)) })
    }
}
