//! Removes transposes that another transpose undoes, or that a matrix product can do by strides.

use std::sync::Arc;

use graphpass::{NodeId, Port};
use ops::movement::Transpose;
use ops::nn::MatMul;
use ops::util::resolve_axes;
use runtime::Dims;

use crate::Editor;

/// Makes one transpose of two in a row, or none.
pub fn join(editor: &mut Editor, outer: NodeId) -> Option<()> {
    let outer_order = editor.transpose_order(outer.into())?;
    let inner = editor.input(outer, 0)?;
    let inner_order =
        editor.transpose_order(inner).filter(|order| order.len() == outer_order.len())?;
    let order: Dims = outer_order.iter().map(|&axis| inner_order[axis]).collect();
    let source = editor.input(inner.node, 0)?;
    editor.inherit_controls(inner.node, outer);
    if order.is_sorted() && editor.graph.control_inputs(outer).is_empty() {
        editor.graph.move_uses(outer.into(), source);
    } else {
        let order = editor.add_order(outer, &order);
        editor.replace(outer, Arc::new(Transpose), vec![Some(source), Some(order)]);
    }
    Some(())
}

pub fn read_by_strides(editor: &mut Editor, node: NodeId) -> Option<()> {
    let product @ MatMul { transpose_a, transpose_b, .. } = *editor.op(node)?;
    let (mut flags, mut inputs) = ([transpose_a, transpose_b], editor.graph.inputs(node).to_vec());
    for (flag, input) in flags.iter_mut().zip(&mut inputs) {
        let port = (*input)?;
        if let Some([batch @ .., rows, columns]) = editor.transpose_order(port).as_deref()
            && (*columns, *rows) == (batch.len(), batch.len() + 1)
            && batch.is_sorted()
        {
            editor.inherit_controls(port.node, node);
            (*flag, *input) = (!*flag, editor.input(port.node, 0));
        }
    }
    // Packed weights take their left operand by rows only.
    let right = (*inputs.get(1)?)?;
    let has_weights = editor.constant(right).is_some() || editor.narrow_weights(right).is_some();
    if flags != [transpose_a, transpose_b] && !has_weights {
        let [transpose_a, transpose_b] = flags;
        editor.replace(node, Arc::new(MatMul { transpose_a, transpose_b, ..product }), inputs);
    }
    Some(())
}

impl Editor<'_> {
    /// Adds a constant list of axes.
    pub fn add_order(&mut self, near: NodeId, order: &[usize]) -> Port {
        self.add_ints(near, order.iter().map(|&axis| axis as i64))
    }

    /// The permutation, if the port is a transpose by a constant one.
    pub fn transpose_order(&self, port: Port) -> Option<Dims> {
        self.op::<Transpose>(port)?;
        let order = self.ints(port.node, 1)?;
        resolve_axes(&order, order.len()).ok()
    }
}
