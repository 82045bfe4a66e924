//! Branches and loops, as TensorFlow 2 writes them: `If` and `While` with functions.

use graphpass::{Attr, Body, Effects, Graph, NamedOp};
use ndtensor::DType;
use tensorill_tensorflow::DataType;

use super::draft::{Edge, Mistake, Scope};
use super::{GraphBuilder, OpBuilder, Operand, Output};

/// A finished body, and the types of its results.
type Built = (Scope, Vec<DataType>);

impl GraphBuilder {
    /// The values of `then` if the scalar `predicate` is true, else those of `otherwise`. Only the
    /// chosen branch runs. Both may use any tensor from outside.
    ///
    /// ```
    /// let g = session::build::GraphBuilder::new();
    /// let x = g.constant(-3);
    /// let [y] = g.cond(x.less(0), || [-x], || [x * 10]);
    /// assert_eq!(y.eval(&g.session()?)?.to_scalar::<i32>()?, 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn cond<'g, const N: usize>(
        &'g self,
        predicate: impl Into<Operand<'g>>,
        then: impl FnOnce() -> [Output<'g>; N],
        otherwise: impl FnOnce() -> [Output<'g>; N],
    ) -> [Output<'g>; N] {
        let predicate = self.constant(predicate);
        let branches = [self.body(&[], |[]| then()), self.body(&[], |[]| otherwise())];
        self.note_caller();
        self.finish_op(self.if_op(predicate, branches))
    }

    /// Starts from `initial`, and while `condition` gives true, replaces the values by what `step`
    /// makes of them. Their dtypes stay, and their shapes may change.
    ///
    /// ```
    /// let g = session::build::GraphBuilder::new();
    /// let initial = [g.constant(1), g.constant(1)];
    /// let [_, factorial] = g.while_loop(initial, |[n, _]| n.less_equal(5), |[n, f]| [n + 1, f * n]);
    /// assert_eq!(factorial.eval(&g.session()?)?.to_scalar::<i32>()?, 120);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn while_loop<'g, const N: usize>(
        &'g self,
        initial: [Output<'g>; N],
        condition: impl FnOnce([Output<'g>; N]) -> Output<'g>,
        step: impl FnOnce([Output<'g>; N]) -> [Output<'g>; N],
    ) -> [Output<'g>; N] {
        let condition = self.body(&initial, |values| [condition(values)]);
        let step = self.body(&initial, step);
        self.note_caller();
        self.finish_op(self.while_op(&initial, [condition, step]))
    }

    /// Builds a body whose parameters have the types of `like`.
    fn body<'g, const P: usize, const R: usize>(
        &'g self,
        like: &[Output<'g>; P],
        build: impl FnOnce([Output<'g>; P]) -> [Output<'g>; R],
    ) -> Result<Built, Mistake> {
        let parameters = types(&self.edges(like)?);
        let parameters = self.draft.borrow_mut().open_body(&parameters);
        let results =
            self.edges(&build(std::array::from_fn(|index| self.output(parameters[index]))));
        let scope = self.draft.borrow_mut().close_body(results.as_deref().unwrap_or_default())?;
        Ok((scope, types(&results?)))
    }

    fn if_op<'g>(
        &'g self,
        predicate: Output<'g>,
        [then, otherwise]: [Result<Built, Mistake>; 2],
    ) -> Result<OpBuilder<'g>, Mistake> {
        let ((then, types), (otherwise, other_types)) = (then?, otherwise?);
        if predicate.dtype() != Some(DType::Bool) {
            return Err("cond: the predicate must be a bool".into());
        }
        if types != other_types {
            return Err(format!("cond: one branch gives {types:?}, and the other {other_types:?}"));
        }
        let (captured, bodies) = share_captures([then, otherwise]);
        let op = self.op_with_bodies("If", ["then_branch", "else_branch"], bodies, types.len());
        let op = op.attr("Tout", DataType::list_to_attr(&types)).input(predicate);
        Ok(op.inputs(captured.into_iter().map(|edge| self.output(edge))))
    }

    fn while_op<'g>(
        &'g self,
        initial: &[Output<'g>],
        [condition, step]: [Result<Built, Mistake>; 2],
    ) -> Result<OpBuilder<'g>, Mistake> {
        let ((condition, verdict), (step, after)) = (condition?, step?);
        let before = types(&self.edges(initial)?);
        if verdict != [DType::Bool.into()] {
            return Err(format!("while_loop: the condition gives {verdict:?}, not a bool"));
        }
        if before != after {
            return Err(format!("while_loop: the step turns {before:?} into {after:?}"));
        }
        let (captured, [condition, mut step]) = share_captures([condition, step]);
        // What is captured goes round the loop unchanged.
        for index in initial.len()..step.parameters().len() {
            step.add_result(step.parameters()[index].into());
        }
        let outputs = step.results().len();
        let op = self.op_with_bodies("While", ["cond", "body"], [condition, step], outputs);
        Ok(op
            .inputs(initial.iter().copied())
            .inputs(captured.into_iter().map(|edge| self.output(edge))))
    }

    fn op_with_bodies(
        &self,
        op: &str,
        attrs: [&str; 2],
        bodies: [Graph<NamedOp>; 2],
        outputs: usize,
    ) -> OpBuilder<'_> {
        let is_pure = bodies.iter().all(|body| Effects::of_graph(body) == Effects::Pure);
        let op = self.op(&if is_pure { format!("Stateless{op}") } else { op.to_owned() });
        // Without this, TensorFlow takes a loop's outputs to have the shapes of its inputs.
        let op = op.attr("output_shapes", Attr::Shapes(vec![None; outputs]));
        let named = attrs.into_iter().zip(bodies);
        named.fold(op, |op, (attr, body)| op.attr(attr, Body::new(attr, body)))
    }

    fn finish_op<'g, const N: usize>(
        &'g self,
        op: Result<OpBuilder<'g>, Mistake>,
    ) -> [Output<'g>; N] {
        op.map_or_else(|mistake| [self.fail(mistake); N], OpBuilder::outputs)
    }

    fn edges<'g>(&'g self, outputs: &[Output<'g>]) -> Result<Vec<Edge>, Mistake> {
        let edges = outputs.iter().map(|&output| self.constant(output).edge);
        // An output lacks its edge only after a mistake, and that is the one that will be reported.
        edges.collect::<Option<_>>().ok_or_else(Mistake::new)
    }
}

fn types(edges: &[Edge]) -> Vec<DataType> {
    edges.iter().map(|edge| edge.data_type).collect()
}

/// The two bodies of an op take the same arguments, so each takes what either has captured.
fn share_captures(scopes: [Scope; 2]) -> (Vec<Edge>, [Graph<NamedOp>; 2]) {
    let mut captured = Vec::new();
    for &(edge, _) in scopes.iter().flat_map(|scope| &scope.captures) {
        if !captured.contains(&edge) {
            captured.push(edge);
        }
    }
    let graphs = scopes.map(|mut scope| {
        for &edge in &captured {
            let parameter = scope.capture(edge);
            scope.graph.add_parameter(parameter);
        }
        scope.graph
    });
    (captured, graphs)
}
