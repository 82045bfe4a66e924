//! Collects a file's edges, however many there turn out to be, and settles the node count.

use std::collections::HashMap;

use chunked_array::ChunkedArray;

use super::{GraphFile, ReadError, ReadOptions};
use crate::{Error, Graph, NodeId, memory};

const CHUNK_SIZE: usize = 1 << 16;
/// A file may imply this many nodes, or `NODES_PER_EDGE` for each edge if that is more.
const PLAUSIBLE_NODES: usize = 1 << 25;
const NODES_PER_EDGE: usize = 16;

/// A stream of values, kept in chunks so that growing never copies them.
pub(super) struct Column<T>(ChunkedArray<T>);

impl<T> Column<T> {
    pub fn new() -> Self {
        Self(ChunkedArray::new(CHUNK_SIZE).expect("the chunk size is small, and not zero"))
    }

    pub fn push(&mut self, value: T) -> Result<(), Error> {
        self.0
            .try_push(value)
            .map_err(|_| Error::OutOfMemory { bytes: CHUNK_SIZE * size_of::<T>() })
    }

    pub fn into_vec(self) -> Result<Vec<T>, Error> {
        let bytes = self.0.len() * size_of::<T>();
        self.0.into_vec().map_err(|_| Error::OutOfMemory { bytes })
    }
}

impl<T> std::ops::Deref for Column<T> {
    type Target = ChunkedArray<T>;

    fn deref(&self) -> &ChunkedArray<T> {
        &self.0
    }
}

pub(super) struct Collector<'a> {
    options: &'a ReadOptions,
    pub sources: Column<NodeId>,
    pub destinations: Column<NodeId>,
    /// The highest id so far, and its line.
    highest: Option<(u64, Option<u64>)>,
    names: HashMap<Box<str>, NodeId>,
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        let (sources, destinations) = (Column::new(), Column::new());
        Self { options, sources, destinations, highest: None, names: HashMap::new() }
    }

    pub fn max_edges(&self) -> usize {
        self.options.max_edges.unwrap_or(usize::MAX).min(u32::MAX as usize)
    }

    /// The node of a numeric id. Nothing is allocated for it here.
    pub fn node(&mut self, id: u64, line: Option<u64>) -> Result<NodeId, ReadError> {
        if self.highest.is_none_or(|(highest, _)| id > highest) {
            if let Some(node_count) = self.options.node_count.filter(|&count| id >= count as u64) {
                return Err(ReadError::IdOutOfRange { line, id, node_count });
            }
            if id >= u64::from(NodeId::MAX) {
                return Err(ReadError::AbsurdId { line, id, limit: NodeId::MAX as usize });
            }
            self.highest = Some((id, line));
        }
        Ok(id as NodeId)
    }

    /// The node of a name, which is the next one if the name is new.
    pub fn named_node(&mut self, name: &str, line: Option<u64>) -> Result<NodeId, ReadError> {
        if let Some(&node) = self.names.get(name) {
            return Ok(node);
        }
        let node = self.node(self.names.len() as u64, line)?;
        let bytes = 2 * size_of::<(Box<str>, NodeId)>() * self.names.len();
        let mut owned = String::new();
        owned
            .try_reserve_exact(name.len())
            .and(self.names.try_reserve(1))
            .map_err(|_| Error::OutOfMemory { bytes })?;
        owned.push_str(name);
        self.names.insert(owned.into(), node);
        Ok(node)
    }

    pub fn push(&mut self, source: NodeId, destination: NodeId) -> Result<(), ReadError> {
        if self.sources.len() >= self.max_edges() {
            return Err(ReadError::TooManyEdges { limit: self.max_edges() });
        }
        self.sources.push(source)?;
        Ok(self.destinations.push(destination)?)
    }

    pub fn finish(self) -> Result<GraphFile, ReadError> {
        let limit = self.sources.len().saturating_mul(NODES_PER_EDGE).max(PLAUSIBLE_NODES);
        let node_count = match (self.options.node_count, self.highest) {
            (Some(count), _) => count,
            (None, None) => 0,
            (None, Some((id, line))) if id >= limit as u64 => {
                return Err(ReadError::AbsurdId { line, id, limit });
            }
            (None, Some((id, _))) => id as usize + 1,
        };
        let graph = Graph::from_edge_index(
            node_count,
            self.sources.into_vec()?,
            self.destinations.into_vec()?,
        )?;

        let mut names = memory::collect(std::iter::repeat_n(String::new(), self.names.len()))?;
        for (name, node) in self.names {
            names[node as usize] = name.into();
        }
        let names = (!names.is_empty()).then_some(names);
        Ok(GraphFile { graph, names })
    }
}
