//! What a node makes of its messages, and the rule that joins both halves of a step.

use std::fmt;
use std::sync::Arc;

use ndtensor::{Element, Tensor};
use tensorill_kernels::sparse::{self, Write};

use super::{Mailbox, Message, Node, Update};
use crate::adjacency::Adjacency;
use crate::features::check_dtype;
use crate::{Graph, NodeId, Result, rows};

/// How several rows become one, value by value. No rows at all give zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The sum, divided by the number of rows.
    Mean,
    /// The largest value. NaN is passed over, so NaN alone gives minus infinity.
    Max,
    /// The smallest value. NaN is passed over, so NaN alone gives infinity.
    Min,
}

impl Reduction {
    pub(crate) fn kernel(self) -> sparse::Reduction {
        match self {
            Self::Sum => sparse::Reduction::Sum,
            Self::Mean => sparse::Reduction::Mean,
            Self::Max => sparse::Reduction::Max,
            Self::Min => sparse::Reduction::Min,
        }
    }
}

/// What a node makes of the messages that it gets in one step.
///
/// A built-in reducer writes to one node feature, which starts as zeros if it is new. Nodes outside
/// the step keep their values.
#[derive(Clone)]
pub struct Reducer<'a>(pub(super) Kind<'a>);

#[derive(Clone)]
pub(super) enum Kind<'a> {
    BuiltIn(Output),
    Custom(Arc<ReduceRows<'a>>),
}

#[derive(Clone, Debug)]
pub(super) struct Output {
    pub feature: String,
    pub reduction: Reduction,
    pub write: Write,
}

/// Takes the targets, a row of in-edges for each, and a message for each of those edges.
pub(super) type ReduceRows<'a> =
    dyn Fn(&Graph, &[NodeId], &Adjacency, &Tensor) -> Result<Update> + Send + Sync + 'a;
type Apply<'a> = dyn Fn(Node<'_>, &mut Update) -> Result<()> + Send + Sync + 'a;

impl<'a> Reducer<'a> {
    /// Replaces `feature` with the reduced messages, which are 0 at a node that gets none.
    pub fn store(feature: impl Into<String>, reduction: Reduction) -> Self {
        Self(Kind::BuiltIn(Output { feature: feature.into(), reduction, write: Write::Replace }))
    }

    /// Adds the reduced messages to `feature`. A node that gets none keeps its value.
    pub fn add_to(feature: impl Into<String>, reduction: Reduction) -> Self {
        Self(Kind::BuiltIn(Output { feature: feature.into(), reduction, write: Write::Add }))
    }

    /// [Stores](Self::store) the sum.
    pub fn sum(feature: impl Into<String>) -> Self {
        Self::store(feature, Reduction::Sum)
    }

    /// [Stores](Self::store) the mean.
    pub fn mean(feature: impl Into<String>) -> Self {
        Self::store(feature, Reduction::Mean)
    }

    /// [Stores](Self::store) the maximum.
    pub fn max(feature: impl Into<String>) -> Self {
        Self::store(feature, Reduction::Max)
    }

    /// [Stores](Self::store) the minimum.
    pub fn min(feature: impl Into<String>) -> Self {
        Self::store(feature, Reduction::Min)
    }

    /// Calls `reduce`, on the calling thread, for each node that gets a message. A node that gets
    /// none is left alone.
    ///
    /// ```
    /// use graphprop::{Mailbox, Reducer};
    ///
    /// let product = Reducer::from_fn(|_node, mailbox: Mailbox<f64>, update| {
    ///     update.set("product", [mailbox.iter().map(|message| message[0]).product::<f64>()])
    /// });
    /// ```
    pub fn from_fn<T: Element>(
        reduce: impl Fn(Node<'_>, Mailbox<'_, T>, &mut Update) -> Result<()> + Send + Sync + 'a,
    ) -> Self {
        let reduce_rows =
            move |graph: &Graph, targets: &[NodeId], mail: &Adjacency, sent: &Tensor| {
                check_dtype("the message", T::DTYPE, sent.dtype())?;
                let (values, width) = (sent.as_slice::<T>()?, rows::width(sent));
                let mut update = Update::new();
                for (row, &id) in (0..).zip(targets) {
                    let span = mail.span(row);
                    if !span.is_empty() {
                        let values = &values[span.start * width..span.end * width];
                        let mailbox = Mailbox { graph, edges: &mail.edges[span], values, width };
                        reduce(Node { graph, id }, mailbox, update.at(id))?;
                    }
                }
                Ok(update)
            };
        Self(Kind::Custom(Arc::new(reduce_rows)))
    }
}

impl fmt::Debug for Reducer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::BuiltIn(output) => output.fmt(f),
            Kind::Custom(_) => f.write_str("from_fn(..)"),
        }
    }
}

/// One step of message passing: a message, a reducer, and perhaps a function applied after them.
#[derive(Clone)]
pub struct Rule<'a> {
    pub(super) message: Message<'a>,
    pub(super) reducer: Reducer<'a>,
    pub(super) apply: Option<Arc<Apply<'a>>>,
}

impl<'a> Rule<'a> {
    /// Built-in and custom halves can be mixed. Two built-in ones run fused.
    pub fn new(message: Message<'a>, reducer: Reducer<'a>) -> Self {
        Self { message, reducer, apply: None }
    }

    /// Calls `apply` for every node of a step, with or without messages, once the reducer's results
    /// are written. It replaces any function given before.
    #[must_use]
    pub fn then_apply(
        self,
        apply: impl Fn(Node<'_>, &mut Update) -> Result<()> + Send + Sync + 'a,
    ) -> Self {
        Self { apply: Some(Arc::new(apply)), ..self }
    }

    /// Whether a node with an empty mailbox can change.
    pub(super) fn acts_without_messages(&self) -> bool {
        let stores = matches!(self.reducer.0, Kind::BuiltIn(Output { write: Write::Replace, .. }));
        stores || self.apply.is_some()
    }
}

impl fmt::Debug for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rule = f.debug_struct("Rule");
        rule.field("message", &self.message).field("reducer", &self.reducer).finish_non_exhaustive()
    }
}
