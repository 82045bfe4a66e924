//! Removing merges that have no choice to make.

use ndtensor::Tensor;

use crate::flow::{Flow, is_loop_merge};
use crate::rewrite::{Waits, forward};
use crate::{Context, Graph, NodeId, Operator, Pass, Port, Result};

/// Removes each `Merge` that has one input, or whose two inputs are the two sides of one `Switch`.
///
/// A `value_index` that is read becomes a constant that is dead when the `Merge` was. A loop's
/// `Merge` stays, and so does one with a control input that can be dead while its value is live.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     SimplifyMerges,
///     "x = Input(); p = Input(); s = Switch(x, p); y = Merge(s:0, s:1); results: y",
///     "x = Input(); p = Input(); results: x",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct SimplifyMerges;

super::named!(SimplifyMerges, "simplify-merges");

impl<O: Operator> Pass<O> for SimplifyMerges {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        let order = context.order(graph)?;
        let mut merges = order.to_vec();
        merges.retain(|&node| graph.is_merge(node) && !is_loop_merge(graph, node));
        let is_gated = |node| !graph.control_inputs(node).is_empty();
        if merges.iter().any(|&node| is_gated(node) && only_input(graph, node).is_some()) {
            let flow = Flow::new(graph, context)?;
            merges.retain(|&node| !is_gated(node) || controls_are_implied(graph, &flow, node));
        } else {
            merges.retain(|&node| !is_gated(node));
        }
        for node in merges {
            if graph.contains(node) {
                simplify(graph, context, node);
                context.count_rewrite(graph);
            }
        }
        Ok(())
    }
}

fn only_input<O>(graph: &Graph<O>, merge: NodeId) -> Option<(usize, Port)> {
    let slots = graph.inputs(merge).iter().enumerate();
    let mut connected = slots.filter_map(|(slot, input)| Some((slot, (*input)?)));
    connected.next().filter(|_| connected.next().is_none())
}

/// Whether the control inputs are live whenever the one value is, so that any node may have them.
fn controls_are_implied<O>(graph: &Graph<O>, flow: &Flow, merge: NodeId) -> bool {
    only_input(graph, merge).is_some_and(|(_, value)| {
        let mut account = flow.account(merge);
        account.add_data(value);
        !graph.control_inputs(merge).iter().any(|&source| account.add_deadness(source))
    })
}

fn simplify<O: Operator>(graph: &mut Graph<O>, context: &mut Context<'_, O>, merge: NodeId) {
    if let Some((slot, value)) = only_input(graph, merge) {
        if fix_value_index(graph, context, merge, slot) {
            forward(graph, context, merge.into(), value, Waits::default());
        }
    } else if let [Some(a), Some(b)] = *graph.inputs(merge)
        && a.node == b.node
        && a.index != b.index
        && graph.is_switch(a.node)
        && graph.use_count(merge.port(1)) == 0
        && graph.control_inputs(merge).is_empty()
        && let Some(value) = graph.input(a.node, 0)
        && context.is_stable(graph, value)
    {
        let mut waits = Waits::default();
        waits.add_skipped(graph, a.node, 0);
        forward(graph, context, merge.into(), value, waits);
    }
}

/// Gives the readers of `value_index` the constant `slot`, and tells whether none is left.
pub(super) fn fix_value_index<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    merge: NodeId,
    slot: usize,
) -> bool {
    if graph.use_count(merge.port(1)) == 0 {
        return true;
    }
    let Some(op) = context.dialect().constant(Tensor::scalar(slot as i32)) else { return false };
    let index = graph.add(format!("{}/value_index", graph.name(merge)), op, &[]);
    graph.add_control(merge, index);
    graph.move_uses(merge.port(1), index.into());
    true
}
