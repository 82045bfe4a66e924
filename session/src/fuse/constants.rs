//! Lets kernels see the constants of a branch or a loop for what they are.

use graphpass::{NodeId, Port};

use super::Editor;
use crate::op::Kind;

/// Constants pass through no more frames than this on their way to a kernel.
const LONGEST_WAY: usize = 16;

/// A constant reaches a branch through an Identity that waits for the branch, and a loop through an
/// Enter. A kernel reads the constant itself instead, and waits for that node.
pub(super) fn read_directly(editor: &mut Editor<'_>, node: NodeId) -> Option<()> {
    editor.shared_op(node)?;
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

fn constant_behind(editor: &Editor<'_>, port: Port) -> Option<Port> {
    let source = |port: &Port| match editor.graph.op(port.node).kind {
        Kind::Identity | Kind::Enter { is_constant: true, .. } => editor.input(port.node, 0),
        _ => None,
    };
    let mut way = std::iter::successors(source(&port), source).take(LONGEST_WAY);
    way.find(|&port| editor.constant(port).is_some())
}
