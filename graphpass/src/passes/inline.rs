//! Putting a body in the place of the node that runs it.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::flow::{Flow, Kind};
use crate::rewrite::{NO_INPUTS, Waits, become_op};
use crate::{Context, Effects, Graph, NodeId, Operator, Pass, Port, Result, Role, tensors};

/// Inlines calls, and the chosen branch of each `If` and `Case` whose selector is a constant.
///
/// The body starts after all the node's inputs, and is dead if any of them is. Whatever waited for
/// the node waits for all the body's side effects. A node `inner` of the body of `call` is named
/// `call/inner`. A body stays a body if it holds loop frames, or both switches and side effects.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     Inline::new(),
///     "x = Input(); f = Call(x) { a = Input(); b = Neg(a); results: b }; results: f",
///     "x = Input(); f/b = Neg(x); results: f/b",
/// );
/// ```
#[derive(Clone, Debug)]
pub struct Inline {
    nodes_left: usize,
}

/// Each this many bytes of an inlined node's name count as a further node against the limit.
const NAME_BYTES_PER_NODE: usize = 256;

impl Default for Inline {
    fn default() -> Self {
        Self::new()
    }
}

impl Inline {
    /// Inlines up to a million nodes.
    pub fn new() -> Self {
        Inline { nodes_left: 1_000_000 }
    }

    /// Sets how many nodes this pass may add over all its runs. A few functions that each call the
    /// next one twice would otherwise fill the memory.
    #[must_use]
    pub fn with_max_nodes(mut self, nodes: usize) -> Self {
        self.nodes_left = nodes;
        self
    }
}

/// A node to replace, and the body that replaces it.
struct Site<O> {
    node: NodeId,
    body: Arc<Graph<O>>,
    /// The slot of the body's first argument.
    first_argument: usize,
    /// Whether the node's inputs carry deadness, a frame or effects, which the body must heed.
    is_gated: bool,
}

super::named!(Inline, "inline");

impl<O: Operator> Pass<O> for Inline {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        let order = context.order(graph)?;
        let mut sites: Vec<Site<O>> =
            order.iter().filter_map(|&node| Site::at(graph, context, node)).collect();
        if sites.is_empty() {
            return Ok(());
        }
        let flow = Flow::new(graph, context)?;
        for site in &mut sites {
            site.is_gated = site.needs_gate(graph, &flow);
        }
        for site in sites {
            if !graph.contains(site.node) || site.body.len() > self.nodes_left {
                continue;
            }
            let cost = site.cost(graph);
            if cost <= self.nodes_left
                && site.is_self_contained(context)?
                && site.inline(graph, context).is_some()
            {
                self.nodes_left -= cost;
                context.count_rewrite(graph);
            }
        }
        Ok(())
    }
}

impl<O: Operator> Site<O> {
    fn at(graph: &Graph<O>, context: &Context<'_, O>, node: NodeId) -> Option<Self> {
        let op = graph.op(node);
        let (index, first_argument) = match op.role() {
            Role::Call => (0, 0),
            Role::If => {
                (usize::from(!context.dialect().truth(&graph.constant_input(node, 0)?)?), 1)
            }
            Role::Case => {
                let selector = graph.constant_input(node, 0).filter(|value| value.rank() == 0)?;
                let last = op.bodies().len().checked_sub(1)?;
                let chosen = usize::try_from(tensors::integers(&selector)?[0]);
                (chosen.map_or(last, |index| index.min(last)), 1)
            }
            _ => return None,
        };
        let body = Arc::clone(op.bodies().get(index)?);
        let fits = graph.inputs(node).iter().all(Option::is_some)
            && graph.inputs(node).len() == first_argument + body.parameters().len()
            && graph.used_ports(node).all(|port| port.index < body.results().len())
            && body.check_needed_nodes().is_ok();
        fits.then_some(Site { node, body, first_argument, is_gated: true })
    }

    fn needs_gate(&self, graph: &Graph<O>, flow: &Flow) -> bool {
        let has_past = |source| {
            flow.past(Kind::Acts, source).chain(flow.past(Kind::Reads, source)).next().is_some()
        };
        !flow.is_always_live(self.node.into()) || graph.predecessors(self.node).any(has_past)
    }

    fn cost(&self, graph: &Graph<O>) -> usize {
        let prefix = graph.name(self.node).len();
        let cost = |node| {
            let edges = self.body.predecessors(node).count();
            1 + (prefix + self.body.name(node).len() + 16 * edges) / NAME_BYTES_PER_NODE
        };
        self.body.nodes().map(cost).sum()
    }

    /// Whether no deadness and no frame can leak between the body and its surroundings.
    fn is_self_contained(&self, context: &Context<'_, O>) -> Result<bool> {
        let body = &*self.body;
        let mut has_switch = false;
        for node in body.nodes() {
            match body.op(node).role() {
                Role::Enter { .. } | Role::ControlTrigger => return Ok(false),
                Role::Switch | Role::Merge => has_switch = true,
                _ => {}
            }
        }
        if !has_switch {
            return Ok(true);
        }
        let flow = Flow::new(body, &mut context.for_body())?;
        Ok(Effects::of_graph(body) == Effects::Pure
            && body.results().iter().all(|&port| flow.is_always_live(port)))
    }

    fn inline(&self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Option<()> {
        let (call, body, dialect) = (self.node, &*self.body, context.dialect());
        let arguments: Vec<Port> =
            graph.inputs(call)[self.first_argument..].iter().flatten().copied().collect();
        let outputs: Vec<Port> = graph.used_ports(call).collect();
        let has_effects = Effects::of_graph(body) != Effects::Pure;
        let end = dialect.no_op();
        if end.is_none() && graph.is_target(call) {
            return None;
        }

        // All ops are made first, as the dialect may decline any of them.
        let is_gated = self.is_gated || !context.has_stable_inputs(graph, call);
        let mut identity_if = |is_needed: bool, port: Port| match is_needed {
            true => dialect.identity(context.dtype(graph, port)).map(Some),
            false => Some(None),
        };
        let entries = arguments.iter().map(|&port| identity_if(is_gated, port));
        let entries: Vec<Option<O>> = entries.collect::<Option<_>>()?;
        let exits = outputs.iter().map(|&port| identity_if(has_effects, port));
        let exits: Vec<Option<O>> = exits.collect::<Option<_>>()?;
        let mut start = SmallVec::new();
        if is_gated {
            start = Waits::for_inputs(graph, call, None).resolve(graph, context)?;
            start.extend_from_slice(graph.control_inputs(call));
            if let Some(gate) = end.clone().filter(|_| start.len() > 1) {
                let gate = graph.add(format!("{}/start", graph.name(call)), gate, &[]);
                graph.add_controls(&std::mem::replace(&mut start, [gate][..].into()), gate);
            }
        }

        let copies = self.copy_body(graph, arguments.into_iter().zip(entries), &start);
        let mut finish = start;
        if has_effects {
            let sinks = body.results().iter().map(|port| port.node).chain(body.targets().to_vec());
            finish.extend(sinks.map(|node| copies.port(node.into()).node));
        }
        // The call itself becomes the node that marks the end, if the dialect has one.
        let ends = if end.is_some() { [call][..].into() } else { finish.clone() };
        for (output, exit) in outputs.into_iter().zip(exits) {
            let mut value = copies.port(body.results()[output.index]);
            if let Some(identity) = exit {
                let name = format!("{}/output_{}", graph.name(call), output.index);
                value = graph.add(name, identity, &[value]).into();
                graph.add_controls(&ends, value.node);
            }
            graph.move_uses(output, value);
        }
        match end {
            Some(end) if graph.is_used(call) => become_op(graph, call, end, NO_INPUTS, &finish),
            _ => {
                for waiter in graph.take_control_outputs(call) {
                    graph.add_controls(&finish, waiter);
                }
                graph.remove(call);
            }
        }
        Some(())
    }

    /// Copies the body. Each argument comes with the `Identity` to pass it through, if any, and
    /// those and all other nodes without inputs wait for `start`.
    fn copy_body(
        &self,
        graph: &mut Graph<O>,
        arguments: impl Iterator<Item = (Port, Option<O>)>,
        start: &[NodeId],
    ) -> Copies {
        let body = &*self.body;
        let prefix = graph.name(self.node).to_owned();
        let name = |node| format!("{prefix}/{}", body.name(node));
        let mut copies = Copies(vec![None; body.id_bound()]);
        for (&parameter, (mut value, identity)) in body.parameters().iter().zip(arguments) {
            if let Some(identity) = identity {
                value = graph.add(name(parameter), identity, &[value]).into();
                graph.add_controls(start, value.node);
            }
            copies.0[parameter.index()] = Some(value);
        }
        let needed = body.needed();
        let inner = body.nodes().filter(|&node| needed[node.index()] && !body.is_parameter(node));
        for node in inner.clone() {
            copies.0[node.index()] = Some(graph.add(name(node), body.op(node).clone(), &[]).into());
        }
        for node in inner {
            let copy = copies.port(node.into()).node;
            graph.set_inputs(copy, body.inputs(node).iter().map(|p| p.map(|p| copies.port(p))));
            for &source in body.control_inputs(node) {
                graph.add_control(copies.port(source.into()).node, copy);
            }
            if body.predecessors(node).next().is_none() {
                graph.add_controls(start, copy);
            }
        }
        copies
    }
}

/// For each needed node of a body, the port that stands for its first output after inlining.
struct Copies(Vec<Option<Port>>);

impl Copies {
    fn port(&self, original: Port) -> Port {
        let first = self.0[original.node.index()].expect("what a needed node uses is needed");
        first.node.port(first.index + original.index)
    }
}
