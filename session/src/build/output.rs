//! The handles that a builder gives out, and running them.

use std::fmt;

use ndtensor::{DType, Tensor};

use super::GraphBuilder;
use super::draft::{Edge, Place};
use super::shapes::Known;
use crate::{Error, ErrorKind, Request, Result, Session};

/// Stands for a tensor of the graph that is being built.
///
/// `+`, `-`, `*` and `/` work on it, with broadcasting, and a plain number takes the dtype of the
/// other side. Its methods are named after TensorFlow's functions, and do what those do.
#[derive(Clone, Copy)]
#[must_use]
pub struct Output<'g> {
    pub(super) builder: &'g GraphBuilder,
    /// `None` after a mistake.
    pub(super) edge: Option<Edge>,
}

/// Stands for a node that is run for its effect.
#[derive(Clone, Copy)]
#[must_use]
pub struct Operation<'g> {
    pub(super) builder: &'g GraphBuilder,
    /// `None` after a mistake.
    pub(super) place: Option<Place>,
}

impl<'g> Output<'g> {
    /// Gives this tensor's node a name, by which a session or a saved file knows it.
    #[track_caller]
    pub fn named(self, name: &str) -> Self {
        let _ = self.operation().named(name);
        self
    }

    /// The tensor's name, such as `y:0`.
    pub fn name(self) -> Result<String> {
        Ok(format!("{}:{}", self.operation().name()?, self.edge.map_or(0, |edge| edge.index)))
    }

    /// The element type, unless this is a resource or a list, or follows from a mistake.
    pub fn dtype(self) -> Option<DType> {
        self.edge?.data_type.dtype()
    }

    /// The dimensions as far as they are known before a run, with -1 for the others. `None` if
    /// even the rank is unknown.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let x = g.placeholder("x", session::DType::F32, &[-1, 64]);
    /// assert_eq!(x.matmul(g.zeros([64, 3])).static_shape(), Some(vec![-1, 3]));
    /// ```
    pub fn static_shape(self) -> Option<Vec<i64>> {
        self.dtype().and(self.known().sizes())
    }

    pub(super) fn known(self) -> Known {
        self.edge.map(|edge| self.builder.draft.borrow().known(edge)).unwrap_or_default()
    }

    /// The node that makes this tensor.
    pub fn operation(self) -> Operation<'g> {
        Operation { builder: self.builder, place: self.edge.map(|edge| edge.place) }
    }

    /// Computes the tensor.
    pub fn eval(self, session: &Session) -> Result<Tensor> {
        self.eval_with(session, &[])
    }

    /// Computes the tensor from these values of others, usually placeholders.
    pub fn eval_with(self, session: &Session, feeds: &[(Output<'g>, Tensor)]) -> Result<Tensor> {
        self.operation().name_in(session)?;
        Ok(run(session, Request::new().fetch(self.name()?), feeds)?.remove(0))
    }
}

impl<'g> Operation<'g> {
    /// Gives the node a name, by which a session or a saved file knows it.
    #[track_caller]
    pub fn named(self, name: &str) -> Self {
        let mut draft = self.builder.draft.borrow_mut();
        draft.note_caller();
        if let Some(Err(mistake)) = self.place.map(|place| draft.rename(place, name)) {
            draft.fail(mistake);
        }
        self
    }

    /// The node's name.
    pub fn name(self) -> Result<String> {
        let draft = self.builder.draft.borrow();
        draft.check().map_err(Error::InvalidGraph)?;
        let place = self.place.expect("only a mistake leaves a handle empty");
        draft.name(place).map(str::to_owned).map_err(Error::InvalidGraph)
    }

    /// Runs the node.
    pub fn run(self, session: &Session) -> Result<()> {
        self.run_with(session, &[])
    }

    /// Runs the node, with these values of tensors, usually placeholders.
    pub fn run_with(self, session: &Session, feeds: &[(Output<'g>, Tensor)]) -> Result<()> {
        run(session, Request::new().target(self.name_in(session)?), feeds).map(drop)
    }

    /// The node's name, if the session knows it.
    pub(super) fn name_in(self, session: &Session) -> Result<String> {
        let name = self.name()?;
        if session.model().graph().find(&name).is_none() {
            let reason = format!(
                "the session lacks '{name}', as it holds the graph that it was started with: \
                 add and name all nodes before calling `session()`"
            );
            return Err(Error::format(ErrorKind::InvalidRequest, reason, None));
        }
        Ok(name)
    }
}

fn run(
    session: &Session,
    mut request: Request,
    feeds: &[(Output<'_>, Tensor)],
) -> Result<Vec<Tensor>> {
    for (output, _) in feeds {
        output.operation().name_in(session)?;
        request = request.feed(output.name()?);
    }
    let values: Vec<Tensor> = feeds.iter().map(|(_, value)| value.clone()).collect();
    session.prepare(&request)?.run(&values)
}

impl fmt::Debug for Output<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Output").field(&self.name().ok()).field(&self.dtype()).finish()
    }
}

impl fmt::Debug for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Operation").field(&self.name().ok()).finish()
    }
}
