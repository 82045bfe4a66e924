//! What a node makes of its messages, and the rule that joins both halves of a step.

use std::fmt;
use std::sync::Arc;

use ndtensor::{Element, Tensor};
use tensorill_kernels::sparse;

use super::{Mailbox, Message, Node, Scene, Update};
use crate::adjacency::Adjacency;
use crate::features::check_dtype;
use crate::{NodeId, Result, rows};

/// How several rows become one, value by value. No rows at all give zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The sum, divided by the number of rows. Integers have none.
    Mean,
    /// The largest value. NaN is passed over, so NaN alone gives minus infinity.
    Max,
    /// The smallest value. NaN is passed over, so NaN alone gives infinity.
    Min,
}

impl Reduction {
    /// Whether a linear map gives the same before it as after it.
    pub(crate) fn is_linear(self) -> bool {
        matches!(self, Self::Sum | Self::Mean)
    }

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
    /// How the old value and the reduced messages become one, unless the old is replaced.
    pub with_old: Option<Reduction>,
}

/// Takes the targets, a row of in-edges for each, and a message for each of those edges.
pub(super) type ReduceRows<'a> =
    dyn Fn(&Scene<'_>, &[NodeId], &Adjacency, &Tensor) -> Result<Update> + Send + Sync + 'a;
type Apply<'a> = dyn Fn(Node<'_>, &mut Update) -> Result<()> + Send + Sync + 'a;

impl<'a> Reducer<'a> {
    /// Replaces `feature` with the reduced messages, which are 0 at a node that gets none.
    pub fn store(feature: impl Into<String>, reduction: Reduction) -> Self {
        Self(Kind::BuiltIn(Output { feature: feature.into(), reduction, with_old: None }))
    }

    /// Adds the reduced messages to `feature`. A node that gets none keeps its value.
    pub fn add_to(feature: impl Into<String>, reduction: Reduction) -> Self {
        Self::combine(feature, reduction, Reduction::Sum)
    }

    /// Reduces the messages, and then the result and the old value of `feature` by `with_old`. A
    /// node that gets none keeps its value.
    /// [`Graph::propagate_until_stable`](crate::Graph::propagate_until_stable) has an example.
    pub fn combine(feature: impl Into<String>, reduction: Reduction, with_old: Reduction) -> Self {
        Self(Kind::BuiltIn(Output { feature: feature.into(), reduction, with_old: Some(with_old) }))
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
            move |scene: &Scene<'_>, targets: &[NodeId], mail: &Adjacency, sent: &Tensor| {
                check_dtype("the message", T::DTYPE, sent.dtype())?;
                let (values, width) = (sent.as_slice::<T>()?, rows::width(sent));
                let mut update = Update::new();
                for (row, &id) in (0..).zip(targets) {
                    let span = mail.span(row);
                    if !span.is_empty() {
                        let values = &values[span.start * width..span.end * width];
                        let mailbox = Mailbox { scene, edges: &mail.edges[span], values, width };
                        reduce(Node { features: scene.destinations, id }, mailbox, update.at(id))?;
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
    /// The reduction, if all that it does to `feature` is to store a built-in `max` or `min` there.
    pub(crate) fn stored_extreme(&self, feature: &str) -> Option<Reduction> {
        let Kind::BuiltIn(output) = &self.reducer.0 else { return None };
        let is_plain =
            output.feature == feature && output.with_old.is_none() && self.apply.is_none();
        (is_plain && !output.reduction.is_linear()).then_some(output.reduction)
    }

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

    /// The one feature that it writes, unless it has closures that may write any.
    pub(crate) fn only_output(&self) -> Option<&str> {
        match &self.reducer.0 {
            Kind::BuiltIn(output) if self.apply.is_none() => Some(&output.feature),
            _ => None,
        }
    }

    /// Whether a node with an empty mailbox can change.
    pub(super) fn acts_without_messages(&self) -> bool {
        let stores = matches!(self.reducer.0, Kind::BuiltIn(Output { with_old: None, .. }));
        stores || self.apply.is_some()
    }
}

impl fmt::Debug for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rule = f.debug_struct("Rule");
        rule.field("message", &self.message).field("reducer", &self.reducer).finish_non_exhaustive()
    }
}
