//! Lowers a whole graph, bodies included, and gathers everything that cannot be lowered.

use std::cell::RefCell;
use std::sync::Arc;

use graphpass::{DeclaredShapes, Facts, Graph, NamedOp};
use runtime::{Error, Kind, LoweredOp, NodeError, OpResult, Origin, Result, bail};
use rustc_hash::FxHashMap;

use crate::builder::Builder;
use crate::environment::Environment;
use crate::halves::{Halves, OnF16};
use crate::node::{Lowering, Node, Ports};
use crate::rules::RuleSet;
use crate::structure;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub rules: &'a RuleSet,
    pub environment: &'a Environment,
    /// Whether an op on constants is run at once.
    pub folds: bool,
}

/// Lowers a graph that holds only what must run, and whose feeds are checked against their shapes.
pub fn lower(graph: &Graph<NamedOp>, settings: Settings<'_>) -> Result<Graph<LoweredOp>> {
    let walk = Walk { settings, bodies: RefCell::default(), refusals: RefCell::default() };
    let lowered = walk.lower(graph, DeclaredShapes::Trust);
    match walk.refusals.into_inner() {
        refusals if refusals.is_empty() => lowered,
        refusals => Err(Error::Unsupported(refusals)),
    }
}

struct Walk<'a> {
    settings: Settings<'a>,
    /// A function that is called from many places is lowered once.
    bodies: RefCell<FxHashMap<*const Graph<NamedOp>, Arc<Graph<LoweredOp>>>>,
    refusals: RefCell<Vec<NodeError>>,
}

impl Lowering for Walk<'_> {
    fn environment(&self) -> &Environment {
        self.settings.environment
    }

    fn folds(&self) -> bool {
        self.settings.folds
    }

    fn body(&self, graph: &Arc<Graph<NamedOp>>, caller: &Origin) -> Result<Arc<Graph<LoweredOp>>> {
        if let Some(body) = self.bodies.borrow().get(&Arc::as_ptr(graph)) {
            return Ok(Arc::clone(body));
        }
        let earlier = self.refusals.borrow().len();
        let body = Arc::new(self.lower(graph, DeclaredShapes::Ignore)?);
        for refusal in &mut self.refusals.borrow_mut()[earlier..] {
            refusal.callers.push(caller.node.clone());
        }
        self.bodies.borrow_mut().insert(Arc::as_ptr(graph), Arc::clone(&body));
        Ok(body)
    }
}

impl Walk<'_> {
    fn lower(&self, source: &Graph<NamedOp>, shapes: DeclaredShapes) -> Result<Graph<LoweredOp>> {
        let (builder, facts) =
            (RefCell::new(Builder::for_graph(source)), Facts::infer(source, shapes));
        let mut halves = Halves::default();
        for id in source.topological_order()? {
            let mut node = Node::new(self, source, id, &builder);
            let on_f16 =
                self.settings.rules.rules.get(&*node.origin.op).map_or(OnF16::Keep, |rule| rule.0);
            let outputs = match source.is_parameter(id) {
                true => Ok(node.add(Kind::Parameter, Vec::new(), 1)),
                false => halves.lower(&mut node, (on_f16, &facts), |node| self.apply_rule(node)),
            };
            let mut outputs = outputs.unwrap_or_else(|fault| {
                // Stand-ins let the walk go on, so that one message lists all that is lacking.
                self.refuse(node.origin.error(runtime::ErrorKind::Unsupported, fault.to_string()));
                node.add(Kind::NoOp, Vec::new(), node.output_count())
            });
            let anchors = node.anchor(&mut outputs);
            builder.borrow_mut().record(id, outputs, anchors, &facts);
        }
        builder.into_inner().finish(source)
    }

    fn apply_rule(&self, node: &Node) -> OpResult<Ports> {
        let Settings { rules, environment, .. } = self.settings;
        let outputs = if let Some(custom) = environment.custom_ops.get(&node.origin.op) {
            node.ignore_all();
            node.direct(custom.op_for(node.op()))?
        } else if let Some(outputs) = crate::own::lower(node)? {
            outputs
        } else if let Some(outputs) = structure::lower_by_role(node)? {
            outputs
        } else if let Some((_, rule)) = rules.rules.get(&*node.origin.op) {
            rule(node)?
        } else {
            bail!("this op is not supported");
        };
        node.refuse_unread_attrs(rules.is_incidental.unwrap_or(|_, _| false))?;
        match (outputs.len()..node.output_count()).find(|&output| node.is_used(output)) {
            Some(output) => bail!("output {output} is not supported"),
            None => Ok(outputs),
        }
    }

    /// One node stands for all that are refused for the same reason.
    fn refuse(&self, refusal: NodeError) {
        let mut refusals = self.refusals.borrow_mut();
        if !refusals.iter().any(|known| known.op == refusal.op && known.cause == refusal.cause) {
            refusals.push(refusal);
        }
    }
}
