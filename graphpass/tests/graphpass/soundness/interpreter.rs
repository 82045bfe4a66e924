//! A naive dataflow interpreter after TensorFlow's rules: tokens that may be dead, each tagged with
//! its frames and iterations. Of the nodes that are ready, a seeded choice runs next.

use std::collections::{BTreeMap, BTreeSet};

use graphpass::{Graph, NamedOp, NodeId, Operator, Port, Role};
use ndtensor::Tensor;

use crate::support::ops::compute;

/// All that can be observed of a run.
#[derive(Debug, Default)]
pub struct Outcome {
    /// `None` is dead.
    pub results: Vec<Option<Tensor>>,
    pub variables: BTreeMap<i64, Tensor>,
    /// For the label of each op with a side effect, the values that it ran on.
    pub events: BTreeMap<i64, Vec<i64>>,
    /// For each such label, those that it waited for every time that it ran.
    pub pasts: BTreeMap<i64, Past>,
}

pub type Past = BTreeSet<i64>;

#[derive(Clone, Debug)]
enum Value {
    Tensor(Tensor),
    Reference(i64),
}

/// The frame and iteration of each enclosing loop.
type Tag = Vec<(String, usize)>;

/// What a node left behind.
#[derive(Clone, Default)]
struct Firing {
    is_live: bool,
    outputs: Vec<Option<Value>>,
    past: Past,
}

pub fn run(graph: &Graph<NamedOp>, feeds: &[Tensor], schedule: u64) -> Outcome {
    let variables = [(0, Tensor::scalar(7_i64)), (1, Tensor::scalar(true))].into();
    let mut world = World { outcome: Outcome { variables, ..Outcome::default() }, schedule };
    world.outcome.results = world.run(graph, feeds, &mut Past::new());
    world.outcome.events.values_mut().for_each(|values| values.sort_unstable());
    world.outcome
}

/// What a run shares with the runs of its bodies.
struct World {
    outcome: Outcome,
    schedule: u64,
}

impl World {
    /// Runs a graph after the effects in `past`, to which it adds its own.
    fn run(
        &mut self,
        graph: &Graph<NamedOp>,
        feeds: &[Tensor],
        past: &mut Past,
    ) -> Vec<Option<Tensor>> {
        let mut run = Run::new(graph);
        for (&parameter, feed) in graph.parameters().iter().zip(feeds) {
            let outputs = vec![Some(Value::Tensor(feed.clone()))];
            run.finish(
                parameter,
                Tag::new(),
                Firing { is_live: true, outputs, past: past.clone() },
            );
        }
        while !run.candidates.is_empty() || run.release_dead_exits() {
            self.schedule = self.schedule.wrapping_mul(6364136223846793005).wrapping_add(1);
            let last = run.candidates.len().saturating_sub(1);
            // Taking the newest for long stretches lets one chain overtake the others.
            let place = if self.schedule >> 62 > 0 {
                last
            } else {
                (self.schedule >> 33) as usize % (last + 1)
            };
            if place < run.candidates.len() {
                let (node, tag) = run.candidates.remove(place);
                run.try_node(self, node, tag, past);
            }
        }
        past.extend(run.fired.values().flat_map(|firing| firing.past.clone()));
        let root = Tag::new();
        graph.targets().iter().for_each(|&target| assert!(run.firing(target, &root).is_some()));
        let result = |port: &Port| {
            let firing = run.firing(port.node, &root).expect("a result never arrived");
            firing.output(port.index).map(|value| self.read(value))
        };
        graph.results().iter().map(result).collect()
    }

    fn read(&self, value: &Value) -> Tensor {
        match value {
            Value::Tensor(tensor) => tensor.clone(),
            Value::Reference(variable) => self.outcome.variables[variable].clone(),
        }
    }

    fn run_body(
        &mut self,
        op: &NamedOp,
        index: usize,
        inputs: &[Tensor],
        past: &mut Past,
    ) -> Vec<Tensor> {
        let results = self.run(op.bodies()[index], inputs, past);
        results.into_iter().map(|result| result.expect("a body gave a dead result")).collect()
    }

    /// The outputs of a node all of whose inputs are live.
    fn execute(&mut self, op: &NamedOp, values: &[Value], past: &mut Past) -> Vec<Option<Value>> {
        let inputs: Vec<Tensor> = values.iter().map(|value| self.read(value)).collect();
        let number = |name| op.attr(name).and_then(|attr| attr.as_int());
        let truth = |tensor: &Tensor| tensor.to_scalar::<bool>().unwrap();
        let int = |tensor: &Tensor| {
            tensor.cast(ndtensor::DType::I64).unwrap().to_scalar::<i64>().unwrap()
        };
        if let Some(label) = number("label") {
            self.outcome.events.entry(label).or_default().push(int(inputs.last().unwrap()));
            let always = self.outcome.pasts.entry(label).or_insert_with(|| past.clone());
            always.retain(|earlier| past.contains(earlier));
            past.insert(label);
        }
        let tensors = match op.role() {
            Role::Switch => {
                let plain = Value::Tensor(inputs[0].clone());
                let value = if op.yields_reference() { values[0].clone() } else { plain };
                return [false, true]
                    .map(|side| (truth(&inputs[1]) == side).then(|| value.clone()))
                    .into();
            }
            Role::RefVariable => return vec![number("variable").map(Value::Reference)],
            Role::WriteVariable => {
                let variable = number("variable").unwrap();
                self.outcome.variables.insert(variable, inputs.last().unwrap().clone());
                return vec![Some(Value::Reference(variable))];
            }
            Role::Opaque if op.name() == "Read" => {
                vec![self.outcome.variables[&number("variable").unwrap()].clone()]
            }
            Role::Constant(value) => vec![value],
            Role::Call => self.run_body(op, 0, &inputs, past),
            Role::If => self.run_body(op, usize::from(!truth(&inputs[0])), &inputs[1..], past),
            Role::Case => {
                let index = (int(&inputs[0]) as usize).min(op.bodies().len() - 1);
                self.run_body(op, index, &inputs[1..], past)
            }
            Role::While => {
                let mut variables = inputs;
                while truth(&self.run_body(op, 0, &variables, past)[0]) {
                    variables = self.run_body(op, 1, &variables, past);
                }
                variables
            }
            Role::Loop { carried } => {
                let mut arguments = inputs.clone();
                for turn in 0..int(&inputs[0]) {
                    if truth(&arguments[1]) {
                        arguments[0] = Tensor::scalar(turn);
                        let results = self.run_body(op, 0, &arguments, past);
                        arguments[1..2 + carried].clone_from_slice(&results);
                    }
                }
                arguments[2..2 + carried].to_vec()
            }
            _ => compute(op, &inputs).map_or(inputs, |value| vec![value]),
        };
        tensors.into_iter().map(|tensor| Some(Value::Tensor(tensor))).collect()
    }
}

impl Firing {
    fn output(&self, index: usize) -> Option<&Value> {
        self.outputs.get(index)?.as_ref()
    }
}

/// One run of one graph.
struct Run<'a> {
    graph: &'a Graph<NamedOp>,
    reached: BTreeSet<NodeId>,
    /// Nodes that may have become ready.
    candidates: Vec<(NodeId, Tag)>,
    started: BTreeSet<(NodeId, Tag)>,
    /// By the tag of their outputs.
    fired: BTreeMap<(NodeId, Tag), Firing>,
    /// Dead exits wait until their frame is over.
    held: Vec<(NodeId, Tag, Firing)>,
    iterations: BTreeSet<Tag>,
}

impl<'a> Run<'a> {
    fn new(graph: &'a Graph<NamedOp>) -> Self {
        let mut reached = BTreeSet::new();
        let mut pending: Vec<NodeId> = graph.results().iter().map(|port| port.node).collect();
        pending.extend(graph.targets());
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(graph.predecessors(node));
            }
        }
        let is_source =
            |node: &&NodeId| graph.predecessors(**node).count() == 0 && !graph.is_parameter(**node);
        let candidates = reached.iter().filter(is_source).map(|&node| (node, Tag::new())).collect();
        let (started, fired, held, iterations) = Default::default();
        Run { graph, reached, candidates, started, fired, held, iterations }
    }

    fn is_constant_enter(&self, node: NodeId) -> bool {
        matches!(self.graph.op(node).role(), Role::Enter { is_constant: true, .. })
    }

    fn firing(&self, node: NodeId, tag: &Tag) -> Option<&Firing> {
        let mut tag = tag.clone();
        if self.is_constant_enter(node) {
            tag.last_mut()?.1 = 0;
        }
        self.fired.get(&(node, tag))
    }

    fn try_node(&mut self, world: &mut World, node: NodeId, mut tag: Tag, start: &Past) {
        if self.started.contains(&(node, tag.clone())) {
            return;
        }
        let Some(mut firing) = self.fire(world, node, &tag, start) else { return };
        self.started.insert((node, tag.clone()));
        firing.outputs.retain(|_| firing.is_live);
        match self.graph.op(node).role() {
            Role::Enter { frame, .. } => tag.push((frame.to_string(), 0)),
            Role::NextIteration if !firing.is_live => return,
            Role::NextIteration => tag.last_mut().unwrap().1 += 1,
            Role::Exit if !firing.is_live => return self.held.push((node, tag, firing)),
            Role::Exit => drop(tag.pop()),
            _ => {}
        }
        self.finish(node, tag, firing);
    }

    /// Runs a node, if it is ready.
    fn fire(&self, world: &mut World, node: NodeId, tag: &Tag, start: &Past) -> Option<Firing> {
        let (graph, op) = (self.graph, self.graph.op(node));
        let controls = graph.control_inputs(node).iter().map(|&source| self.firing(source, tag));
        let controls: Vec<&Firing> = controls.collect::<Option<_>>()?;
        let mut past: Past =
            controls.iter().flat_map(|firing| &firing.past).chain(start).copied().collect();
        let ports: Vec<Port> = graph.inputs(node).iter().map(|port| port.unwrap()).collect();
        let arrived: Vec<Option<&Firing>> =
            ports.iter().map(|port| self.firing(port.node, tag)).collect();
        let value = |slot: usize| arrived[slot]?.output(ports[slot].index);
        let role = op.role();
        if matches!(role, Role::Merge) {
            if let Some(slot) = (0..ports.len()).find(|&slot| value(slot).is_some()) {
                past.extend(&arrived[slot]?.past);
                let outputs = [world.read(value(slot)?), Tensor::scalar(slot as i32)];
                return Some(Firing {
                    is_live: true,
                    outputs: outputs.map(|t| Some(Value::Tensor(t))).into(),
                    past,
                });
            }
            let is_enter =
                |slot: usize| matches!(graph.op(ports[slot].node).role(), Role::Enter { .. });
            if let Some(enter) =
                (0..ports.len()).filter(|&slot| is_enter(slot)).find_map(|slot| arrived[slot])
            {
                past.extend(&enter.past);
                return Some(Firing { past, ..Firing::default() });
            }
        }
        for firing in &arrived {
            past.extend(&(*firing)?.past);
        }
        let values: Option<Vec<Value>> =
            (0..ports.len()).map(|slot| value(slot).cloned()).collect();
        let is_allowed =
            matches!(role, Role::ControlTrigger) || controls.iter().all(|firing| firing.is_live);
        Some(match values.filter(|_| is_allowed) {
            Some(values) => {
                Firing { is_live: true, outputs: world.execute(op, &values, &mut past), past }
            }
            None => Firing { past, ..Firing::default() },
        })
    }

    fn finish(&mut self, node: NodeId, tag: Tag, firing: Firing) {
        self.fired.insert((node, tag.clone()), firing);
        self.wake_successors(node, &tag);
        // A constant Enter feeds the iterations that began before it, and those that begin later.
        if self.iterations.insert(tag.clone()) {
            for enter in self
                .reached
                .clone()
                .into_iter()
                .filter(|&n| self.graph.op(n).name() == "ConstEnter")
            {
                self.wake_successors(enter, &tag);
            }
        }
        if self.is_constant_enter(node) {
            self.iterations.clone().iter().for_each(|tag| self.wake_successors(node, tag));
        }
    }

    fn wake_successors(&mut self, node: NodeId, tag: &Tag) {
        if self.firing(node, tag).is_some()
            && self.reached.contains(&node)
            && self.is_in_frame(node, tag)
        {
            let successors = self.graph.successors(node).filter(|next| self.reached.contains(next));
            self.candidates.extend(successors.map(|next| (next, tag.clone())));
        }
    }

    fn is_in_frame(&self, node: NodeId, tag: &Tag) -> bool {
        match self.graph.op(node).role() {
            Role::Enter { frame, .. } => tag.last().is_some_and(|(name, _)| **name == *frame),
            _ => true,
        }
    }

    /// When nothing else can run, ends the innermost frame that has all its inputs.
    fn release_dead_exits(&mut self) -> bool {
        let is_complete = |tag: &Tag| {
            let mut first = tag.clone();
            first.last_mut().unwrap().1 = 0;
            let is_enter =
                |node: &&NodeId| matches!(self.graph.op(**node).role(), Role::Enter { .. });
            let mut enters = self.reached.iter().filter(is_enter);
            enters
                .all(|&enter| !self.is_in_frame(enter, tag) || self.firing(enter, &first).is_some())
        };
        let complete = (0..self.held.len()).filter(|&at| is_complete(&self.held[at].1));
        let Some(place) = complete.max_by_key(|&at| self.held[at].1.len()) else { return false };
        let (node, mut tag, firing) = self.held.remove(place);
        tag.pop();
        if self.firing(node, &tag).is_none() {
            self.finish(node, tag, firing);
        }
        true
    }
}
