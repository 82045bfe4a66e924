//! Constants: reading them directly inside branches and loops, folding, and sharing among plans.

use graphpass::{Effects, NodeId, Operator, Port};
use runtime::{Kind, prune};

use crate::Editor;

/// Constants pass through no more frames than this on their way to an op.
const MAX_HOPS: usize = 16;

/// A constant reaches a branch through an Identity that waits for the branch, and a loop through an
/// Enter. An op reads the constant itself instead, and waits for that node.
pub fn read_directly(editor: &mut Editor, node: NodeId) -> Option<()> {
    editor.computation(node)?;
    for slot in 0..editor.graph.inputs(node).len() {
        if let Some(input) = editor.input(node, slot)
            && let Some(constant) = constant_behind(editor, input)
        {
            editor.graph.set_input(node, slot, constant);
            let controls = match editor.graph.op(input.node).kind {
                Kind::Identity if editor.input(input.node, 0) == Some(constant) => {
                    editor.graph.control_inputs(input.node).to_vec()
                }
                _ => vec![input.node],
            };
            controls.into_iter().for_each(|control| editor.graph.add_control(control, node));
        }
    }
    Some(())
}

fn constant_behind(editor: &Editor, port: Port) -> Option<Port> {
    let source = |port: &Port| match editor.graph.op(port.node).kind {
        Kind::Identity | Kind::Enter { is_constant: true, .. } => editor.input(port.node, 0),
        _ => None,
    };
    let mut way = std::iter::successors(source(&port), source).take(MAX_HOPS);
    way.find(|&port| editor.constant(port).is_some())
}

/// Folds the narrow weights that no product or gather has taken, and what is made of them.
pub fn fold(editor: &mut Editor, node: NodeId) -> Option<()> {
    let lowered = editor.graph.op(node);
    let is_plain = lowered.bodies.is_empty()
        && editor.is_free(node)
        && editor.narrow_weights(node.into()).is_none();
    let op = editor.computation(node).filter(|_| is_plain && lowered.effects() == Effects::Pure)?;
    let known = |input: &Option<Port>| {
        input.map_or(Some(None), |port| editor.constant(port).cloned().map(Some))
    };
    let operands = editor.graph.inputs(node).iter().map(known).collect::<Option<_>>()?;
    let values = editor.runtime.fold(&**op, operands)?;
    for (index, value) in values.into_iter().enumerate().take(lowered.outputs) {
        let constant = editor.add_constant(node, value);
        editor.graph.move_uses(node.port(index), constant);
    }
    prune(editor.graph, vec![node]);
    Some(())
}

/// Takes another plan's copy of a constant, so that both pack it once.
pub fn share(editor: &mut Editor, node: NodeId) -> Option<()> {
    let shared = editor.runtime.weights.share(editor.constant(node.into())?)?;
    editor.graph.op_mut(node).kind = Kind::Constant(shared);
    Some(())
}
