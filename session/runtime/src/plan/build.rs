//! Turns a lowered graph into a plan: gives each value a slot, and finds its last reader.

use std::sync::Arc;

use graphpass::{Effects, Graph, NodeId, Port};
use rustc_hash::{FxHashMap, FxHashSet};

use super::order::postpone_updates;
use super::schedule::{FrameId, Item, ROOT, Schedule, misplaced};
use super::{Action, Plan, Step};
use crate::lowered::{Kind, LoweredOp};
use crate::{Body, Operand, Result, Value};

/// A function that is called from many places is planned once.
type Bodies = FxHashMap<*const Graph<LoweredOp>, Arc<dyn Body>>;

impl Plan {
    pub fn new(graph: &Graph<LoweredOp>) -> Result<Self> {
        Self::with_bodies(graph, &mut Bodies::default())
    }

    fn with_bodies(graph: &Graph<LoweredOp>, bodies: &mut Bodies) -> Result<Self> {
        for body in graph.nodes().flat_map(|node| &graph.op(node).bodies) {
            if !bodies.contains_key(&Arc::as_ptr(body)) {
                let plan = Self::with_bodies(body, bodies)?;
                bodies.insert(Arc::as_ptr(body), Arc::new(plan));
            }
        }
        let mut order = graph.topological_order()?;
        postpone_updates(graph, &mut order);
        let schedule = Schedule::new(graph, &order)?;
        let mut builder = Builder {
            graph,
            bodies,
            schedule: &schedule,
            may_be_dead: may_be_dead(graph, &order),
            sources: FxHashMap::default(),
            constants: Vec::new(),
            slot_frames: Vec::new(),
            last_readers: Vec::new(),
        };
        builder.find_last_readers(ROOT);
        let results = builder.results()?;

        let mut expiring: FxHashMap<Item, Vec<u32>> = FxHashMap::default();
        for (slot, reader) in builder.last_readers.iter().enumerate() {
            if let &Some(reader) = reader {
                expiring.entry(reader).or_default().push(slot as u32);
            }
        }
        let parameter_slot = |&node| builder.slot(Source::Output(Port { node, index: 0 }));
        Ok(Self {
            steps: builder.steps(ROOT, &mut expiring),
            slot_count: builder.slot_frames.len(),
            parameters: graph.parameters().iter().map(parameter_slot).collect(),
            results,
            is_pure: Effects::of_graph(graph) == Effects::Pure,
            constants: builder.constants,
        })
    }
}

/// Something that a step can read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Output(Port),
    /// Whether the node ran.
    Done(NodeId),
}

impl Source {
    fn node(self) -> NodeId {
        match self {
            Self::Output(Port { node, .. }) | Self::Done(node) => node,
        }
    }
}

struct Builder<'a> {
    graph: &'a Graph<LoweredOp>,
    bodies: &'a Bodies,
    schedule: &'a Schedule,
    may_be_dead: FxHashSet<NodeId>,
    /// Only what something reads is here.
    sources: FxHashMap<Source, Operand>,
    constants: Vec<Value>,
    /// For each slot, the frame for whose one iteration its value lasts.
    slot_frames: Vec<FrameId>,
    /// For each slot, the item of that frame after which it expires; none for the plan's results.
    last_readers: Vec<Option<Item>>,
}

impl Builder<'_> {
    /// Visits the nodes in the order in which they run, so the last visit to a slot stands.
    fn find_last_readers(&mut self, frame: FrameId) {
        for &item in &self.schedule.frames[frame].items {
            match item {
                Item::Loop(inner) => self.find_last_readers(inner),
                Item::Node(node) => {
                    for source in self.reads(node) {
                        if let Operand::Slot(slot) = self.locate(source) {
                            let frame = self.slot_frames[slot as usize];
                            self.last_readers[slot as usize] = self.schedule.item_in(frame, node);
                        }
                    }
                }
            }
        }
    }

    /// A node's operands, and the control edges that can carry deadness to it.
    fn reads(&self, node: NodeId) -> Vec<Source> {
        let data = self.graph.inputs(node).iter().flatten().map(|&port| Source::Output(port));
        let controls = (self.graph.control_inputs(node).iter())
            .filter(|source| self.may_be_dead.contains(source))
            .map(|&source| Source::Done(source));
        data.chain(controls).collect()
    }

    fn locate(&mut self, source: Source) -> Operand {
        if let Some(&known) = self.sources.get(&source) {
            return known;
        }
        let node = source.node();
        let operand = match &self.graph.op(node).kind {
            Kind::Constant(tensor) => {
                self.constants.push(tensor.clone().into());
                Operand::Constant(self.constants.len() as u32 - 1)
            }
            kind => {
                let placement = self.schedule.placements[&node];
                let outlasts_iterations = matches!(kind, Kind::Enter { is_constant: true, .. });
                self.slot_frames.push(if outlasts_iterations {
                    placement.runs_in
                } else {
                    placement.feeds
                });
                self.last_readers.push(None);
                Operand::Slot(self.slot_frames.len() as u32 - 1)
            }
        };
        self.sources.insert(source, operand);
        operand
    }

    fn slot(&self, source: Source) -> Option<u32> {
        match self.sources.get(&source) {
            Some(&Operand::Slot(slot)) => Some(slot),
            _ => None,
        }
    }

    fn results(&mut self) -> Result<Vec<Operand>> {
        let mut taken = FxHashSet::default();
        let mut results = Vec::new();
        for &port in self.graph.results().iter().rev() {
            if self.schedule.placements[&port.node].feeds != ROOT {
                let fault = "is inside a loop, so has no one value";
                return Err(misplaced(self.graph, port.node, fault));
            }
            results.push(match self.locate(Source::Output(port)) {
                Operand::Slot(slot) if taken.insert(slot) => {
                    self.last_readers[slot as usize] = None;
                    Operand::LastUse(slot)
                }
                operand => operand,
            });
        }
        results.reverse();
        Ok(results)
    }

    fn steps(&self, frame: FrameId, expiring: &mut FxHashMap<Item, Vec<u32>>) -> Vec<Step> {
        let items = self.schedule.frames[frame].items.iter();
        items
            .filter_map(|&item| {
                let slots = expiring.remove(&item).unwrap_or_default();
                match item {
                    Item::Node(node) => self.node_step(node, slots),
                    Item::Loop(inner) => self.loop_step(inner, slots, expiring),
                }
            })
            .collect()
    }

    fn node_step(&self, node: NodeId, mut expiring: Vec<u32>) -> Option<Step> {
        let op = self.graph.op(node);
        let mut operands: Vec<Operand> = (self.graph.inputs(node).iter())
            .map(|input| input.map_or(Operand::Absent, |port| self.sources[&Source::Output(port)]))
            .collect();
        mark_last_uses(&mut operands, &mut expiring);
        let action = match &op.kind {
            Kind::Parameter | Kind::Constant(_) => return None,
            Kind::Identity | Kind::Enter { .. } | Kind::Exit | Kind::NextIteration => {
                Action::Forward
            }
            Kind::NoOp | Kind::ControlTrigger => Action::Nothing,
            Kind::Switch => Action::Switch,
            Kind::Merge => Action::Merge,
            Kind::Compute(op) => Action::Compute(Arc::clone(op), op.on_scalars()),
        };
        let heeds_deadness = !matches!(op.kind, Kind::Merge | Kind::ControlTrigger);
        let guards = (self.reads(node).into_iter())
            .filter(|source| heeds_deadness && self.may_be_dead.contains(&source.node()))
            .filter_map(|source| self.slot(source));
        let outputs = (0..op.outputs).map(|index| self.slot(Source::Output(Port { node, index })));
        Some(Step {
            action,
            operands: operands.into(),
            outputs: outputs.collect(),
            done: self.slot(Source::Done(node)),
            guards: guards.collect(),
            expiring: expiring.into(),
            bodies: op.bodies.iter().map(|body| self.bodies[&Arc::as_ptr(body)].clone()).collect(),
            origin: Arc::clone(&op.origin),
        })
    }

    fn loop_step(
        &self,
        frame: FrameId,
        expiring: Vec<u32>,
        expiring_inside: &mut FxHashMap<Item, Vec<u32>>,
    ) -> Option<Step> {
        let body = self.steps(frame, expiring_inside);
        let frame = &self.schedule.frames[frame];
        let carried = frame.items.iter().filter_map(|item| match *item {
            Item::Node(node) if matches!(self.graph.op(node).kind, Kind::NextIteration) => {
                self.slot(Source::Output(Port { node, index: 0 }))
            }
            _ => None,
        });
        Some(Step {
            action: Action::Loop { body, carried: carried.collect() },
            operands: Box::default(),
            outputs: Box::default(),
            done: None,
            guards: Box::default(),
            expiring: expiring.into(),
            bodies: Box::default(),
            origin: Arc::clone(&self.graph.op(frame.entry?).origin),
        })
    }
}

/// An expiring slot may be taken, unless the step reads it twice.
fn mark_last_uses(operands: &mut [Operand], expiring: &mut [u32]) {
    expiring.sort_unstable();
    let mut reads: FxHashMap<u32, usize> = FxHashMap::default();
    for operand in operands.iter() {
        if let &Operand::Slot(slot) = operand {
            *reads.entry(slot).or_default() += 1;
        }
    }
    for operand in operands {
        if let Operand::Slot(slot) = *operand
            && reads[&slot] == 1
            && expiring.binary_search(&slot).is_ok()
        {
            *operand = Operand::LastUse(slot);
        }
    }
}

/// The nodes behind a Switch, or in a loop. All others run in every run, and need no guards.
fn may_be_dead(graph: &Graph<LoweredOp>, order: &[NodeId]) -> FxHashSet<NodeId> {
    let mut found = FxHashSet::default();
    for &node in order {
        let inherits = graph.predecessors(node).any(|source| found.contains(&source));
        if inherits || matches!(graph.op(node).kind, Kind::Switch | Kind::Enter { .. }) {
            found.insert(node);
        }
    }
    found
}
