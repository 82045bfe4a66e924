//! Edges grouped by one of their ends, in compressed sparse rows.

use std::ops::Range;

use crate::{Domain, EdgeId, Error, NodeId, Result, memory};

/// For each row, its edges in ascending id order and the node at the far end of each.
#[derive(Clone, Debug)]
pub(crate) struct Adjacency {
    /// Row `r` owns the entries `offsets[r]..offsets[r + 1]`.
    pub offsets: Vec<u32>,
    pub neighbours: Vec<NodeId>,
    pub edges: Vec<EdgeId>,
}

impl Adjacency {
    /// Groups edge `e` under `near[e]` with a counting sort, which keeps edge order.
    pub fn group(node_count: usize, near: &[NodeId], far: &[NodeId]) -> Result<Self> {
        let mut offsets = memory::zeroed::<u32>(node_count + 1)?;
        for &node in near {
            offsets[node as usize] += 1;
        }
        let mut end = 0;
        for offset in &mut offsets {
            end += *offset;
            *offset = end;
        }
        // Filling each row from its end leaves every offset at its row's start.
        let mut neighbours = memory::zeroed(near.len())?;
        let mut edges = memory::zeroed(near.len())?;
        for (edge, (&node, &neighbour)) in near.iter().zip(far).enumerate().rev() {
            let slot = &mut offsets[node as usize];
            *slot -= 1;
            neighbours[*slot as usize] = neighbour;
            edges[*slot as usize] = edge as EdgeId;
        }
        Ok(Self { offsets, neighbours, edges })
    }

    pub fn span(&self, row: u32) -> Range<usize> {
        self.offsets[row as usize] as usize..self.offsets[row as usize + 1] as usize
    }

    pub fn neighbours_of(&self, row: u32) -> &[NodeId] {
        &self.neighbours[self.span(row)]
    }

    pub fn edges_of(&self, row: u32) -> &[EdgeId] {
        &self.edges[self.span(row)]
    }

    /// The label of each entry's row, given those of the rows.
    pub fn spread(offsets: &[u32], labels: impl Iterator<Item = u32>) -> Result<Vec<u32>> {
        let mut spread = memory::with_capacity((offsets[offsets.len() - 1] - offsets[0]) as usize)?;
        for (ends, label) in offsets.windows(2).zip(labels) {
            spread.extend(std::iter::repeat_n(label, (ends[1] - ends[0]) as usize));
        }
        Ok(spread)
    }

    /// Makes a row of the entries that were added since the last one.
    pub fn end_row(&mut self) -> Result<()> {
        let end = u32::try_from(self.neighbours.len());
        memory::push(&mut self.offsets, end.map_err(|_| Error::TooMany { domain: Domain::Edge })?)
    }

    pub fn clear(&mut self) {
        self.offsets.truncate(1);
        self.neighbours.clear();
        self.edges.clear();
    }
}

impl Default for Adjacency {
    fn default() -> Self {
        Self { offsets: vec![0], neighbours: Vec::new(), edges: Vec::new() }
    }
}
