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
mod transposes;

use graphpass::Graph;

use crate::Result;
use crate::environment::Environment;
use crate::op::Op;
use editor::Editor;
pub(crate) use editor::{add_node, prune};

/// Each rewrite is tried on every node, producers first, before the next one starts.
pub(crate) fn fuse(graph: &mut Graph<Op>, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(graph, environment);
    editor.sweep(constants::read_directly)?;
    let mut layout = layout::Layout::default();
    editor.sweep(|editor, node| layout.move_channels_last(editor, node))?;
    editor.sweep(transposes::join)?;
    editor.sweep(padding::pad_in_window)?;
    editor.sweep(activation::recognize)?;
    editor.sweep(norm::recognize)?;
    editor.sweep(attention::recognize)?;
    editor.sweep(transposes::read_by_strides)?;
    editor.sweep(product::hoist)?;
    editor.sweep(product::pack)?;
    editor.sweep(chain::join)
}
