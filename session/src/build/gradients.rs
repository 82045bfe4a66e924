//! Gradients. The builder adds one node, which the session expands when it compiles a request.

use graphpass::Fact;

use super::reach::reached;
use super::shapes::Known;
use super::{GraphBuilder, OpBuilder, Operand, Output, Variable};

/// Gradients.
impl GraphBuilder {
    /// For each of `xs`, which are outputs or variables, the gradient of the sum of all elements of
    /// all `ys`. It is zeros where they do not depend on it. To mix both kinds, use [`Operand`]s.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let x = g.constant([1f32, 5.0]);
    /// let slopes = g.gradients([x.square()], [x]);
    /// assert_eq!(slopes[0].eval(&g.session()?)?, [2f32, 10.0].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    ///
    /// An op that has no gradient is an error of the first run that needs one.
    #[track_caller]
    pub fn gradients<'g, X: Into<Operand<'g>>>(
        &'g self,
        ys: impl IntoIterator<Item = Output<'g>>,
        xs: impl IntoIterator<Item = X>,
    ) -> Vec<Output<'g>> {
        let ys = Vec::from_iter(ys);
        let source = |x: Operand<'g>| x.handle().unwrap_or_else(|| self.constant(x));
        let xs: Vec<Output<'g>> = xs.into_iter().map(Into::into).map(source).collect();
        let refuse = |reason: &str| vec![self.fail(format!("gradients: {reason}")); xs.len()];
        self.note_caller();
        let facts: Vec<Fact> = xs.iter().map(|x| x.known().fact).collect();
        let dtypes: Vec<_> =
            facts.iter().filter_map(Fact::dtype).filter(|t| t.is_float()).collect();
        if self.draft.borrow().is_in_body() {
            return refuse("they must be taken outside branches and loops");
        } else if ys.is_empty() {
            return refuse("there is nothing to differentiate");
        } else if dtypes.len() < xs.len()
            || !ys.iter().all(|y| y.dtype().is_some_and(|t| t.is_float()))
        {
            return refuse("all tensors and variables must hold floats");
        } else if xs.is_empty() {
            return Vec::new();
        }
        let op = OpBuilder::new(self, crate::gradients::node(ys.len(), xs.len()));
        let mut slopes = op.inputs(ys).inputs(xs.iter().copied()).custom(dtypes).all_outputs();
        if let Some(edge) = slopes.first().and_then(|slope| slope.edge) {
            let known = facts.into_iter().map(|fact| Known { fact, ..Known::default() });
            self.draft.borrow_mut().set_known(edge.place, known.collect());
        }
        slopes.resize(xs.len(), Output { builder: self, edge: None });
        slopes
    }
}

impl<'g> Output<'g> {
    /// The trainable variables from which a gradient can come back, in the order of their making.
    pub(super) fn trainable_sources(self) -> Vec<Variable<'g>> {
        let draft = self.builder.draft.borrow();
        let Some(end) = self.edge.filter(|edge| draft.name(edge.place).is_ok()) else {
            return Vec::new();
        };
        let graph = draft.graph();
        let sources = reached([end.place.node], |node| {
            let passes = graph.op(node).name() != "StopGradient";
            graph.inputs(node).iter().flatten().filter(move |_| passes).map(|port| port.node)
        });
        let mut variables = self.builder.trainable_variables();
        variables
            .retain(|v| v.handle().edge.is_some_and(|edge| sources.contains(&edge.place.node)));
        variables
    }
}
