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
    #[error("there is no pass `{name}` on the list; the passes are: {}", known.join(", "))]
    UnknownPass { name: String, known: Vec<String> },
    #[error("the pass `{pass}` left the graph invalid: {error}")]
    BrokenByPass { pass: String, error: Box<Error> },
    /// A pass failed, at this node if it looks at one at a time.
    #[error("the pass `{pass}` failed{}: {error}", at(node.as_deref()))]
    InPass { pass: String, node: Option<String>, error: Box<Error> },
    #[error("line {line}: {problem}")]
    Syntax { line: usize, problem: String },
    #[error(
        "the graph is too large to draw as SVG: it needs over {limit} boxes and bends; use DOT"
    )]
    TooLargeToDraw { limit: usize },
    /// A failure in a pass of your own.
    #[error(transparent)]
    Custom(#[from] Box<dyn std::error::Error + Send + Sync>),
    #[error("bodies are nested more than {limit} deep")]
    TooDeep { limit: usize },
}

impl Error {
    /// A [`Custom`](Self::Custom) error from a message or from any other error.
    pub fn custom(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Error::Custom(error.into())
    }

    /// The error itself, without the body and the pass that it happened in.
    ///
    /// ```
    /// # use graphpass::{Error, Graph, NamedOp, PassManager};
    /// let mut graph: Graph<NamedOp> = "x = Input(); results: x".parse()?;
    /// let mut passes = PassManager::new().node_fn("fussy", |_, _, _| Err(Error::custom("no")));
    ///
    /// let error = passes.run(&mut graph).unwrap_err();
    /// assert_eq!(error.to_string(), "the pass `fussy` failed at `x`: no");
    /// assert!(matches!(error.innermost(), Error::Custom(_)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn innermost(&self) -> &Error {
        match self {
            Error::InBody { error, .. }
            | Error::InPass { error, .. }
            | Error::BrokenByPass { error, .. } => error.innermost(),
            _ => self,
        }
    }

    pub(crate) fn in_pass(self, pass: &str, node: Option<&str>) -> Error {
        match self {
            Error::TooDeep { .. } | Error::InPass { .. } => self,
            _ => {
                Error::InPass { pass: pass.into(), node: node.map(Into::into), error: self.into() }
            }
        }
    }

    pub(crate) fn in_body_of(self, node: &str) -> Error {
        match self {
            Error::TooDeep { .. } => self,
            _ => Error::InBody { node: node.to_owned(), error: Box::new(self) },
        }
    }
}

/// Lets a pass use `?` on its work with tensors.
impl From<ndtensor::Error> for Error {
    fn from(error: ndtensor::Error) -> Self {
        Error::custom(error)
    }
}

fn at(node: Option<&str>) -> String {
    node.map(|node| format!(" at `{node}`")).unwrap_or_default()
}
