//! Recognises rotary position embedding, as transformers' `rotate_half` exports it.

use graphpass::{NodeId, Port};
use ops::elementwise::{Binary, Unary};
use ops::movement::{Concat, Slice};

use crate::Editor;
use crate::fused::RotateHalves;

/// Starts from the concatenation.
pub fn recognize(editor: &mut Editor, concat: NodeId) -> Option<()> {
    editor.op::<Concat>(concat)?;
    let &[_, Some(negated), Some(front)] = editor.graph.inputs(concat) else { return None };
    let back = editor.input(negated.node, 0).filter(|_| editor.is(negated, Unary::Neg))?;
    let ((x, [0, half, front_axis]), (same, [start, end, back_axis])) =
        (slice(editor, front)?, slice(editor, back)?)
    else {
        return None;
    };
    (x == same && start == half && (1..1 << 20).contains(&half) && end >= 2 * half).then_some(())?;

    let turned = editor.only_reader(concat.into()).filter(|&node| editor.is(node, Binary::Mul))?;
    let sum = editor.only_reader(turned.into()).filter(|&node| editor.is(node, Binary::Add))?;
    let (straight, _) = editor.other_operand(sum, turned.into())?;
    let (cosines, _) =
        editor.other_operand(straight.node, x).filter(|_| editor.is(straight, Binary::Mul))?;
    let (sines, _) = editor.other_operand(turned, concat.into())?;
    let axes = [front_axis, back_axis, only(editor, concat, 0)?];
    editor.fuse(
        sum,
        sum,
        [x, cosines, sines].map(Some).to_vec(),
        RotateHalves { half: half as usize, axes },
    );
    Some(())
}

/// The data, and the start, the end and the axis of a slice with no step.
fn slice(editor: &Editor, port: Port) -> Option<(Port, [i64; 3])> {
    let node = editor.op::<Slice>(port).map(|_| port.node)?;
    (editor.input(node, 4).is_none() || only(editor, node, 4)? == 1).then_some(())?;
    Some((
        editor.input(node, 0)?,
        [only(editor, node, 1)?, only(editor, node, 2)?, only(editor, node, 3)?],
    ))
}

fn only(editor: &Editor, node: NodeId, slot: usize) -> Option<i64> {
    editor.ints(node, slot).filter(|all| all.len() == 1).map(|all| all[0])
}
