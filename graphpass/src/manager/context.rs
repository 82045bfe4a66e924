//! What a pass may ask for besides the graph. Analyses are made on demand and kept between passes.

use std::fmt;
use std::rc::Rc;

use ndtensor::DType;

use crate::{
    DeclaredShapes, Dialect, Effects, Evaluator, Fact, Facts, Graph, NodeId, Operand, Operator,
    Port, Result,
};

/// The safe rewrites, the dialect, the evaluator and the analyses of the graph that a pass is
/// working on.
pub struct Context<'a, O> {
    dialect: &'a dyn Dialect<O>,
    evaluator: Option<&'a dyn Evaluator<O>>,
    pub(crate) declared_shapes: DeclaredShapes,
    /// The order of the nodes, with the revision that it is for.
    order: Option<(u64, Rc<[NodeId]>)>,
    /// The revision that `facts` and `writes_references` are known to hold for.
    revision: u64,
    facts: Option<Rc<Facts>>,
    writes_references: Option<bool>,
    /// The number of rewrites by the current pass, and the revision after the last of them.
    pub(super) rewrites: (usize, u64),
}

impl<O> fmt::Debug for Context<'_, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

impl<'a, O: Operator> Context<'a, O> {
    pub(super) fn new(
        dialect: &'a dyn Dialect<O>,
        evaluator: Option<&'a dyn Evaluator<O>>,
        declared_shapes: DeclaredShapes,
    ) -> Self {
        Context {
            dialect,
            evaluator,
            declared_shapes,
            order: None,
            revision: 0,
            facts: None,
            writes_references: None,
            rewrites: (0, 0),
        }
    }

    /// A context for analysing a body of the current graph.
    pub(crate) fn for_body(&self) -> Self {
        Context::new(self.dialect, self.evaluator, DeclaredShapes::Ignore)
    }

    /// The maker of new ops, which may decline.
    pub fn dialect(&self) -> &'a dyn Dialect<O> {
        self.dialect
    }

    /// The runner of ops on constants, if there is one.
    pub fn evaluator(&self) -> Option<&'a dyn Evaluator<O>> {
        self.evaluator
    }

    /// Counts the edits since the last call, if there were any, as one rewrite in the report.
    ///
    /// A [`Pass`](crate::Pass), which has an example, calls it after each place that it has looked
    /// at. For a node pass the manager does.
    pub fn count_rewrite(&mut self, graph: &Graph<O>) {
        let (count, revision) = self.rewrites;
        self.rewrites = (count + usize::from(revision != graph.revision()), graph.revision());
    }

    /// The types and shapes of the graph's tensors.
    ///
    /// They are inferred once in a run of a pass. So they know nothing of nodes that the pass adds
    /// later, and are wrong for a port to which the pass gives another shape.
    ///
    /// ```
    /// # use graphpass::{DType, Graph, NamedOp, PassManager, Role};
    /// let mut graph = Graph::new();
    /// graph.add("c", NamedOp::new("Const").with_role(Role::Constant([1u8, 2].into())), &[]);
    /// PassManager::<NamedOp>::new()
    ///     .node_fn("look", |graph, node, context| {
    ///         assert_eq!(context.facts(graph).of(node.into()).dtype(), Some(DType::U8));
    ///         Ok(())
    ///     })
    ///     .run(&mut graph)?;
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn facts(&mut self, graph: &Graph<O>) -> Rc<Facts> {
        if let Some(facts) = &self.facts {
            return facts.clone();
        }
        let order = self.order(graph).unwrap_or_default();
        let facts = Rc::new(Facts::infer_in_order(graph, &order, self.declared_shapes));
        self.facts.insert(facts).clone()
    }

    /// Whether a port gives the same value whenever it is read. Only a reference to a variable
    /// does not, and only if something in the graph may write through a reference.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp, PassManager, Role};
    /// let mut graph = Graph::new();
    /// let variable = graph.add("v", NamedOp::new("Variable").with_role(Role::RefVariable), &[]);
    /// graph.add("write", NamedOp::new("Assign").with_role(Role::WriteVariable), &[variable.into()]);
    /// PassManager::new()
    ///     .node_fn("look", |graph, _, context| Ok(assert!(!context.is_stable(graph, variable.into()))))
    ///     .run(&mut graph)?;
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn is_stable(&mut self, graph: &Graph<O>, port: Port) -> bool {
        let is_reference = |port: &Port| graph.op(port.node).yields_reference();
        // Two variable nodes can name one variable, so any write counts against all of them.
        let writes_reference = |node: NodeId| {
            graph.op(node).effects() == Effects::Writes
                && graph.inputs(node).iter().flatten().any(is_reference)
        };
        !is_reference(&port)
            || !*self.writes_references.get_or_insert_with(|| graph.nodes().any(writes_reference))
    }

    /// Whether all the node's inputs are [stable](Self::is_stable).
    pub(crate) fn has_stable_inputs(&mut self, graph: &Graph<O>, node: NodeId) -> bool {
        graph.inputs(node).iter().flatten().all(|&port| self.is_stable(graph, port))
    }

    /// The element type of a port, without inference if its op tells.
    pub(crate) fn dtype(&mut self, graph: &Graph<O>, port: Port) -> Option<DType> {
        let declared = graph.op(port.node).output_fact(port.index).dtype();
        declared.or_else(|| self.facts(graph).of(port).dtype())
    }

    /// The integers in an operand of `node`, without inference if they are a constant.
    pub(crate) fn numbers(
        &mut self,
        graph: &Graph<O>,
        node: NodeId,
        operand: &Operand,
    ) -> Option<Vec<i64>> {
        if let Operand::Fixed(numbers) = operand {
            return Some(numbers.to_vec());
        }
        let port = graph.input(node, operand.slot(graph.inputs(node).len())?)?;
        match graph.constant(port) {
            Some(value) => Fact::of_tensor(&value).known_elements(),
            None => self.facts(graph).of(port).known_elements(),
        }
    }

    pub(crate) fn order(&mut self, graph: &Graph<O>) -> Result<Rc<[NodeId]>> {
        match &self.order {
            Some((revision, order)) if *revision == graph.revision() => Ok(order.clone()),
            _ => {
                let order = graph.topological_order()?.into();
                Ok(self.order.insert((graph.revision(), order)).1.clone())
            }
        }
    }

    /// Keeps facts that a pass inferred as it went, for the passes after it.
    pub(crate) fn keep_facts(&mut self, graph: &Graph<O>, facts: Facts) {
        self.facts = Some(Rc::new(facts));
        self.revision = graph.revision();
    }

    pub(super) fn forget_if_edited(&mut self, graph: &Graph<O>) {
        if std::mem::replace(&mut self.revision, graph.revision()) != graph.revision() {
            self.facts = None;
            self.writes_references = None;
        }
    }
}
