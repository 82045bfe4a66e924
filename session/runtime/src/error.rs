//! What can go wrong, in words for the model's owner.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::error_kind::{ErrorKind, FileError, Source};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model did not load, or a run did not finish. The session stays usable after any of these.
///
/// [`kind`](Self::kind) says whose fault it is. `source` gives the `io::Error`, the format's own
/// error or the error of a custom op behind it.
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
    #[error(transparent)]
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
    /// Whose fault it is, or what ran out.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Format(error) => {
                error.downcast_ref().map_or(ErrorKind::InvalidModel, |file: &FileError| file.kind)
            }
            Self::InvalidGraph(_) => ErrorKind::InvalidModel,
            Self::UnknownName { .. } | Self::Feed { .. } | Self::Fetch { .. } => {
                ErrorKind::InvalidRequest
            }
            Self::Unsupported(_) => ErrorKind::Unsupported,
            Self::Node(error) => error.kind,
            Self::OutOfMemory => ErrorKind::OutOfMemory,
            Self::Cancelled => ErrorKind::Cancelled,
            Self::TimedOut(_) => ErrorKind::TimedOut,
            Self::Tensor(error) => ErrorKind::of_tensor_error(error),
        }
    }
}

/// For the session's own crates.
#[doc(hidden)]
impl Error {
    pub fn feed(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Feed { name: name.into(), reason: reason.into() }
    }

    pub fn fetch(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Fetch { name: name.into(), reason: reason.into() }
    }

    pub fn format(kind: ErrorKind, message: impl ToString, source: Option<Source>) -> Self {
        Self::Format(Box::new(FileError { kind, message: message.to_string(), source }))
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
    /// Whose fault it is, or what ran out.
    pub kind: ErrorKind,
    /// Its operands' dtypes and shapes, if it got as far as running.
    pub operands: Vec<String>,
    /// The calls, loops and branches around it, innermost first.
    pub callers: Vec<String>,
    pub(crate) source: Option<Arc<dyn std::error::Error + Send + Sync>>,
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

impl std::error::Error for NodeError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// The node of the model that a lowered op came from.
pub struct Origin {
    pub node: String,
    pub op: String,
}

impl Origin {
    pub fn error(&self, kind: ErrorKind, cause: String) -> NodeError {
        let (node, op) = (self.node.clone(), self.op.clone());
        NodeError { node, op, cause, kind, operands: Vec::new(), callers: Vec::new(), source: None }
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
