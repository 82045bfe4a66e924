//! Built-in messages, reductions and traversals, by the words of the `graphprop` command.

use graphprop::{
    DfsOptions, Direction, Frontiers, Graph, Message, NodeId, Reducer, Reduction, Rule,
};
use pyo3::prelude::*;

use crate::error::{Error, Result};

/// What the features are called, also in errors.
pub const NODE_FEATURE: &str = "features";
pub const EDGE_FEATURE: &str = "edge_features";

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Walk {
    order: String,
    sources: Vec<NodeId>,
    reverse: bool,
    reverse_edges: bool,
    nontree_edges: bool,
}

impl Walk {
    pub fn frontiers(&self, graph: &Graph) -> Result<Frontiers> {
        let direction = if self.reverse { Direction::Reverse } else { Direction::Forward };
        Ok(match &*self.order {
            "bfs" => graph.bfs_nodes(&self.sources, direction)?,
            "bfs-edges" => graph.bfs_edges(&self.sources, direction)?,
            "topo" => graph.topological_nodes(direction)?,
            "dfs" => {
                let options = DfsOptions::new().direction(direction);
                let options = options.reverse_edges(self.reverse_edges);
                graph.dfs_edges(&self.sources, options.nontree_edges(self.nontree_edges))?
            }
            other => return Err(Error::choice("order", other, "bfs, bfs-edges, topo or dfs")),
        })
    }
}

/// The names of a message, a reduction and an update.
#[derive(FromPyObject)]
pub struct Words(String, String, String);

impl Words {
    pub fn rule(&self, row_shape: &[usize]) -> Result<Rule<'static>> {
        let Self(name, reduce, update) = self;
        let unknown = || Error::choice("message", name, "copy_u, copy_e or a name like u_mul_e");
        let message = Message::from_name(name, NODE_FEATURE, EDGE_FEATURE).ok_or_else(unknown)?;
        let unknown = || Error::choice("reduce", reduce, "sum, mean, max or min");
        let reduce = reduction(reduce).ok_or_else(unknown)?;
        if update == "replace" {
            return Ok(Rule::new(message, Reducer::store(NODE_FEATURE, reduce)));
        }
        let unknown = || Error::choice("update", update, "replace, add, mean, max or min");
        let reducer =
            Reducer::combine(NODE_FEATURE, reduce, reduction(update).ok_or_else(unknown)?);
        Ok(Rule::new(message.broadcast_to(row_shape), reducer))
    }
}

pub fn reduction(name: &str) -> Option<Reduction> {
    match name {
        "sum" | "add" => Some(Reduction::Sum),
        "mean" => Some(Reduction::Mean),
        "max" => Some(Reduction::Max),
        "min" => Some(Reduction::Min),
        _ => None,
    }
}
