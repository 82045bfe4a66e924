//! What can go wrong when a graph is built, checked or optimised.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a graph, or in a request made of one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("two nodes are named `{name}`")]
    DuplicateNode { name: String },
    #[error("two tensors are named `{name}`")]
    DuplicateTensor { name: String },
    #[error("input {slot} of `{node}` already comes from `{producer}`")]
    InputTaken { node: String, slot: usize, producer: String },
    #[error("input {slot} of `{node}` ({op}) is not connected")]
    Unconnected { node: String, op: String, slot: usize },
    #[error("`{node}` ({op}) has {count} output(s), but output {index} is used")]
    NoSuchOutput { node: String, op: String, index: usize, count: usize },
    #[error("the graph has a cycle through `{node}` that is not a loop's back edge")]
    Cycle { node: String },
    #[error("result {index} of the graph comes from a node that was removed")]
    ResultRemoved { index: usize },
    #[error("`{node}` ({op}) {problem}")]
    Malformed { node: String, op: String, problem: String },
    #[error("in the body of `{node}`: {error}")]
    InBody { node: String, error: Box<Error> },
    #[error("the tensor `{name}` is fed twice")]
    FedTwice { name: String },
    #[error("there is no pass `{name}` to leave out; the passes are: {}", known.join(", "))]
    UnknownPass { name: String, known: Vec<String> },
    #[error("the pass `{pass}` left the graph invalid: {error}")]
    BrokenByPass { pass: String, error: Box<Error> },
    #[error(
        "the graph is too large to draw as SVG: it needs over {limit} boxes and bends; use DOT"
    )]
    TooLargeToDraw { limit: usize },
    /// A failure in a pass of your own.
    #[error(transparent)]
    Custom(Box<dyn std::error::Error + Send + Sync>),
    #[error("bodies are nested more than {limit} deep")]
    TooDeep { limit: usize },
}

impl Error {
    pub(crate) fn in_body_of(self, node: &str) -> Error {
        match self {
            Error::TooDeep { .. } => self,
            _ => Error::InBody { node: node.to_owned(), error: Box::new(self) },
        }
    }
}
