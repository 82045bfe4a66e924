//! What can go wrong with a graph, its features and the messages between them.

use std::fmt::Write;

use ndtensor::DType;

use crate::{Domain, NodeId};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on a graph was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// An id that the graph does not have.
    #[error("there is no {domain} {id}: the graph has {count} {domain}s, numbered from 0")]
    NoSuchId { domain: Domain, id: u32, count: usize },
    /// An id that may be given only once.
    #[error("{domain} {id} is given twice")]
    RepeatedId { domain: Domain, id: u32 },
    /// More nodes or edges than 32-bit ids can number.
    #[error("a graph can have at most {} {domain}s", u32::MAX)]
    TooMany { domain: Domain },
    /// The lists of sources and of destinations differ in length.
    #[error("there are {sources} sources for {destinations} destinations")]
    UnpairedEnds { sources: usize, destinations: usize },
    /// A matrix that is no graph's adjacency matrix.
    #[error("an adjacency matrix is square, but this one is {rows} by {columns}")]
    NotSquare { rows: usize, columns: usize },
    /// There is no topological order. Each of `nodes` has an edge to the next, and the last one to
    /// the first.
    #[error("the graph has a cycle: {}", show_cycle(nodes))]
    Cycle { nodes: Vec<NodeId> },
    /// A name that is no feature's.
    #[error("there is no {domain} feature {name:?}; the {domain} features are {known:?}")]
    NoSuchFeature { domain: Domain, name: String, known: Vec<String> },
    /// A tensor whose first axis does not count the nodes or edges that it is for.
    #[error("{name:?} has shape {shape:?}, but needs one row for each of {rows} {domain}s")]
    RowCount { domain: Domain, name: String, shape: Vec<usize>, rows: usize },
    /// A feature that is not of the type needed.
    #[error("{name:?} is {found}, but {expected} is needed")]
    DType { name: String, expected: DType, found: DType },
    /// Networks, gradients and means compute in `f32` or `f64`.
    #[error("{name:?} is {found}, but float32 or float64 is needed")]
    NotFloat { name: String, found: DType },
    /// Rows that do not have the shape of those that they are to stand among.
    #[error("{name:?} has rows of shape {expected:?}, but got one of shape {found:?}")]
    RowShape { name: String, expected: Vec<usize>, found: Vec<usize> },
    /// Operands whose rows do not go together, or would give too large a message.
    #[error("cannot compute the message {message}: {problem}")]
    Message { message: String, problem: String },
    /// Something that was given, and does not suit its use.
    #[error("{name} {problem}")]
    Argument { name: String, problem: String },
    /// A type of nodes or of edges that a heterogeneous graph does not have.
    #[error("there is no {domain} type {name:?}; the {domain} types are {known:?}")]
    NoSuchType { domain: Domain, name: String, known: Vec<String> },
    /// A message of integers, or their reduction, has no value in their type.
    #[error("{name:?} overflows {dtype}, or is divided by zero")]
    Overflow { name: String, dtype: DType },
    /// Propagation ran out of steps.
    #[error("{changed} nodes still change after {steps} steps")]
    NotStable { steps: usize, changed: usize },
    /// Weights that do not make the network asked for.
    #[error("{0}")]
    Weights(String),
    /// A head whose weights fit more than one kind of jumping knowledge.
    #[error(
        "the weights have the head \"lin.weight\", but do not tell whether its jumping knowledge is max or last"
    )]
    UnclearJump,
    /// A graph without the edge feature [`EDGE_TYPE`](crate::EDGE_TYPE).
    #[error("an R-GCN needs a type for each edge")]
    NoEdgeTypes,
    /// Training has diverged, or the inputs hold a NaN.
    #[error(
        "the loss is {loss} in epoch {epoch}; lower the learning rate, or look for NaN and huge values in the inputs"
    )]
    Diverged { epoch: usize, loss: f64 },
    /// A [`WEIGHT`](crate::WEIGHT) other than 1, where the network has no place for it.
    #[error("the graph has edge weights, which a {network} does not take")]
    UnusedEdgeWeights { network: &'static str },
    /// Edge weights that a GCN cannot normalise by.
    #[error(
        "the weights of the edges into node {node} add up to {degree}, \
         but a GCN needs a finite sum of 0 or more"
    )]
    WeightedDegree { node: NodeId, degree: f32 },
    /// A sample whose hops are not the network's.
    #[error("a sample needs a fanout for each of {layers} layers, but got {fanouts}")]
    FanoutCount { fanouts: usize, layers: usize },
    /// Input features that are not what a layer was trained on.
    #[error("the weights take {expected} features for each node, but got shape {shape:?}")]
    InputWidth { expected: usize, shape: Vec<usize> },
    /// The allocator refused.
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
    /// An operation on a tensor failed.
    #[error(transparent)]
    Tensor(#[from] ndtensor::Error),
    /// One of your closures failed; see [`Error::custom`].
    #[error(transparent)]
    Custom(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps an error or a message of your own, for a closure to return.
    pub fn custom(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Custom(error.into())
    }

    pub(crate) fn argument(name: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Argument { name: name.into(), problem: problem.into() }
    }
}

fn show_cycle(nodes: &[NodeId]) -> String {
    const SHOWN: usize = 12;
    let mut text = String::new();
    for node in nodes.iter().take(SHOWN) {
        let _ = write!(text, "{node} -> ");
    }
    if nodes.len() > SHOWN {
        let _ = write!(text, "({} more) -> ", nodes.len() - SHOWN);
    }
    text + &nodes.first().map(NodeId::to_string).unwrap_or_default()
}

/// Some names for a message.
pub(crate) fn list<'a>(mut names: impl Iterator<Item = &'a String>) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&String> = names.by_ref().take(SHOWN).collect();
    match names.count() {
        0 => format!("{shown:?}"),
        more => format!("{shown:?} and {more} more"),
    }
}
