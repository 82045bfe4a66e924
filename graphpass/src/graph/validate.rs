//! Whether a graph is well enough formed to run.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Graph, NodeId, Port};
use crate::{Error, Operator, Result, Role};

impl<O: Operator> Graph<O> {
    /// How deep bodies may be nested.
    pub const MAX_DEPTH: usize = 100;

    /// Checks the edges and the bodies, and not the types, which costs no inference.
    ///
    /// # Errors
    ///
    /// If a node lacks an input that its role needs, an edge or a result uses an output that does
    /// not exist, a body does not fit its node, or there is a cycle that is not a loop.
    pub fn validate_structure(&self) -> Result<()> {
        self.validate_nested(0, &mut FxHashSet::default())
    }

    fn validate_nested(&self, depth: usize, checked: &mut FxHashSet<*const Self>) -> Result<()> {
        if depth > Self::MAX_DEPTH {
            return Err(Error::TooDeep { limit: Self::MAX_DEPTH });
        }
        self.check_results()?;
        for node in self.nodes() {
            self.check_node(node)?;
            for body in self.op(node).bodies() {
                if checked.insert(Arc::as_ptr(body)) {
                    let outcome = body.validate_nested(depth + 1, checked);
                    outcome.map_err(|error| error.in_body_of(self.name(node)))?;
                }
            }
        }
        self.topological_order().map(drop)
    }

    /// Checks the nodes that the boundary needs, but not their bodies, nor for cycles. Passes may
    /// leave other nodes half connected, for pruning to remove.
    pub(crate) fn check_needed_nodes(&self) -> Result<()> {
        self.check_results()?;
        let needed = self.needed();
        self.nodes().filter(|node| needed[node.index()]).try_for_each(|node| self.check_node(node))
    }

    fn check_results(&self) -> Result<()> {
        match self.results().iter().position(|port| !self.contains(port.node)) {
            Some(index) => Err(Error::ResultRemoved { index }),
            None => Ok(()),
        }
    }

    /// Checks that the port is one of its node's outputs.
    pub(super) fn check_port(&self, port: Port) -> Result<()> {
        let op = self.op(port.node);
        let count = op.output_count();
        if port.index < count {
            return Ok(());
        }
        let (node, op) = (self.name(port.node).to_owned(), op.name().to_owned());
        Err(Error::NoSuchOutput { node, op, index: port.index, count })
    }

    /// Checks one node's edges, and the signatures of its bodies.
    pub(crate) fn check_node(&self, node: NodeId) -> Result<()> {
        let (name, op) = (self.name(node), self.op(node));
        let count = op.output_count();
        self.used_ports(node).try_for_each(|port| self.check_port(port))?;
        let role = op.role();
        let mut required = required_slots(&role, self.inputs(node).len(), count);
        if let Some(slot) = required.find(|&slot| self.input(node, slot).is_none()) {
            return Err(Error::Unconnected { node: name.into(), op: op.name().into(), slot });
        }
        match self.misfit(node, &role) {
            Some(problem) => {
                Err(Error::Malformed { node: name.into(), op: op.name().into(), problem })
            }
            None => Ok(()),
        }
    }

    /// What is wrong with the node's bodies or, for a `Merge`, its inputs.
    fn misfit(&self, node: NodeId, role: &Role) -> Option<String> {
        let op = self.op(node);
        let (inputs, outputs) = (self.inputs(node).len(), op.output_count());
        // The numbers of parameters and results that each body must have.
        let signatures = match role {
            Role::Call => vec![(inputs, outputs)],
            Role::If => vec![(inputs - 1, outputs); 2],
            Role::Case => vec![(inputs - 1, outputs); op.bodies().len().max(1)],
            Role::While if inputs != outputs => {
                return Some(format!("has {inputs} input(s) but {outputs} output(s)"));
            }
            Role::While => vec![(inputs, 1), (inputs, inputs)],
            Role::Loop { carried } if inputs.saturating_sub(2).min(outputs) < *carried => {
                return Some(format!("has too few inputs or outputs to carry {carried} value(s)"));
            }
            Role::Loop { .. } => vec![(inputs.max(2), outputs + 1)],
            Role::Merge if self.inputs(node).iter().all(Option::is_none) => {
                return Some("has no input".to_owned());
            }
            _ => return None,
        };
        let bodies = op.bodies();
        if bodies.len() != signatures.len() {
            return Some(format!("has {} bodies, not {}", bodies.len(), signatures.len()));
        }
        bodies.iter().zip(signatures).enumerate().find_map(|(index, (body, wanted))| {
            let found = (body.parameters().len(), body.results().len());
            (found != wanted).then(|| {
                format!(
                    "needs body {index} to take {} value(s) and give {}, but it takes {} and gives {}",
                    wanted.0, wanted.1, found.0, found.1
                )
            })
        })
    }
}

/// The input slots that must be connected, for a node with this many slots and outputs.
fn required_slots(role: &Role, slots: usize, outputs: usize) -> std::ops::Range<usize> {
    match role {
        Role::Opaque | Role::Parameter | Role::Constant(_) | Role::Merge => 0..0,
        Role::NoOp | Role::ControlTrigger | Role::RefVariable | Role::VariableHandle => 0..0,
        Role::Identity => 0..slots.max(outputs),
        Role::Call | Role::While => 0..slots,
        Role::Loop { .. } => 2..slots,
        Role::If | Role::Case | Role::AddN | Role::Concat { .. } | Role::Stack { .. } => {
            0..slots.max(1)
        }
        Role::Switch | Role::Add | Role::Sub | Role::Mul | Role::Div => 0..2,
        Role::Expand | Role::Tile | Role::Gather { .. } => 0..2,
        Role::Conv(_) | Role::MatMul { .. } | Role::BiasAdd(_) => 0..2,
        Role::Range | Role::SliceBySize => 0..3,
        Role::StridedSlice(_) => 0..4,
        Role::BatchNorm { .. } => 0..5,
        _ => 0..1,
    }
}
