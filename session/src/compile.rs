//! The one driver of the stages, from a model and a request to a plan. No stage calls the next.

use std::fmt::Display;

use fuse::{FUSE, RECOGNIZE, carry_state, keep_last};
use graphpass::passes::{FoldBatchNorm, FoldConstants, SinkConstants};
use graphpass::{DeclaredShapes, Effects, Evaluator, Graph, NamedOp, Operator, PassManager, Role};
use lower::{Environment, Settings, lower};
use ndtensor::Tensor;
use runtime::{LoweredOp, Plan, check_facts};

use crate::admit::Feed;
use crate::freeze::Frozen;
use crate::frontend::Frontend;
use crate::{Error, Model, Request, Result, Signature, gradients};

/// A value that is folded need not be computed in every run, which is worth more memory than a
/// file should grow by.
const MAX_GROWTH_OF_NODE: usize = 4 << 20;
const MAX_GROWTH: usize = 64 << 20;

pub(crate) struct Compiler {
    pub(crate) frontend: &'static dyn Frontend,
    pub(crate) environment: Environment,
    pub(crate) casts_feeds: bool,
    pub(crate) checks_facts: bool,
}

/// How far a request is optimised.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Effort {
    None,
    /// All but freezing.
    KeepVariables,
    Full,
}

pub(crate) struct Program {
    pub(crate) feeds: Vec<Feed>,
    pub(crate) plan: Plan,
    pub(crate) frozen: Frozen,
}

/// Sees the name of each stage, what it made, and the rewrites that it declined.
pub(crate) type Observer<'a> = dyn FnMut(&'static str, &dyn Display, Vec<String>) + 'a;

impl Compiler {
    pub(crate) fn compile(
        &self,
        model: &Model,
        request: &Request,
        effort: Effort,
        see: &mut Observer<'_>,
    ) -> Result<Program> {
        let request = &request.with_carried();
        let mut graph = gradients::cut(model.graph(), request)?;
        refuse_unfed(&graph, request.feeds.len())?;
        let truncates = self.casts_feeds.then(|| self.frontend.truncates_feeds());
        let feeds = Feed::all(model, &graph, &request.feeds, truncates);
        see("cut", &graph, Vec::new());

        let mut frozen = Frozen::default();
        if effort == Effort::Full {
            frozen = self.frontend.freeze(&mut graph, &self.environment)?;
            see("freeze", &graph, Vec::new());
        }
        let optimizes = effort > Effort::None;
        if optimizes {
            self.simplify(&mut graph)?;
            see("simplify", &graph, Vec::new());
        } else {
            graph.validate_structure()?;
        }

        let mut lowered = self.lower(&graph, optimizes)?;
        drop(graph);
        see("lower", &lowered, Vec::new());
        if grad::differentiate(&mut lowered)? {
            see("differentiate", &lowered, Vec::new());
        }
        for &(result, axis) in &request.lasts {
            let port = lowered.results()[result];
            let mut outputs = model.signatures().iter().flat_map(Signature::outputs);
            let declared = outputs.find(|output| output.tensor == request.fetches[result]);
            let inferred = lowered.op(port.node).fact(port.index);
            let rank = inferred
                .shape()
                .or(declared.and_then(|output| output.fact.shape()))
                .map(<[_]>::len);
            keep_last(&mut lowered, result, axis, rank.filter(|_| optimizes));
        }
        let stages = [("recognize", RECOGNIZE), ("fuse", FUSE)];
        for (stage, rewrites) in stages.into_iter().filter(|_| optimizes) {
            for rewrite in rewrites {
                let declined = rewrite.apply(&mut lowered, &self.environment.runtime);
                see(rewrite.0, &lowered, declined);
            }
            see(stage, &lowered, Vec::new());
        }
        if !request.carried.is_empty() {
            carry_state(&mut lowered, request.carried.len());
            see("carry", &lowered, Vec::new());
        }

        if self.checks_facts {
            check_facts(&mut lowered);
        }
        let plan = Plan::new(&lowered)?;
        see("plan", &plan, Vec::new());
        Ok(Program { feeds, plan, frozen })
    }

    pub(crate) fn lower(&self, graph: &Graph<NamedOp>, folds: bool) -> Result<Graph<LoweredOp>> {
        let (rules, environment) = (self.frontend.rules(), &self.environment);
        lower(graph, Settings { rules, environment, folds })
    }

    fn simplify(&self, graph: &mut Graph<NamedOp>) -> Result<()> {
        let dialect = self.frontend.dialect(graph);
        let folding = FoldConstants::new()
            .with_max_node_growth(MAX_GROWTH_OF_NODE)
            .with_max_total_growth(MAX_GROWTH);
        PassManager::standard(&*dialect)
            .with_evaluator(self)
            .with_declared_shapes(DeclaredShapes::Trust)
            .replacing(folding)
            .replacing(SinkConstants::sharing_memory())
            // Packing folds it in, and makes no copy of the weights to do so.
            .without(FoldBatchNorm::NAME)
            .run(graph)?;
        Ok(())
    }
}

/// Folds by lowering and running a graph of one node, so there is no second interpreter.
impl Evaluator<NamedOp> for Compiler {
    fn evaluate(
        &self,
        op: &NamedOp,
        inputs: &[Option<Tensor>],
        max_bytes: usize,
    ) -> Option<Vec<Tensor>> {
        let mut graph = self.frontend.may_fold(op).then(Graph::new)?;
        let mut constant = |tensor: &Tensor| {
            let op = NamedOp::new("Constant").with_role(Role::Constant(tensor.clone()));
            graph.add("operand", op, &[]).into()
        };
        let operands: Vec<_> =
            inputs.iter().map(|input| input.as_ref().map(&mut constant)).collect();
        let node = graph.add_with_slots("folded", op.clone(), operands);
        (0..op.output_count()).for_each(|index| graph.add_result(node.port(index)));

        let lowered = self.lower(&graph, false).ok()?;
        // Narrow weights stay so: in a file for their size, and in a plan for their own products.
        let mut ops = lowered.nodes().filter_map(|node| lowered.op(node).computation());
        let first = inputs.first().and_then(Option::as_ref);
        let waits = first.is_some_and(|first| ops.any(|op| op.waits_for_fusion(first)));
        (!waits && Effects::of_graph(&lowered) == Effects::Pure).then_some(())?;
        self.environment.runtime.evaluate(&Plan::new(&lowered).ok()?, max_bytes).ok()
    }
}

/// The parameters of a cut graph are its feeds, and then those that it lacks.
fn refuse_unfed(graph: &Graph<NamedOp>, feeds: usize) -> Result<()> {
    let mut unfed = graph.parameters().iter().skip(feeds).copied();
    let Some(first) = unfed.next() else { return Ok(()) };
    let others: String =
        unfed.map(|node| format!(", nor is '{}'", graph.port_name(node.into()))).collect();
    let reason = format!("({}) is needed, but is not fed{others}", graph.op(first).output_fact(0));
    Err(Error::feed(graph.port_name(first.into()), reason))
}
