//! Moving constants to where they are used: into bodies, loop frames and branches.

use std::sync::Arc;

use super::bodies::{Interface, has_bodies};
use crate::tensors::stored_bytes;
use crate::{Context, Graph, NodeId, Operator, Pass, Port, Result, Role};

/// Puts constant arguments of calls and branches, and constants that a loop never changes, into
/// the bodies that read them, where they can be folded and packed.
///
/// By default a constant that would then be stored more than once is copied only if it is small.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     SinkConstants::new(),
///     "c = Const{value: int32[] 7}(); f = Call(c) { a = Input(); b = Neg(a); results: b }
///      results: f",
///     "c = Const{value: int32[] 7}()
///      f = Call(c) { a = Input(); a/value = Const{value: int32[] 7}(); b = Neg(a/value); results: b }
///      results: f",
/// );
/// ```
#[derive(Clone, Debug, Default)]
pub struct SinkConstants {
    copies_freely: bool,
}

/// A constant of this size may be stored more than once.
const SMALL_BYTES: usize = 256;

impl SinkConstants {
    /// For a graph that is written to a file, where each copy takes room.
    pub fn new() -> Self {
        Self::default()
    }

    /// For a graph that stays in memory, where copies share their data. Every constant is sunk,
    /// and also copied past an `Enter` or a `Switch` to the computations that read it there.
    pub fn sharing_memory() -> Self {
        SinkConstants { copies_freely: true }
    }

    fn sink_into_bodies<O: Operator>(
        &self,
        graph: &mut Graph<O>,
        context: &mut Context<'_, O>,
        node: NodeId,
    ) -> Option<()> {
        let interface = Interface::of(graph, node)?;
        let mut bodies: Vec<Arc<Graph<O>>> = graph.op(node).bodies().into_iter().cloned().collect();
        let mut is_edited = vec![false; bodies.len()];
        for slot in interface.arguments.clone() {
            let Some(value) = graph.constant_input(node, slot) else { continue };
            let output = interface.output_of(slot);
            let parameter =
                |body: &Graph<O>| Port::from(body.parameters()[slot - interface.first_slot]);
            // The result by which a loop's body hands the variable to the next iteration.
            let handover = |index: usize| interface.result(index, output?);
            let is_invariant = bodies.iter().enumerate().all(|(index, body)| {
                handover(index).is_none_or(|result| body.results()[result] == parameter(body))
            });
            let readers: Vec<usize> = (0..bodies.len())
                .filter(|&index| {
                    bodies[index].use_count(parameter(&bodies[index]))
                        > handover(index).iter().len()
                })
                .collect();
            let may_copy = self.copies_freely
                || stored_bytes(&value) <= SMALL_BYTES
                || (readers.len() == 1 && original_can_go(graph, context, node, slot, output));
            if !is_invariant || !may_copy {
                continue;
            }
            for index in readers {
                let Some(op) = context.dialect().constant(value.clone()) else { break };
                let parameter = parameter(&bodies[index]);
                let body = Arc::make_mut(&mut bodies[index]);
                let constant = body.add(format!("{}/value", body.name(parameter.node)), op, &[]);
                body.move_uses(parameter, constant.into());
                handover(index).into_iter().for_each(|result| body.set_result(result, parameter));
                is_edited[index] = true;
            }
        }
        for (index, body) in bodies.into_iter().enumerate().filter(|&(index, _)| is_edited[index]) {
            graph.op_mut(node).set_body(index, body);
        }
        Some(())
    }
}

/// Whether the constant at `slot` goes once the bodies have their own, so that it only moves.
fn original_can_go<O: Operator>(
    graph: &Graph<O>,
    context: &Context<'_, O>,
    node: NodeId,
    slot: usize,
    output: Option<usize>,
) -> bool {
    let op = graph.op(node);
    let all_but =
        |count: usize, gone| (0..count).filter(|&at| Some(at) != gone).collect::<Vec<_>>();
    let (slots, outputs) = (graph.inputs(node).len(), op.output_count());
    graph.input(node, slot).is_some_and(|input| graph.use_count(input) == 1)
        && output.is_none_or(|output| graph.use_count(node.port(output)) == 0)
        && context
            .dialect()
            .narrow(op, &all_but(slots, Some(slot)), &all_but(outputs, output))
            .is_some()
}

super::named!(SinkConstants, "sink-constants");

impl<O: Operator> Pass<O> for SinkConstants {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        for &node in context.order(graph)?.iter() {
            if has_bodies(graph, node) {
                self.sink_into_bodies(graph, context, node);
            } else if self.copies_freely {
                copy_past(graph, context, node);
            }
            context.count_rewrite(graph);
        }
        Ok(())
    }
}

/// Gives the readers of a constant that has passed an `Enter` or a `Switch` a copy of their own.
fn copy_past<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
) -> Option<()> {
    let passes_on =
        matches!(graph.op(node).role(), Role::Switch | Role::Enter { is_constant: true, .. });
    let value = graph.constant_input(node, 0).filter(|_| passes_on)?;
    for port in graph.used_ports(node) {
        let mut readers = graph.consumers(port).to_vec();
        // An Identity here may be the very anchor that the copy hangs on.
        readers
            .retain(|inlet| !matches!(graph.op(inlet.node).role(), Role::Identity | Role::Merge));
        if !readers.is_empty() {
            let name = format!("{}/value", graph.name(node));
            let copy = context.add_constant(graph, name, value.clone(), port)?;
            readers.into_iter().for_each(|inlet| graph.set_input(inlet.node, inlet.slot, copy));
        }
    }
    Some(())
}
