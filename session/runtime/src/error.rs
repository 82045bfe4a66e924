//! What can go wrong, in words for the model's owner.

use std::fmt;
use std::time::Duration;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model did not load, or a run did not finish. The session stays usable after any of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written, or holds no model.
    #[error(transparent)]
    Format(Box<dyn std::error::Error + Send + Sync>),

    /// The graph cannot be built, run or frozen: it has a cycle, say, or an unconnected input.
    #[error("{0}")]
    InvalidGraph(String),

    /// A feed, fetch, target or signature that the model does not have.
    #[error("{}", unknown_name(kind, name, nearest.as_deref()))]
    #[non_exhaustive]
    UnknownName {
        /// What was looked for: "tensor", "node", "signature" and so on.
        kind: &'static str,
        /// The name as it was given.
        name: String,
        /// The valid name that is most like it.
        nearest: Option<String>,
    },

    /// A feed is missing, or has a dtype or shape that its tensor cannot take.
    #[error("input '{name}' {reason}")]
    #[non_exhaustive]
    Feed {
        /// The tensor's name.
        name: String,
        /// What is wrong.
        reason: String,
    },

    /// A fetched tensor has no value to give.
    #[error("'{name}' cannot be fetched: {reason}")]
    #[non_exhaustive]
    Fetch {
        /// The tensor's name.
        name: String,
        /// What is wrong.
        reason: String,
    },

    /// The fetches need ops, or attributes, that are not supported. All of them are listed.
    #[error("the model needs what is not supported:{}", lines(.0))]
    Unsupported(Vec<NodeError>),

    /// An op failed while it ran.
    #[error("{0}")]
    Node(Box<NodeError>),

    /// The system refused a kernel its working memory.
    #[error("out of memory")]
    OutOfMemory,

    /// The run was cancelled.
    #[error("the run was cancelled")]
    Cancelled,

    /// The run took longer than it was allowed to.
    #[error("the run timed out after {0:?}")]
    TimedOut(Duration),

    /// A tensor could not be made or read. It lets `?` serve for feeds and results too.
    #[error(transparent)]
    Tensor(#[from] ndtensor::Error),
}

impl Error {
    pub fn feed(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Feed { name: name.into(), reason: reason.into() }
    }

    pub fn fetch(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Fetch { name: name.into(), reason: reason.into() }
    }

    pub fn format(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Format(error.into())
    }

    pub fn unknown_name<'a>(
        kind: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        // Edit distance is quadratic, and nobody mistypes a name that is this long.
        const MAX_LEN: usize = 512;
        let wanted = name.to_lowercase();
        let nearest = known
            .into_iter()
            .filter(|candidate| candidate.len().max(name.len()) <= MAX_LEN)
            .min_by_key(|candidate| strsim::osa_distance(&wanted, &candidate.to_lowercase()));
        Self::UnknownName { kind, name: name.to_owned(), nearest: nearest.map(str::to_owned) }
    }
}

impl From<graphpass::Error> for Error {
    fn from(error: graphpass::Error) -> Self {
        Self::InvalidGraph(error.to_string())
    }
}

/// A fault at one node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeError {
    /// The node's name in the model. An inlined function's nodes are called `call/node`.
    pub node: String,
    /// Its op's name in the model.
    pub op: String,
    /// What went wrong.
    pub cause: String,
    /// Its operands' dtypes and shapes, if it got as far as running.
    pub operands: Vec<String>,
    /// The calls, loops and branches around it, innermost first.
    pub callers: Vec<String>,
}

impl fmt::Display for NodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node '{}' ({}): {}", self.node, self.op, self.cause)?;
        if !self.operands.is_empty() {
            write!(f, "\n  operands: {}", self.operands.join(", "))?;
        }
        self.callers.iter().try_for_each(|caller| write!(f, "\n  inside '{caller}'"))
    }
}

impl std::error::Error for NodeError {}

/// The node of the model that a lowered op came from.
pub struct Origin {
    pub node: String,
    pub op: String,
}

impl Origin {
    pub fn error(&self, cause: String) -> NodeError {
        let (node, op) = (self.node.clone(), self.op.clone());
        NodeError { node, op, cause, operands: Vec::new(), callers: Vec::new() }
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' ({})", self.node, self.op)
    }
}

fn unknown_name(kind: &str, name: &str, nearest: Option<&str>) -> String {
    match nearest {
        Some(nearest) => format!("the model has no {kind} '{name}'; the nearest is '{nearest}'"),
        None => format!("the model has no {kind} '{name}'"),
    }
}

fn lines(faults: &[NodeError]) -> String {
    faults.iter().map(|fault| format!("\n- {fault}")).collect()
}
