//! New numbers for some of a graph's nodes, at a cost that does not depend on the graph's size.

use rustc_hash::FxHashMap;

use crate::{Domain, Error, NodeId, Result, memory};

/// Numbers nodes from 0 in the order in which they are first met.
#[derive(Default)]
pub(crate) struct Numbering {
    numbers: FxHashMap<NodeId, u32>,
    nodes: Vec<NodeId>,
}

impl Numbering {
    pub fn of_distinct(nodes: &[NodeId]) -> Result<Self> {
        let mut numbering = Self::default();
        for (position, &id) in nodes.iter().enumerate() {
            if numbering.number(id)? as usize != position {
                return Err(Error::RepeatedId { domain: Domain::Node, id });
            }
        }
        Ok(numbering)
    }

    pub fn number(&mut self, node: NodeId) -> Result<u32> {
        if let Some(&number) = self.numbers.get(&node) {
            return Ok(number);
        }
        let number = self.nodes.len() as u32;
        let bytes = 2 * size_of::<(NodeId, u32)>() * self.nodes.len();
        self.numbers.try_reserve(1).map_err(|_| Error::OutOfMemory { bytes })?;
        memory::push(&mut self.nodes, node)?;
        self.numbers.insert(node, number);
        Ok(number)
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.numbers.contains_key(&node)
    }

    /// The nodes, by their new numbers.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    pub fn into_nodes(self) -> Vec<NodeId> {
        self.nodes
    }
}
