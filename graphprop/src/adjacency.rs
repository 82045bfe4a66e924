//! Edges grouped by one of their ends, in compressed sparse rows.

use std::ops::Range;

use crate::{Domain, EdgeId, Error, NodeId, Result, memory};

/// Up to this many edges are sorted in one go.
const DIRECT_EDGES: usize = 1 << 17;
const BAND_EDGES: usize = 1 << 15;
/// A band collects this many edges before they go to memory, and all those must stay in the cache.
const RUN: usize = 64;
const MAX_BANDS: usize = 512;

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
        let mut index = Self {
            offsets: memory::zeroed(node_count.saturating_add(1))?,
            neighbours: memory::zeroed(near.len())?,
            edges: memory::zeroed(near.len())?,
        };
        let Self { offsets, neighbours, edges } = &mut index;
        let entries = near.iter().zip(far).zip(0..near.len() as EdgeId);
        let entries = entries.map(|((&row, &neighbour), edge)| (row, neighbour, edge));
        if near.len() <= DIRECT_EDGES {
            sort(entries, 0, offsets, neighbours, edges);
            return Ok(index);
        }

        // One sort would miss the cache at each write. So the edges first go to bands of rows, and
        // each band is sorted while it fits the cache.
        let bands = (near.len() / BAND_EDGES).min(MAX_BANDS);
        let shift = node_count.div_ceil(bands).next_power_of_two().ilog2().min(31);
        let mut next = vec![0; (node_count >> shift) + 2];
        near.iter().for_each(|&row| next[(row >> shift) as usize + 1] += 1);
        (1..next.len()).for_each(|band| next[band] += next[band - 1]);
        let (starts, mut rows) = (next.clone(), memory::zeroed::<NodeId>(near.len())?);
        [&rows[..], neighbours, edges].into_iter().for_each(ndtensor::prefer_huge_pages);
        let mut runs = memory::collect(next.iter().map(|_| [[0; RUN]; 3]))?;
        let mut flush = |run: &[[u32; RUN]; 3], start: usize, end: usize| {
            let from = start.max((end - 1) / RUN * RUN);
            for (all, some) in [&mut rows[..], neighbours, edges].into_iter().zip(run) {
                all[from..end].copy_from_slice(&some[from % RUN..][..end - from]);
            }
        };
        for (row, neighbour, edge) in entries {
            let band = (row >> shift) as usize;
            let (run, at) = (&mut runs[band], next[band] % RUN);
            (run[0][at], run[1][at], run[2][at]) = (row & ((1 << shift) - 1), neighbour, edge);
            next[band] += 1;
            if at == RUN - 1 {
                flush(run, starts[band], next[band]);
            }
        }
        for band in (0..next.len()).filter(|&band| next[band] > starts[band]) {
            flush(&runs[band], starts[band], next[band]);
        }
        let mut band = Vec::new();
        for (offsets, ends) in offsets.chunks_mut(1 << shift).zip(starts.windows(2)) {
            let (span, start) = (ends[0]..ends[1], ends[0] as u32);
            band.clear();
            memory::extend(&mut band, span.map(|at| (rows[at], neighbours[at], edges[at])))?;
            sort(band.iter().copied(), start, offsets, neighbours, edges);
        }
        Ok(index)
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

/// Writes entries of (row, neighbour, edge) by row from `start` on. `offsets` begin as zeros.
fn sort(
    entries: impl DoubleEndedIterator<Item = (u32, NodeId, EdgeId)> + Clone,
    start: u32,
    offsets: &mut [u32],
    neighbours: &mut [NodeId],
    edges: &mut [EdgeId],
) {
    entries.clone().for_each(|(row, _, _)| offsets[row as usize] += 1);
    let mut end = start;
    for offset in &mut *offsets {
        end += *offset;
        *offset = end;
    }
    // Filling each row from its end leaves every offset at its row's start.
    for (row, neighbour, edge) in entries.rev() {
        let slot = &mut offsets[row as usize];
        *slot -= 1;
        (neighbours[*slot as usize], edges[*slot as usize]) = (neighbour, edge);
    }
}

impl Default for Adjacency {
    fn default() -> Self {
        Self { offsets: vec![0], neighbours: Vec::new(), edges: Vec::new() }
    }
}
