//! Removing control edges that carry nothing, and nodes that only pass control on.

use std::cmp::Reverse;

use crate::flow::{Flow, is_loop_merge};
use crate::rewrite::{MAX_COPIED_CONTROLS, NO_INPUTS, Waits, become_op};
use crate::{Context, Graph, NodeId, Operator, Pass, Result, Role};

/// Removes each control edge that brings its node no deadness, loop frame or order of side effects
/// that the node's other inputs do not.
///
/// It also moves control edges off constants and onto their consumers, and bypasses `NoOp` nodes
/// and pure nodes whose values nobody reads.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     RemoveControlEdges,
///     "x = Input(); a = Neg(x); y = Add(a, x, ^a); results: y",
///     "x = Input(); a = Neg(x); y = Add(a, x); results: y",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveControlEdges;

/// A node with more edges than this on one side stays, so that long chains take linear time.
const MAX_BYPASSED_EDGES: usize = 32;

super::named!(RemoveControlEdges, "remove-control-edges");

impl<O: Operator> Pass<O> for RemoveControlEdges {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        if graph.nodes().all(|node| graph.control_inputs(node).is_empty()) {
            return Ok(());
        }
        let order = context.order(graph)?;
        let mut flow = Flow::new(graph, context)?;
        let mut ranks = vec![0; graph.id_bound()];
        order.iter().enumerate().for_each(|(rank, node)| ranks[node.index()] = rank);
        let mut sources = vec![false; graph.id_bound()];
        for &node in order.iter() {
            sources[node.index()] = !graph.control_outputs(node).is_empty();
            if !graph.control_inputs(node).is_empty() && !flow.is_dead(node) {
                drop_idle_edges(graph, &flow, &ranks, node);
                free_constant(graph, &mut flow, node);
                context.count_rewrite(graph);
            }
        }
        for &node in order.iter().rev() {
            if !graph.contains(node) {
                continue;
            }
            if !graph.control_outputs(node).is_empty() {
                bypass(graph, context, node);
            } else if sources[node.index()] && !graph.is_used(node) && graph.is_computation(node) {
                graph.discard(node);
            }
            context.count_rewrite(graph);
        }
        Ok(())
    }
}

fn drop_idle_edges<O: Operator>(graph: &mut Graph<O>, flow: &Flow, ranks: &[usize], node: NodeId) {
    let minds_deadness = match graph.op(node).role() {
        _ if graph.is_parameter(node) || is_loop_merge(graph, node) => return,
        // Its control inputs are all that holds it in its frame.
        Role::ControlTrigger if flow.frame(node) != 0 => return,
        Role::Merge | Role::ControlTrigger => false,
        _ => true,
    };
    let mut account = flow.account(node);
    // A Merge of several inputs does not wait for any one of them.
    if minds_deadness || graph.inputs(node).len() == 1 {
        for &port in graph.inputs(node).iter().flatten() {
            account.add_data(port);
        }
    }
    // Later nodes carry the most, so they go first.
    let mut sources = graph.control_inputs(node).to_vec();
    sources.sort_unstable_by_key(|source| Reverse(ranks[source.index()]));
    let mut idle = Vec::new();
    for source in sources.into_iter().filter(|&source| !flow.is_dead(source)) {
        let adds =
            if minds_deadness { account.add_control(source) } else { account.add_order(source) };
        if !adds {
            idle.push(source);
        }
    }
    for source in idle {
        graph.remove_control(source, node);
    }
}

/// Hands a constant's control inputs to its consumers, whose other inputs often imply them.
fn free_constant<O: Operator>(graph: &mut Graph<O>, flow: &mut Flow, node: NodeId) {
    if matches!(graph.op(node).role(), Role::Constant(_))
        && (1..=MAX_COPIED_CONTROLS).contains(&graph.control_inputs(node).len())
        && flow.frame(node) == 0
        && !graph.is_target(node)
        && !graph.gives_result(node)
        && !graph.feeds_merge(node)
        && !graph.successors(node).any(|waiter| graph.is_parameter(waiter))
    {
        let controls = graph.take_control_inputs(node);
        for waiter in graph.successors(node).collect::<Vec<_>>() {
            graph.add_controls(&controls, waiter);
        }
        flow.set_free(node);
    }
}

/// Lets those who wait for a node whose values nobody reads wait for its inputs instead.
fn bypass<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
) -> Option<()> {
    let role = graph.op(node).role();
    let is_anchor = matches!(role, Role::Identity)
        && graph.input(node, 0).is_some_and(|port| graph.is_switch(port.node));
    if is_anchor
        || !(graph.is_computation(node) || matches!(role, Role::Switch))
        || graph.used_ports(node).next().is_some()
        || graph.is_target(node)
    {
        return None;
    }
    let (entering, leaving) = (graph.predecessors(node).count(), graph.control_outputs(node).len());
    let adds_no_edges = entering * leaving <= entering + leaving;
    let gate = if adds_no_edges && entering.max(leaving) <= MAX_BYPASSED_EDGES {
        None
    } else if graph.inputs(node).is_empty() {
        return None;
    } else {
        Some(context.dialect().no_op()?)
    };
    let mut sources = Waits::for_inputs(graph, node, None).resolve(graph, context)?;
    if let Some(gate) = gate {
        become_op(graph, node, gate, NO_INPUTS, &sources);
        return Some(());
    }
    sources.extend_from_slice(graph.control_inputs(node));
    for waiter in graph.take_control_outputs(node) {
        graph.add_controls(&sources, waiter);
    }
    graph.discard(node);
    Some(())
}
