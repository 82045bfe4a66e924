//! Why a graph file was refused.

use std::io;

/// Why a graph file was refused. Lines count from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum ReadError {
    /// A line that cannot be what it should.
    #[error("line {line}: {problem}")]
    Line { line: u64, problem: String },
    /// Among numeric ids, one that is not a whole number from 0.
    /// [`relabel`](super::ReadOptions::relabel) accepts it as a name.
    #[error("{}{id} is not a node id, which is a whole number from 0", at(*line))]
    NotAnId { line: Option<u64>, id: String },
    /// An id so high that nearly all nodes would be there only to fill the gap: one that implies
    /// more than 2<sup>25</sup> nodes, and more than 16 for each edge. Either
    /// [`relabel`](super::ReadOptions::relabel), or state the
    /// [`node_count`](super::ReadOptions::node_count).
    #[error("{}node id {id} is too large: this file may imply at most {limit} nodes", at(*line))]
    AbsurdId { line: Option<u64>, id: u64, limit: usize },
    /// An id beyond the node count that was given.
    #[error("{}node id {id} is out of range for {node_count} nodes", at(*line))]
    IdOutOfRange { line: Option<u64>, id: u64, node_count: usize },
    /// A header that leaves the choice of [`columns`](super::ReadOptions::columns) open.
    #[error(
        "line {line}: cannot tell which columns of {header} are the source and the destination"
    )]
    UnclearColumns { line: u64, header: String },
    /// Rows without a telling header that may be something else than one edge each.
    /// [`columns`](super::ReadOptions::columns) says that they are edges.
    #[error("line {line}: {text} may be {alternative}, and not a source and a destination")]
    UnclearRows { line: u64, text: String, alternative: &'static str },
    /// A header that only [`bipartite`](super::ReadOptions::bipartite) can settle.
    #[error("line {line}: cannot tell whether {header} names one set of nodes or two")]
    UnclearSets { line: u64, header: String },
    /// A first line that only [`header`](super::ReadOptions::header) can settle.
    #[error("line {line}: {text} may be a header or an edge")]
    UnclearHeader { line: u64, text: String },
    /// A line that only [`comments`](super::ReadOptions::comments) can settle.
    #[error("line {line}: {text} may be a comment or an edge")]
    UnclearComment { line: u64, text: String },
    /// More edges than [`max_edges`](super::ReadOptions::max_edges).
    #[error("the file has more than the limit of {limit} edges")]
    TooManyEdges { limit: usize },
    /// A fault of the file as a whole.
    #[error("{0}")]
    Format(String),
    /// The file could not be read, or not be decompressed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The graph could not be built.
    #[error(transparent)]
    Graph(#[from] crate::Error),
}

fn at(line: Option<u64>) -> String {
    line.map(|line| format!("line {line}: ")).unwrap_or_default()
}

impl From<ndtensor::Error> for ReadError {
    fn from(error: ndtensor::Error) -> Self {
        Self::Graph(error.into())
    }
}
