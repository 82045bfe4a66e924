//! The part of a graph that a network looks at: all of it, or what chosen nodes depend on.

use std::sync::Arc;

use super::Architecture;
use crate::adjacency::Adjacency;
use crate::numbering::Numbering;
use crate::{Domain, Graph, Result, memory};

/// Nodes are numbered so that those which a layer computes come before all others.
pub(super) struct Scope {
    /// Each node's in-neighbours, with a self loop if the architecture wants one.
    pub adjacency: Arc<Adjacency>,
    /// How many nodes each layer computes.
    pub row_counts: Vec<usize>,
    /// For a GCN, one over the root of each node's degree in the whole graph.
    pub scales: Vec<f32>,
}

impl Scope {
    pub fn whole(graph: &Graph, architecture: Architecture, layers: usize) -> Result<Self> {
        let adjacency = in_neighbours(graph, architecture)?;
        let degrees = graph.ids(Domain::Node).map(|node| adjacency.span(node).len());
        Ok(Self {
            scales: scales(architecture, degrees)?,
            adjacency: adjacency.clone(),
            row_counts: vec![graph.node_count(); layers],
        })
    }

    /// The nodes within `layers` hops of those in `numbering`, which gains the others.
    pub fn around(
        graph: &Graph,
        architecture: Architecture,
        layers: usize,
        numbering: &mut Numbering,
    ) -> Result<Self> {
        let whole = in_neighbours(graph, architecture)?;
        let mut adjacency = Adjacency::default();
        let mut row_counts = Vec::new();
        for _ in 0..layers {
            let hop = row_counts.last().copied().unwrap_or(0)..numbering.nodes().len();
            row_counts.push(hop.end);
            for row in hop {
                for &neighbour in whole.neighbours_of(numbering.nodes()[row]) {
                    memory::push(&mut adjacency.neighbours, numbering.number(neighbour)?)?;
                }
                adjacency.end_row()?;
            }
        }
        row_counts.reverse();
        let degrees = numbering.nodes().iter().map(|&node| whole.span(node).len());
        Ok(Self {
            scales: scales(architecture, degrees)?,
            adjacency: Arc::new(adjacency),
            row_counts,
        })
    }
}

fn in_neighbours(graph: &Graph, architecture: Architecture) -> Result<&Arc<Adjacency>> {
    match architecture {
        Architecture::Gcn | Architecture::Gat => graph.looped(),
        Architecture::Sage | Architecture::Gin => graph.incoming(),
    }
}

fn scales(architecture: Architecture, degrees: impl Iterator<Item = usize>) -> Result<Vec<f32>> {
    match architecture {
        Architecture::Gcn => memory::collect(degrees.map(|degree| (degree as f32).sqrt().recip())),
        _ => Ok(Vec::new()),
    }
}
