//! Rewrites of the lowered graph that make it faster. They serve every format, and need no shapes.

mod activation;
mod attention;
mod chain;
mod constants;
mod editor;
mod layout;
mod norm;
mod padding;
mod polynomial;
mod product;
mod quantized;
mod rounding;
mod transposes;

use graphpass::Graph;

use crate::Result;
use crate::environment::Environment;
use crate::op::LoweredOp;
use editor::Editor;
pub(crate) use editor::{add_node, prune};

/// Each rewrite is tried on every node, producers first, before the next one starts.
pub(crate) fn fuse(graph: &mut Graph<LoweredOp>, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(graph, environment);
    editor.sweep(constants::read_directly)?;
    editor.sweep(quantized::bytes::skip_clamp)?;
    editor.sweep(quantized::bytes::move_bytes)?;
    editor.sweep(quantized::product::multiply_integers)?;
    editor.sweep(quantized::product::scale_sums)?;
    editor.sweep(quantized::fold_weights)?;
    let mut layout = layout::Layout::default();
    editor.sweep(|editor, node| layout.move_channels_last(editor, node))?;
    editor.sweep(transposes::join)?;
    editor.sweep(padding::pad_in_window)?;
    editor.sweep(quantized::bytes::add_bytes)?;
    editor.sweep(quantized::bytes::tabulate)?;
    editor.sweep(activation::recognize)?;
    editor.sweep(norm::recognize)?;
    editor.sweep(attention::recognize)?;
    editor.sweep(transposes::read_by_strides)?;
    editor.sweep(product::hoist)?;
    editor.sweep(product::pack)?;
    editor.sweep(quantized::product::absorb_tail)?;
    editor.sweep(chain::join)
}
