//! When each node is live, and in which loop frame it runs.
//!
//! A node is live exactly when all the atoms of its set hold, within one iteration of its frame.
//! Where no simple set says that, as after a loop's `Merge`, the node is an atom itself.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::sets::{Atom, SetId, Sets};
use crate::{Context, Graph, NodeId, Operator, Port, Role, tensors};

/// A node's or a port's condition. `None` is dead in every run.
pub(super) type Condition = Option<SetId>;

/// Why a `Switch` always goes the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// Its predicate is a constant.
    Constant,
    /// It runs only when an earlier `Switch` on the same predicate went that way.
    Implied,
}

pub(super) struct Branch {
    ports: [Condition; 2],
    /// The only output that is ever live, if there is one.
    pub(super) decision: Option<(usize, Reason)>,
}

pub(super) struct Liveness {
    pub(super) sets: Sets,
    pub(super) nodes: Vec<Condition>,
    pub(super) branches: FxHashMap<NodeId, Branch>,
    /// The frame of each node's outputs. The root frame is 0.
    pub(super) frames: Vec<u32>,
}

/// A truth value, as the port where it first appears and whether it was negated since.
type Origin = (Port, bool);

struct Sweep<'a, O> {
    graph: &'a Graph<O>,
    found: Liveness,
    /// Whether a loop's `Merge` counts as dead when its `Enter` is, before its back edge is seen.
    is_hopeful: bool,
    origins: FxHashMap<NodeId, Origin>,
    predicates: FxHashMap<Port, u32>,
    frame_ids: FxHashMap<(u32, Arc<str>), u32>,
    frame_parents: Vec<u32>,
}

impl Liveness {
    pub(super) fn new<O: Operator>(
        graph: &Graph<O>,
        order: &[NodeId],
        context: &mut Context<'_, O>,
    ) -> Self {
        let hopeful = Sweep::run(graph, order, context, true);
        let is_revived = |&node: &NodeId| {
            hopeful.nodes[node.index()].is_none()
                && matches!(graph.op(node).role(), Role::Merge)
                && graph.inputs(node).iter().flatten().any(|&port| hopeful.port(port).is_some())
        };
        if order.iter().any(is_revived) {
            Sweep::run(graph, order, context, false)
        } else {
            hopeful
        }
    }

    pub(super) fn port(&self, port: Port) -> Condition {
        match self.branches.get(&port.node) {
            Some(branch) => branch.ports.get(port.index).copied().flatten(),
            None => self.nodes[port.node.index()],
        }
    }
}

impl<'a, O: Operator> Sweep<'a, O> {
    fn run(
        graph: &'a Graph<O>,
        order: &[NodeId],
        context: &mut Context<'_, O>,
        is_hopeful: bool,
    ) -> Liveness {
        let found = Liveness {
            sets: Sets::new(),
            nodes: vec![Some(SetId::EMPTY); graph.id_bound()],
            branches: FxHashMap::default(),
            frames: vec![0; graph.id_bound()],
        };
        let mut sweep = Sweep {
            graph,
            found,
            is_hopeful,
            origins: FxHashMap::default(),
            predicates: FxHashMap::default(),
            frame_ids: FxHashMap::default(),
            frame_parents: vec![0],
        };
        for &node in order {
            sweep.visit(node, context);
        }
        sweep.found
    }

    fn visit(&mut self, node: NodeId, context: &mut Context<'_, O>) {
        let role = self.graph.op(node).role();
        let frame = self.frame(node, &role);
        self.found.frames[node.index()] = frame;
        let condition = match role {
            Role::Merge => self.merge(node),
            Role::ControlTrigger if frame == 0 => Some(SetId::EMPTY),
            Role::ControlTrigger => Some(self.found.sets.own(node)),
            Role::Enter { .. } | Role::Exit | Role::NextIteration => {
                self.all_inputs(node).map(|_| self.found.sets.own(node))
            }
            _ => match self.all_inputs(node) {
                // A fed value is live, whatever its default does.
                other if other != Some(SetId::EMPTY) && self.graph.is_parameter(node) => {
                    Some(self.found.sets.own(node))
                }
                condition => condition,
            },
        };
        self.found.nodes[node.index()] = condition;
        self.trace_origin(node, &role, context);
        if let (Role::Switch, Some(condition)) = (role, condition) {
            let branch = self.branch(node, condition, context);
            self.found.branches.insert(node, branch);
        }
    }

    fn frame(&mut self, node: NodeId, role: &Role) -> u32 {
        let frames = self.graph.predecessors(node).map(|source| self.found.frames[source.index()]);
        let outer = frames.max().unwrap_or(0);
        match role {
            Role::Enter { frame, .. } => {
                *self.frame_ids.entry((outer, frame.clone())).or_insert_with(|| {
                    self.frame_parents.push(outer);
                    self.frame_parents.len() as u32 - 1
                })
            }
            Role::Exit => self.frame_parents[outer as usize],
            _ => outer,
        }
    }

    /// The condition of an ordinary node, which needs every input live.
    fn all_inputs(&mut self, node: NodeId) -> Condition {
        let data = self.graph.inputs(node).iter().flatten().map(|&port| self.found.port(port));
        let controls = self.graph.control_inputs(node).iter();
        let inherited: SmallVec<[SetId; 4]> = data
            .chain(controls.map(|source| self.found.nodes[source.index()]))
            .collect::<Option<_>>()?;
        let union = self.found.sets.union(node, inherited);
        (!self.found.sets.is_contradictory(union)).then_some(union)
    }

    fn merge(&mut self, node: NodeId) -> Condition {
        let graph = self.graph;
        let inputs = || graph.inputs(node).iter().flatten().copied();
        let forward = inputs().filter(|port| !graph.is_back_edge(port.node, node));
        let live: SmallVec<[SetId; 2]> = forward.filter_map(|port| self.found.port(port)).collect();
        let sets = &mut self.found.sets;
        if super::is_loop_merge(graph, node) {
            return (!live.is_empty() || !self.is_hopeful).then(|| sets.own(node));
        }
        let common = live.iter().copied().reduce(|a, b| sets.intersection(a, b))?;
        Some(match live[..] {
            [only] => only,
            [a, b] if sets.are_complementary(a, b) => common,
            _ => {
                let own = sets.own(node);
                sets.union(node, [common, own])
            }
        })
    }

    /// Notes where a node that only passes a value on, or negates it, has it from.
    fn trace_origin(&mut self, node: NodeId, role: &Role, context: &mut Context<'_, O>) {
        let negates = match role {
            Role::Identity if self.graph.inputs(node).len() == 1 => false,
            Role::Switch | Role::Enter { is_constant: true, .. } => false,
            Role::Not => true,
            _ => return,
        };
        let input = self.graph.input(node, 0);
        if let Some(input) = input.filter(|&input| context.is_stable(self.graph, input)) {
            let (origin, is_negated) = self.origin(input);
            self.origins.insert(node, (origin, is_negated != negates));
        }
    }

    fn origin(&self, port: Port) -> Origin {
        self.origins.get(&port.node).copied().unwrap_or((port, false))
    }

    fn branch(&mut self, node: NodeId, condition: SetId, context: &mut Context<'_, O>) -> Branch {
        let decided = |output: bool, reason| {
            let ports = [false, true].map(|side| (side == output).then_some(condition));
            Branch { ports, decision: Some((usize::from(output), reason)) }
        };
        let predicate = self.graph.input(node, 1);
        let (origin, is_negated) =
            match predicate.filter(|&port| context.is_stable(self.graph, port)) {
                Some(port) => self.origin(port),
                // What this Switch reads, no other need see. No real port has this index.
                None => (node.port(usize::MAX), false),
            };
        let role = self.graph.op(origin.node).role();
        if let Role::Constant(value) = &role
            && let Some(value) = tensors::truth(value).filter(|_| value.rank() == 0)
        {
            return decided(value != is_negated, Reason::Constant);
        }
        let next_number = self.predicates.len() as u32;
        let number = *self.predicates.entry(origin).or_insert(next_number);
        let test = |output: bool| Atom::Test(number, output != is_negated);
        let known = self.found.sets.atoms(condition);
        match [false, true].into_iter().find(|&output| known.contains(&test(output))) {
            Some(output) if !matches!(role, Role::LoopCond) => decided(output, Reason::Implied),
            _ => {
                let ports =
                    [false, true].map(|side| Some(self.found.sets.with(condition, test(side))));
                Branch { ports, decision: None }
            }
        }
    }
}
