//! Removing nodes that only pass a value on.

use crate::rewrite::{NO_INPUTS, Waits, become_op, bypass};
use crate::{Context, Graph, NodeId, NodePass, Operator, Result, Role};

/// Removes `Identity` nodes, and parameters with a default that cannot be fed.
///
/// One stays if it anchors control edges to one side of a `Switch`, reads a variable that may be
/// written, or has control inputs that its consumers cannot take over.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     RemoveIdentities,
///     "x = Input(); a = Identity(x); y = Neg(a); results: y",
///     "x = Input(); y = Neg(x); results: y",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveIdentities;

super::named!(RemoveIdentities, "remove-identities");

impl<O: Operator> NodePass<O> for RemoveIdentities {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn visit(
        &mut self,
        graph: &mut Graph<O>,
        node: NodeId,
        context: &mut Context<'_, O>,
    ) -> Result<()> {
        if matches!(graph.op(node).role(), Role::Identity | Role::ParameterWithDefault)
            && !graph.is_parameter(node)
        {
            match *graph.inputs(node) {
                [Some(value)] => {
                    let controls = graph.control_inputs(node).to_vec();
                    bypass(graph, context, node.into(), value, &controls);
                }
                [_, _, ..] => drop(split(graph, context, node)),
                _ => {}
            }
        }
        Ok(())
    }
}

/// Turns an identity of several values into one for each, behind a `NoOp` that waits for them all.
fn split<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
) -> Option<()> {
    if graph.op(node).yields_reference() || !context.has_stable_inputs(graph, node) {
        return None;
    }
    let gate = context.dialect().no_op()?;
    let mut copies = Vec::new();
    for output in graph.used_ports(node) {
        let value = graph.input(node, output.index)?;
        copies.push((output, value, context.dialect().identity(context.dtype(graph, value))?));
    }
    let controls = Waits::for_inputs(graph, node, None).resolve(graph, context)?;
    for (output, value, identity) in copies {
        let copy = graph.add(format!("{}/{}", graph.name(node), output.index), identity, &[value]);
        graph.add_control(node, copy);
        graph.move_uses(output, copy.into());
    }
    become_op(graph, node, gate, NO_INPUTS, &controls);
    Some(())
}
