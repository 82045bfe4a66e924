//! How subgraphs, which may use their surroundings, are held as closed bodies.
//!
//! The values that any of a node's subgraphs captures are the node's last inputs, and the last
//! parameters of each of its bodies, in one order.

use std::collections::HashMap;

use graphpass::{Attr, Body, Fact, NamedOp, Operator, Role};

use crate::{proto, types};

/// Counts the captured values of an op whose role does not tell. ONNX reserves such names.
pub(crate) const CAPTURES: &str = "__captures";

/// The attribute that holds the body of a call.
pub(crate) const CALLEE: &str = "__callee";

/// What a graph's file declares, beyond what the graph holds.
#[derive(Clone, Default)]
pub(crate) struct Declarations {
    pub notes: proto::Notes,
    /// The types of outputs and of other tensors, by name.
    pub types: HashMap<String, proto::ValueInfo>,
}

/// How many of the last of a node's `inputs` are values that its subgraphs capture.
///
/// For ops other than `If` and `Loop` the number is in the attribute `__captures`.
pub fn captured_inputs(op: &NamedOp, inputs: usize) -> usize {
    match op.role() {
        Role::If => inputs.saturating_sub(1),
        Role::Loop { carried } => inputs.saturating_sub(2).saturating_sub(carried),
        _ => {
            let count = op.attr(CAPTURES).and_then(Attr::as_int).unwrap_or(0);
            usize::try_from(count).unwrap_or(0).min(inputs)
        }
    }
}

/// The type that the file declares for a result of a subgraph. Nothing checks it.
pub fn declared_result(body: &Body, index: usize) -> Fact {
    let declared = || body.extra::<Declarations>()?.types.get(body.graph().result_name(index)?);
    declared().map(types::fact_of).unwrap_or_default()
}
