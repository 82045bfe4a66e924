//! The ops of ONNX Runtime's own domain that its optimiser and its quantiser put into files.
//!
//! Most are several standard ops in one. They are taken apart, and fused again like any others.

pub(super) mod attention;
pub(super) mod layers;
pub(super) mod quantized;

use runtime::{OpResult, ensure};

use crate::Node;

/// Refuses the node if it has any of these inputs.
fn refuse_inputs(n: &Node<'_>, slots: impl IntoIterator<Item = usize>) -> OpResult<()> {
    for slot in slots {
        ensure!(n.optional(slot).is_none(), "input {slot} is not supported");
    }
    Ok(())
}
