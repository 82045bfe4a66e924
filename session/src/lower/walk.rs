//! Lowers a whole graph, bodies included, and gathers everything that cannot be lowered.

use std::cell::RefCell;
use std::sync::Arc;

use graphpass::{Graph, NamedOp, NodeId, Operator, Port, Role};
use rustc_hash::FxHashMap;

use super::halves::Halves;
use super::node::is_reference;
use super::{Node, Ports, structure};
use crate::environment::Environment;
use crate::exec::{OpResult, bail};
use crate::op::{Kind, LoweredOp, Origin};
use crate::ops::control::Body;
use crate::ops::variable::Dereference;
use crate::plan::Plan;
use crate::{Error, NodeError, Result, fuse};

pub(crate) struct Compiler<'a> {
    pub(super) environment: &'a Environment,
    pub(super) optimizes: bool,
    /// A function that is called from many places is compiled once.
    bodies: RefCell<FxHashMap<*const Graph<NamedOp>, Body>>,
    refusals: RefCell<Vec<NodeError>>,
}

impl<'a> Compiler<'a> {
    /// Lowers, fuses and plans a graph that holds only what must run.
    pub(crate) fn compile(
        environment: &'a Environment,
        graph: &Graph<NamedOp>,
        optimizes: bool,
    ) -> Result<Plan> {
        let (bodies, refusals) = Default::default();
        let compiler = Self { environment, optimizes, bodies, refusals };
        let plan = compiler.plan(graph);
        match compiler.refusals.into_inner() {
            refusals if refusals.is_empty() => plan,
            refusals => Err(Error::Unsupported(refusals)),
        }
    }

    pub(super) fn body(&self, graph: &Arc<Graph<NamedOp>>, caller: &Origin) -> Result<Body> {
        if let Some(body) = self.bodies.borrow().get(&Arc::as_ptr(graph)) {
            return Ok(body.clone());
        }
        let earlier = self.refusals.borrow().len();
        let body = Body::new(self.plan(graph)?);
        for refusal in &mut self.refusals.borrow_mut()[earlier..] {
            refusal.callers.push(caller.node.clone());
        }
        self.bodies.borrow_mut().insert(Arc::as_ptr(graph), body.clone());
        Ok(body)
    }

    fn plan(&self, source: &Graph<NamedOp>) -> Result<Plan> {
        let mut graph = self.lower(source)?;
        fuse::prune(&mut graph);
        if self.optimizes {
            fuse::fuse(&mut graph, self.environment)?;
        }
        Plan::new(&graph)
    }

    fn lower(&self, source: &Graph<NamedOp>) -> Result<Graph<LoweredOp>> {
        let lowered = RefCell::new(Lowered::for_graph(source));
        let mut halves =
            self.environment.format.widens_halves().then(|| Halves::of(source)).flatten();
        for id in source.topological_order()? {
            let mut node = Node::new(self, source, id, &lowered);
            let outputs = match &mut halves {
                _ if source.is_parameter(id) => Ok(node.add(Kind::Parameter, Vec::new(), 1)),
                Some(halves) => halves.lower((source, id), &mut node, |node| self.apply_rule(node)),
                None => self.apply_rule(&node),
            };
            let mut outputs = outputs.unwrap_or_else(|fault| {
                // Stand-ins let the walk go on, so that one message lists all that is lacking.
                self.refuse(node.origin.error(fault.to_string()));
                node.add(Kind::NoOp, Vec::new(), node.output_count())
            });
            let anchors = node.anchor(&mut outputs);
            lowered.borrow_mut().nodes[id.index()] = LoweredNode { outputs, anchors };
        }
        lowered.into_inner().finish(source)
    }

    fn apply_rule(&self, node: &Node<'_>) -> OpResult<Ports> {
        let outputs = if let Some(custom) = self.environment.custom_ops.get(&node.origin.op) {
            node.ignore_all();
            node.direct(custom.op_for(node.op()))?
        } else if let Some(outputs) = structure::lower_by_role(node)? {
            outputs
        } else if let Some(rule) = self.environment.format.rule(&node.origin.op) {
            rule(node)?
        } else {
            bail!("this op is not supported");
        };
        node.refuse_unread_attrs()?;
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

/// The graph that is being built, and what each node of the model has become in it.
pub(super) struct Lowered {
    pub(super) graph: Graph<LoweredOp>,
    pub(super) has_switch: bool,
    nodes: Vec<LoweredNode>,
}

#[derive(Clone, Default)]
struct LoweredNode {
    outputs: Ports,
    /// Once these have run, the model's node has.
    anchors: Vec<NodeId>,
}

impl Lowered {
    fn for_graph(source: &Graph<NamedOp>) -> Self {
        Self {
            graph: Graph::with_capacity(source.len()),
            has_switch: source.nodes().any(|node| matches!(source.op(node).role(), Role::Switch)),
            nodes: vec![LoweredNode::default(); source.id_bound()],
        }
    }

    pub(super) fn add(
        &mut self,
        op: LoweredOp,
        inputs: impl IntoIterator<Item = Option<Port>>,
    ) -> NodeId {
        let is_stateful = op.is_stateful();
        let node = fuse::add_node(&mut self.graph, op, inputs);
        if is_stateful {
            self.graph.add_target(node);
        }
        node
    }

    /// What a port of the model has become; nothing yet for the back edge of a loop.
    pub(super) fn port(&self, port: Port) -> Option<Port> {
        self.nodes[port.node.index()].outputs.get(port.index).copied()
    }

    pub(super) fn anchors_of(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        nodes.iter().flat_map(|node| &self.nodes[node.index()].anchors).copied().collect()
    }

    fn finish(mut self, source: &Graph<NamedOp>) -> Result<Graph<LoweredOp>> {
        self.close_loops(source);
        for &parameter in source.parameters() {
            self.graph.add_parameter(self.nodes[parameter.index()].anchors[0]);
        }
        for target in self.anchors_of(source.targets()) {
            self.graph.add_target(target);
        }
        for &result in source.results() {
            let no_such_output = || Error::unknown_name("tensor", &source.port_name(result), []);
            let mut port = self.port(result).ok_or_else(no_such_output)?;
            if is_reference(source, result) {
                let origin = Arc::clone(&self.graph.op(port.node).origin);
                let read =
                    LoweredOp { kind: Kind::Compute(Arc::new(Dereference)), outputs: 1, origin };
                port = self.add(read, [Some(port)]).into();
            }
            self.graph.add_result(port);
        }
        Ok(self.graph)
    }

    /// Connects the back edges, whose sources were lowered after the Merges that they feed.
    fn close_loops(&mut self, source: &Graph<NamedOp>) {
        for node in source.nodes().filter(|&node| matches!(source.op(node).role(), Role::Merge)) {
            let Some(merge) = self.port(node.into()) else { continue };
            for (slot, input) in source.inputs(node).iter().enumerate() {
                if self.graph.input(merge.node, slot).is_none() {
                    self.graph.set_input(merge.node, slot, input.and_then(|port| self.port(port)));
                }
            }
        }
    }
}
