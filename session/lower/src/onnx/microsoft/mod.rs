//! The ops of ONNX Runtime's own domain that its optimiser and its quantiser put into files.
//!
//! Most are several standard ops in one. They are taken apart, and fused again like any others.

pub mod attention;
pub mod layers;
pub mod quantized;

use runtime::{OpResult, ensure};

use super::Node;

/// Refuses the node if it has any of these inputs.
pub fn refuse_inputs(n: &Node, slots: impl IntoIterator<Item = usize>) -> OpResult<()> {
    for slot in slots {
        ensure!(n.optional(slot).is_none(), "input {slot} is not supported");
    }
    Ok(())
}
