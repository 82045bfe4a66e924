//! The arguments of a traversal, which `traverse` and `propagate` share.

use anyhow::Result;
use graphprop::{DfsOptions, Direction, Frontiers, Graph, NodeId};

use crate::UsageError;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Traversal {
    /// Nodes by their distance from the sources
    BfsNodes,
    /// The edge that first reaches each node, level by level
    BfsEdges,
    /// Nodes, each after all its predecessors
    Topo,
    /// The edges of a depth-first search from each source
    DfsEdges,
}

#[derive(clap::Args)]
pub struct WalkArgs {
    /// A node to start from, by its number from 0 or by its name; may be repeated
    #[arg(long = "source", value_name = "N")]
    pub sources: Vec<String>,
    /// Walk against the edges; messages still flow along them
    #[arg(long)]
    reverse: bool,
    /// Depth first: take each tree edge again once its subtree is done (label 1)
    #[arg(long)]
    reverse_edges: bool,
    /// Depth first: take edges to visited nodes too (label 2)
    #[arg(long)]
    nontree_edges: bool,
}

impl WalkArgs {
    /// Makes sure that the arguments suit the traversal, or its absence.
    pub fn check(&self, traversal: Option<Traversal>) -> Result<(), UsageError> {
        let needs_sources = traversal.is_some_and(|traversal| traversal != Traversal::Topo);
        let problem = if needs_sources && self.sources.is_empty() {
            "this --order needs at least one --source"
        } else if !needs_sources && !self.sources.is_empty() {
            "this --order covers the whole graph, and takes no --source"
        } else if (self.reverse_edges || self.nontree_edges)
            && traversal != Some(Traversal::DfsEdges)
        {
            "--reverse-edges and --nontree-edges need a depth-first --order"
        } else if self.reverse && traversal.is_none() {
            "--reverse turns a traversal round, and --order all has none"
        } else {
            return Ok(());
        };
        Err(UsageError(problem.into()))
    }

    pub fn frontiers(
        &self,
        traversal: Traversal,
        graph: &Graph,
        sources: &[NodeId],
    ) -> Result<Frontiers> {
        let direction = if self.reverse { Direction::Reverse } else { Direction::Forward };
        Ok(match traversal {
            Traversal::BfsNodes => graph.bfs_nodes(sources, direction)?,
            Traversal::BfsEdges => graph.bfs_edges(sources, direction)?,
            Traversal::Topo => graph.topological_nodes(direction)?,
            Traversal::DfsEdges => {
                let options =
                    DfsOptions::new().direction(direction).reverse_edges(self.reverse_edges);
                graph.dfs_edges(sources, options.nontree_edges(self.nontree_edges))?
            }
        })
    }
}
