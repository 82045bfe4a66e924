//! Removing switches that always go the same way, and cutting off the branches that never run.

use rustc_hash::FxHashSet;

use super::merges::fix_value_index;
use crate::flow::{Flow, Kind, Reason, is_loop_merge};
use crate::rewrite::{Waits, forward};
use crate::{Context, Graph, NodeId, Operator, Pass, Port, Result, Role};

/// Removes each `Switch` that runs only when another on the same predicate has gone one way.
///
/// The other need not be its neighbour, and the predicate may have passed through identities,
/// switches and negations. The branch that can never run is cut off from its `Merge`, and stays
/// behind, half connected, for [`Prune`](super::Prune) to remove. A `Switch` stays if a result or a
/// target lies in that branch, or its predicate is a variable that may be written.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     RemoveRedundantSwitches,
///     "x = Input(); p = Input(); a = Switch(x, p); b = Switch(a:1, p); results: b:1",
///     "x = Input(); p = Input(); a = Switch(x, p); results: a:1",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveRedundantSwitches;

super::named!(RemoveRedundantSwitches, "remove-redundant-switches");

impl<O: Operator> Pass<O> for RemoveRedundantSwitches {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        remove_decided(graph, context, Reason::Implied)
    }
}

/// Removes each `Switch` whose predicate is a constant, just as [`RemoveRedundantSwitches`] does
/// those whose predicate is implied. [`Inline`](super::Inline) does the same for `If` and `Case`.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     RemoveDeadBranches,
///     "x = Input(); p = Const{value: bool[] true}(); s = Switch(x, p); y = Neg(s:1); results: y",
///     "x = Input(); y = Neg(x); results: y",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveDeadBranches;

super::named!(RemoveDeadBranches, "remove-dead-branches");

impl<O: Operator> Pass<O> for RemoveDeadBranches {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        remove_decided(graph, context, Reason::Constant)
    }
}

/// How a live `Merge` or `ControlTrigger` parts from its dead inputs.
struct Parting {
    node: NodeId,
    live_slots: Vec<usize>,
    dead_controls: Vec<NodeId>,
    /// Live effects that the node reached only through the dead inputs, and that must still run.
    effects: Vec<NodeId>,
}

/// A `Switch` to remove.
struct Removal {
    live_output: Port,
    /// Whether its predicate carries anything that its other inputs do not.
    waits_for_predicate: bool,
}

fn remove_decided<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    reason: Reason,
) -> Result<()> {
    if !graph.nodes().any(|node| graph.is_switch(node)) {
        return Ok(());
    }
    let order = context.order(graph)?;
    let flow = Flow::new(graph, context)?;
    let live_output = |&switch: &NodeId| match flow.decision(switch) {
        Some((index, why)) if why == reason => Some(switch.port(index)),
        _ => None,
    };
    let decided: Vec<Port> = order.iter().filter_map(live_output).collect();
    // Nodes can also be dead without any such Switch, by needing both sides of one.
    if decided.is_empty() && (reason == Reason::Implied || !order.iter().any(|&n| flow.is_dead(n)))
    {
        return Ok(());
    }

    let (partings, is_pinned) = plan_partings(graph, context, &flow);
    let removals: Vec<Removal> = decided
        .into_iter()
        .filter_map(|port| plan_removal(graph, &flow, &is_pinned, port))
        .collect();
    for parting in partings {
        part(graph, context, parting);
        context.count_rewrite(graph);
    }
    for removal in removals {
        remove_switch(graph, context, &removal);
        context.count_rewrite(graph);
    }
    Ok(())
}

/// The cuts that free live nodes from dead ones, and for each node whether it must stay whole:
/// since it cannot be cut free, or the boundary needs it although it is dead.
fn plan_partings<O: Operator>(
    graph: &Graph<O>,
    context: &mut Context<'_, O>,
    flow: &Flow,
) -> (Vec<Parting>, Vec<bool>) {
    let (mut partings, mut pinned) = (Vec::new(), Vec::new());
    for node in graph.nodes() {
        if flow.is_dead(node) {
            if graph.gives_result(node) || graph.is_target(node) {
                pinned.push(node);
            }
        } else if graph.inputs(node).iter().flatten().any(|&port| flow.is_dead_port(port))
            || graph.control_inputs(node).iter().any(|&source| flow.is_dead(source))
        {
            match plan_parting(graph, context, flow, node) {
                Some(parting) => partings.push(parting),
                None => pinned.push(node),
            }
        }
    }
    let dead_sources = |node| graph.predecessors(node).filter(|&source| flow.is_dead(source));
    (partings, graph.flood(pinned, dead_sources))
}

fn plan_parting<O: Operator>(
    graph: &Graph<O>,
    context: &mut Context<'_, O>,
    flow: &Flow,
    node: NodeId,
) -> Option<Parting> {
    match graph.op(node).role() {
        Role::Merge if !is_loop_merge(graph, node) => {}
        Role::ControlTrigger if flow.frame(node) == 0 => {}
        _ => return None,
    }
    let connected =
        graph.inputs(node).iter().enumerate().filter_map(|(slot, p)| Some((slot, (*p)?)));
    let (dead, live): (Vec<_>, Vec<_>) = connected.partition(|&(_, port)| flow.is_dead_port(port));
    // Slots are renumbered, so a `value_index` that is read must become a constant first.
    if graph.use_count(node.port(1)) > 0
        && (live.len() > 1 || context.dialect().constant(ndtensor::Tensor::scalar(0_i32)).is_none())
    {
        return None;
    }
    let controls = graph.control_inputs(node).iter().copied();
    let dead_controls: Vec<NodeId> = controls.filter(|&source| flow.is_dead(source)).collect();

    // A Merge does not wait for a dead value, but the effects behind it run all the same.
    let acts = |inputs: &[(usize, Port)]| -> Vec<NodeId> {
        inputs.iter().flat_map(|(_, port)| flow.past(Kind::Acts, port.node)).collect()
    };
    let still_reached: FxHashSet<NodeId> = acts(&live).into_iter().collect();
    let mut effects = acts(&dead);
    effects.retain(|effect| !still_reached.contains(effect));
    for &source in &dead_controls {
        effects.extend(flow.past(Kind::Acts, source).chain(flow.past(Kind::Reads, source)));
    }
    let is_in_reach =
        |&effect: &NodeId| !flow.is_dead(effect) && flow.frame(effect) == flow.frame(node);
    let live_slots = live.iter().map(|&(slot, _)| slot).collect();
    effects.iter().all(is_in_reach).then_some(Parting { node, live_slots, dead_controls, effects })
}

fn part<O: Operator>(graph: &mut Graph<O>, context: &mut Context<'_, O>, parting: Parting) {
    let Parting { node, live_slots, dead_controls, effects } = parting;
    if let [only] = live_slots[..] {
        fix_value_index(graph, context, node, only);
    }
    let inputs: Vec<_> = live_slots.iter().map(|&slot| graph.input(node, slot)).collect();
    graph.set_inputs(node, inputs);
    for source in dead_controls {
        graph.remove_control(source, node);
    }
    graph.add_controls(&effects, node);
}

fn plan_removal<O: Operator>(
    graph: &Graph<O>,
    flow: &Flow,
    is_pinned: &[bool],
    live_output: Port,
) -> Option<Removal> {
    let switch = live_output.node;
    let dead_output = switch.port(1 - live_output.index);
    if graph.is_result(dead_output)
        || graph.consumers(dead_output).iter().any(|inlet| is_pinned[inlet.node.index()])
    {
        return None;
    }
    let mut account = flow.account(switch);
    account.add_data(graph.input(switch, 0)?);
    for &source in graph.control_inputs(switch) {
        account.add_control(source);
    }
    Some(Removal { live_output, waits_for_predicate: account.add_data(graph.input(switch, 1)?) })
}

fn remove_switch<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    removal: &Removal,
) {
    let Removal { live_output, waits_for_predicate } = *removal;
    let switch = live_output.node;
    if !graph.contains(switch) {
        return;
    }
    let [Some(data), Some(predicate), ..] = *graph.inputs(switch) else { return };
    let waits =
        if waits_for_predicate { Waits::for_port(graph, predicate) } else { Waits::default() };
    let orphans = graph.consumers(switch.port(1 - live_output.index)).to_vec();
    if forward(graph, context, live_output, data, waits) {
        // The dead branch keeps its place in the order until it is pruned.
        for orphan in orphans {
            for source in [data.node, predicate.node] {
                if graph.contains(source) && graph.contains(orphan.node) {
                    graph.add_control(source, orphan.node);
                }
            }
        }
    }
}
