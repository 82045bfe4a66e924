//! What an edge carries besides a value: deadness, a loop frame, and an order of side effects.
//!
//! The passes on control flow rest on this analysis. It describes the graph as it was when the
//! analysis ran, and must not be asked about nodes added since.

mod liveness;
mod sets;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use liveness::Liveness;
pub(crate) use liveness::Reason;
use sets::{Atom, SetId};

use crate::{Context, Effects, Graph, NodeId, Operator, Port, Result, Role};

/// The two kinds of effect whose order matters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// Writes and checks, which must happen, and before whatever depends on them.
    Acts,
    /// Reads of state, which matter only to a later write.
    Reads,
}

pub(crate) struct Flow {
    liveness: Liveness,
    /// For each kind and node: the effects that the node is or depends on. A node stands in for
    /// its own past where it does not surely wait for all of it, or where that is too long.
    pasts: [Vec<SetId>; 2],
    /// Whether each node is a write, or one depends on it.
    precedes_write: Vec<bool>,
}

/// Whether the node is where a loop's variable starts each iteration, or otherwise takes a value
/// straight from another frame or iteration. Such a `Merge` has rules of its own, and is left be.
pub(crate) fn is_loop_merge<O: Operator>(graph: &Graph<O>, node: NodeId) -> bool {
    let crosses = |port: &Port| {
        matches!(graph.op(port.node).role(), Role::Enter { .. } | Role::NextIteration)
    };
    matches!(graph.op(node).role(), Role::Merge) && graph.inputs(node).iter().flatten().any(crosses)
}

impl Flow {
    pub(crate) fn new<O: Operator>(graph: &Graph<O>, context: &mut Context<'_, O>) -> Result<Self> {
        let order = context.order(graph)?;
        let liveness = Liveness::new(graph, &order, context);
        let [mut acts, mut reads, mut writes] = [const { Vec::new() }; 3];
        for &node in order.iter().filter(|node| liveness.nodes[node.index()].is_some()) {
            let effects = graph.op(node).effects();
            match effects {
                Effects::Checks | Effects::Writes => acts.push(node),
                // An op with bodies that reads may also check.
                Effects::Reads if !graph.op(node).bodies().is_empty() => acts.push(node),
                _ => {}
            }
            if effects == Effects::Writes {
                writes.push(node);
            } else if effects == Effects::Reads || !context.has_stable_inputs(graph, node) {
                reads.push(node);
            }
        }
        if writes.is_empty() {
            reads.clear();
        }
        let precedes_write = graph.flood(writes, |node| graph.predecessors(node));
        let mut flow = Flow { liveness, pasts: Default::default(), precedes_write };
        flow.pasts = [acts, reads].map(|effects| flow.trace(graph, &order, &effects));
        Ok(flow)
    }

    /// The past of each node, as far as it consists of `effects`.
    fn trace<O: Operator>(
        &mut self,
        graph: &Graph<O>,
        order: &[NodeId],
        effects: &[NodeId],
    ) -> Vec<SetId> {
        let mut pasts = vec![SetId::EMPTY; graph.id_bound()];
        if effects.is_empty() {
            return pasts;
        }
        for &node in effects {
            pasts[node.index()] = self.liveness.sets.own(node);
        }
        let is_affected = graph.flood(effects.iter().copied(), |node| graph.successors(node));
        for &node in order.iter().filter(|node| is_affected[node.index()]) {
            let past_of = |source: NodeId| pasts[source.index()];
            let mut inherited: SmallVec<[SetId; 4]> =
                graph.predecessors(node).map(past_of).collect();
            let stands_for_itself = match graph.op(node).role() {
                _ if is_loop_merge(graph, node) => true,
                _ if self.is_dead(node) => false,
                // These run before all their inputs have arrived, or after dead ones.
                Role::Merge | Role::ControlTrigger => {
                    inherited.iter().any(|&past| past != inherited[0])
                        || graph.predecessors(node).any(|source| self.is_dead(source))
                }
                Role::Exit => true,
                _ => false,
            };
            let sets = &mut self.liveness.sets;
            inherited.push(past_of(node));
            pasts[node.index()] =
                if stands_for_itself { sets.own(node) } else { sets.union(node, inherited) };
        }
        pasts
    }

    /// Whether the node is dead in every run.
    pub(crate) fn is_dead(&self, node: NodeId) -> bool {
        self.liveness.nodes[node.index()].is_none()
    }

    /// Whether the port is dead in every run.
    pub(crate) fn is_dead_port(&self, port: Port) -> bool {
        self.liveness.port(port).is_none()
    }

    /// Whether the port is live in every run, and so outside all loops.
    pub(crate) fn is_always_live(&self, port: Port) -> bool {
        self.liveness.port(port) == Some(SetId::EMPTY)
    }

    /// The only output of a live `Switch` that is ever live, if there is one.
    pub(crate) fn decision(&self, switch: NodeId) -> Option<(usize, Reason)> {
        self.liveness.branches.get(&switch)?.decision
    }

    /// The frame of the node's outputs. The root frame is 0.
    pub(crate) fn frame(&self, node: NodeId) -> u32 {
        self.liveness.frames[node.index()]
    }

    /// Nodes that, once done, vouch for all the effects of this kind that `node` is or depends on.
    pub(crate) fn past(&self, kind: Kind, node: NodeId) -> impl Iterator<Item = NodeId> {
        let atoms = self.liveness.sets.atoms(self.pasts[kind as usize][node.index()]);
        atoms.iter().filter_map(|atom| if let Atom::Node(node) = atom { Some(*node) } else { None })
    }

    /// Notes that a node now has no inputs, and so carries nothing.
    pub(crate) fn set_free(&mut self, node: NodeId) {
        self.liveness.nodes[node.index()] = Some(SetId::EMPTY);
        self.pasts.iter_mut().for_each(|pasts| pasts[node.index()] = SetId::EMPTY);
    }

    /// An empty account of what the inputs of `node` carry.
    pub(crate) fn account(&self, node: NodeId) -> Account<'_> {
        let minds_reads = self.precedes_write[node.index()];
        Account { flow: self, minds_reads, entries: FxHashSet::default() }
    }
}

/// All that some of a node's inputs carry, to tell whether another would add anything.
pub(crate) struct Account<'a> {
    flow: &'a Flow,
    minds_reads: bool,
    /// Effects of a kind and, under `None`, conditions for being live.
    entries: FxHashSet<(Option<Kind>, Atom)>,
}

impl Account<'_> {
    /// Enters a data edge, and tells whether it carries anything new.
    pub(crate) fn add_data(&mut self, port: Port) -> bool {
        self.add_condition(self.flow.liveness.port(port)) | self.add_order(port.node)
    }

    /// Enters a control edge, and tells whether it carries anything new.
    pub(crate) fn add_control(&mut self, source: NodeId) -> bool {
        self.add_deadness(source) | self.add_order(source)
    }

    /// Enters only the deadness and the frame of a control edge.
    pub(crate) fn add_deadness(&mut self, source: NodeId) -> bool {
        self.add_condition(self.flow.liveness.nodes[source.index()])
    }

    /// Enters only the effects that an edge waits for.
    pub(crate) fn add_order(&mut self, source: NodeId) -> bool {
        let past = |kind: Kind| self.flow.pasts[kind as usize][source.index()];
        let (acts, reads) = (past(Kind::Acts), past(Kind::Reads));
        self.add(Some(Kind::Acts), acts) | (self.minds_reads && self.add(Some(Kind::Reads), reads))
    }

    fn add_condition(&mut self, condition: Option<SetId>) -> bool {
        condition.is_none_or(|set| self.add(None, set))
    }

    fn add(&mut self, kind: Option<Kind>, set: SetId) -> bool {
        let known = self.entries.len();
        self.entries.extend(self.flow.liveness.sets.atoms(set).iter().map(|&atom| (kind, atom)));
        self.entries.len() > known
    }
}
