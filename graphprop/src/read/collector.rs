//! Collects a file's edges, however many there turn out to be, and settles the node count.

use std::collections::HashMap;

use chunked_array::ChunkedArray;

use super::{GraphFile, ReadError, ReadOptions};
use crate::{Domain, Error, Graph, NODE_TYPE, NodeId, memory};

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

/// Which end of an edge an id stands at.
#[derive(Clone, Copy)]
pub(super) enum End {
    Source,
    Destination,
}

pub(super) struct Collector<'a> {
    options: &'a ReadOptions,
    pub sources: Column<NodeId>,
    pub destinations: Column<NodeId>,
    /// The second has the destinations of a bipartite file.
    sets: [NodeSet; 2],
    /// What a bipartite file calls its sets.
    sides: Option<[String; 2]>,
}

#[derive(Default)]
struct NodeSet {
    /// The highest id so far, and its line.
    highest: Option<(u64, Option<u64>)>,
    names: HashMap<Box<str>, NodeId>,
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a ReadOptions, sides: Option<[String; 2]>) -> Self {
        let (sources, destinations) = (Column::new(), Column::new());
        Self { options, sources, destinations, sets: Default::default(), sides }
    }

    pub fn max_edges(&self) -> usize {
        self.options.max_edges.unwrap_or(usize::MAX).min(u32::MAX as usize)
    }

    /// The node of a numeric id, within its set. Nothing is allocated for it here.
    pub fn node(&mut self, end: End, id: u64, line: Option<u64>) -> Result<NodeId, ReadError> {
        if self.set(end).highest.is_none_or(|(highest, _)| id > highest) {
            if let Some(node_count) = self.options.node_count.filter(|&count| id >= count as u64) {
                return Err(ReadError::IdOutOfRange { line, id, node_count });
            }
            if id >= u64::from(NodeId::MAX) {
                return Err(ReadError::AbsurdId { line, id, limit: NodeId::MAX as usize });
            }
            self.set(end).highest = Some((id, line));
        }
        Ok(id as NodeId)
    }

    /// The node of a name, which is the next one if the name is new.
    pub fn named_node(
        &mut self,
        end: End,
        name: &str,
        line: Option<u64>,
    ) -> Result<NodeId, ReadError> {
        if let Some(&node) = self.set(end).names.get(name) {
            return Ok(node);
        }
        let count = self.set(end).names.len();
        let (node, names) = (self.node(end, count as u64, line)?, &mut self.set(end).names);
        let (bytes, mut owned) = (2 * size_of::<(Box<str>, NodeId)>() * count, String::new());
        owned
            .try_reserve_exact(name.len())
            .and(names.try_reserve(1))
            .map_err(|_| Error::OutOfMemory { bytes })?;
        owned.push_str(name);
        names.insert(owned.into(), node);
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
        let plausible = self.sources.len().saturating_mul(NODES_PER_EDGE).max(PLAUSIBLE_NODES);
        let count = |set: &NodeSet| match set.highest {
            Some((id, line)) if id >= plausible as u64 && self.options.node_count.is_none() => {
                Err(ReadError::AbsurdId { line, id, limit: plausible })
            }
            highest => Ok(highest.map_or(0, |(id, _)| id + 1)),
        };
        let (first, second) = (count(&self.sets[0])?, count(&self.sets[1])?);
        let node_count = self.options.node_count.map_or(first + second, |count| count as u64);
        if first + second > node_count {
            return Err(ReadError::Format(format!(
                "the sets have {first} and {second} nodes, which is more than {node_count}"
            )));
        }
        let end =
            NodeId::try_from(node_count).map_err(|_| Error::TooMany { domain: Domain::Node })?;
        let mut destinations = self.destinations.into_vec()?;
        if self.sides.is_some() {
            destinations.iter_mut().for_each(|node| *node += first as NodeId);
        }
        let graph = Graph::from_edge_index(end as usize, self.sources.into_vec()?, destinations)?;

        let named = self.sets.iter().map(|set| set.names.len()).sum();
        let mut names = memory::collect(std::iter::repeat_n(String::new(), named))?;
        for (set, start) in self.sets.into_iter().zip([0, first as usize]) {
            set.names
                .into_iter()
                .for_each(|(name, node)| names[start + node as usize] = name.into());
        }
        let mut file = GraphFile::of(graph, (!names.is_empty()).then_some(names));
        if let Some(sides) = self.sides {
            let types = memory::collect((0..end).map(|node| u32::from(node >= first as NodeId)))?;
            file.graph.node_data_mut().insert(NODE_TYPE, types.into())?;
            file.node_types =
                sides.into_iter().zip([0..first as NodeId, first as NodeId..end]).collect();
        }
        Ok(file)
    }

    fn set(&mut self, end: End) -> &mut NodeSet {
        &mut self.sets[if self.sides.is_some() { end as usize } else { 0 }]
    }
}
