//! The lowered op set: a few ops that steer values, and an [`Op`] for all that computes.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use graphpass::{Effects, Fact, Graph, NodeId, Operator, Port, Role};
use ndtensor::Tensor;
use rustc_hash::FxHashMap;

use crate::Op;
use crate::error::Origin;

#[derive(Clone, Debug)]
pub struct LoweredOp {
    pub kind: Kind,
    pub outputs: usize,
    pub origin: Arc<Origin>,
    /// What is known of its first outputs. A rewrite keeps each port's value, and so its fact.
    pub facts: Vec<Fact>,
    /// They stay graphs until planning, so that each stage sees inside them.
    pub bodies: Vec<Arc<Graph<LoweredOp>>>,
    /// The most that its bodies do.
    pub body_effects: Effects,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Parameter,
    /// It has no control edges, so it is live everywhere, in every frame.
    Constant(Tensor),
    /// Only there to hold control edges.
    Identity,
    NoOp,
    ControlTrigger,
    Switch,
    Merge,
    Enter {
        frame: Arc<str>,
        is_constant: bool,
    },
    Exit,
    NextIteration,
    Compute(Arc<dyn Op>),
}

impl LoweredOp {
    pub fn new(kind: Kind, outputs: usize, origin: &Arc<Origin>) -> Self {
        let (origin, facts, bodies) = (Arc::clone(origin), Vec::new(), Vec::new());
        Self { kind, outputs, origin, facts, bodies, body_effects: Effects::Pure }
    }

    /// Lowered nodes are known by their origins, so a number is name enough.
    pub fn add_to(self, graph: &mut Graph<Self>, inputs: Vec<Option<Port>>) -> NodeId {
        graph.add_with_slots(graph.id_bound().to_string(), self, inputs)
    }

    /// What it computes with, unless it only steers values.
    pub fn computation(&self) -> Option<&Arc<dyn Op>> {
        match &self.kind {
            Kind::Compute(op) => Some(op),
            _ => None,
        }
    }

    /// Its op, if that is a `K`. Only a pattern asks this.
    pub fn op<K: Op>(&self) -> Option<&K> {
        (&**self.computation()? as &dyn Any).downcast_ref()
    }

    pub fn fact(&self, index: usize) -> Fact {
        self.constant().map(Fact::of_tensor).or(self.facts.get(index).cloned()).unwrap_or_default()
    }

    pub fn constant(&self) -> Option<&Tensor> {
        match &self.kind {
            Kind::Constant(tensor) => Some(tensor),
            _ => None,
        }
    }
}

impl Operator for LoweredOp {
    fn name(&self) -> &str {
        match &self.kind {
            Kind::Parameter => "Parameter",
            Kind::Constant(_) => "Constant",
            Kind::Identity => "Identity",
            Kind::NoOp => "NoOp",
            Kind::ControlTrigger => "ControlTrigger",
            Kind::Switch => "Switch",
            Kind::Merge => "Merge",
            Kind::Enter { .. } => "Enter",
            Kind::Exit => "Exit",
            Kind::NextIteration => "NextIteration",
            Kind::Compute(op) => op.name(),
        }
    }

    fn role(&self) -> Role {
        match self.kind.clone() {
            Kind::Parameter => Role::Parameter,
            Kind::Constant(tensor) => Role::Constant(tensor),
            Kind::Identity => Role::Identity,
            Kind::NoOp => Role::NoOp,
            Kind::ControlTrigger => Role::ControlTrigger,
            Kind::Switch => Role::Switch,
            Kind::Merge => Role::Merge,
            Kind::Enter { frame, is_constant } => Role::Enter { frame, is_constant },
            Kind::Exit => Role::Exit,
            Kind::NextIteration => Role::NextIteration,
            Kind::Compute(op) => op.role(),
        }
    }

    fn output_count(&self) -> usize {
        self.outputs
    }

    fn effects(&self) -> Effects {
        self.computation().map_or(Effects::Pure, |op| op.effects()).max(self.body_effects)
    }

    fn bodies(&self) -> Vec<&Arc<Graph<Self>>> {
        self.bodies.iter().collect()
    }

    fn output_fact(&self, index: usize) -> Fact {
        self.facts.get(index).cloned().unwrap_or_default()
    }

    fn infer(&self, inputs: &[Option<&Fact>]) -> Option<Vec<Fact>> {
        self.computation()?.infer(inputs)
    }

    fn write_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, " <{} from {:?}>", self.fact(0), self.origin)
    }
}

/// Applies `rewrite` to each body, inner ones first, and then to the graph. A function that is
/// called from many places is rewritten once.
pub fn rewrite_with_bodies(graph: &mut Graph<LoweredOp>, rewrite: &mut Rewrite<'_>) {
    /// An old body is kept beside the new, so that its address is not used again.
    type Done = FxHashMap<*const Graph<LoweredOp>, [Arc<Graph<LoweredOp>>; 2]>;
    fn visit(graph: &mut Graph<LoweredOp>, rewrite: &mut Rewrite<'_>, done: &mut Done) {
        let callers = graph.nodes().filter(|&node| !graph.op(node).bodies.is_empty());
        for node in callers.collect::<Vec<_>>() {
            for body in &mut graph.op_mut(node).bodies {
                if let Some([_, new]) = done.get(&Arc::as_ptr(body)) {
                    *body = Arc::clone(new);
                    continue;
                }
                let shared = (Arc::strong_count(body) > 1).then(|| Arc::clone(body));
                visit(Arc::make_mut(body), rewrite, done);
                done.extend(shared.map(|old| (Arc::as_ptr(&old), [old, Arc::clone(body)])));
            }
        }
        rewrite(graph);
    }
    visit(graph, rewrite, &mut Done::default());
}

type Rewrite<'a> = dyn FnMut(&mut Graph<LoweredOp>) + 'a;

/// Removes those of the `candidates` that nothing uses, and what only they had used.
pub fn prune(graph: &mut Graph<LoweredOp>, mut candidates: Vec<NodeId>) {
    while let Some(node) = candidates.pop() {
        if graph.contains(node) && !graph.is_used(node) && !graph.is_parameter(node) {
            candidates.extend(graph.predecessors(node));
            graph.remove(node);
        }
    }
}
