//! Where a change in the last bits of a result would show. A rewrite that reorders arithmetic
//! declines there.

use graphpass::{NodeId, Operator, Port, Role};
use ndtensor::Tensor;

use crate::Editor;

/// How many nodes the search for a step function looks at.
const SEARCH_LIMIT: usize = 32;
/// How many weights are read to tell whether they are round.
const SAMPLE_LEN: usize = 256;

impl Editor<'_> {
    /// Whether element-wise ops and views lead from `node` to a `Floor`, a cast to integers, a
    /// comparison or the like, for which 0.99999994 is a whole step from 1.
    pub fn reaches_step_function(&self, node: NodeId) -> bool {
        let mut reached = vec![node];
        for at in 0..SEARCH_LIMIT {
            let Some(&node) = reached.get(at) else { break };
            for reader in self.graph.consumers(Port::from(node)).iter().take(SEARCH_LIMIT) {
                if self.computation(reader.node).is_some_and(|op| op.is_step_function()) {
                    return true;
                } else if self.carries_values(reader.node) && !reached.contains(&reader.node) {
                    reached.push(reader.node);
                }
            }
        }
        false
    }

    /// Declines a rewrite that ends in `last`, if its rounding would show.
    pub fn require_smooth(&self, last: NodeId) -> Option<()> {
        self.require(!self.reaches_step_function(last), last, "a step function reads its result")
    }

    pub fn is_elementwise(&self, node: NodeId) -> bool {
        let role = self.graph.op(node).role();
        matches!(role, Role::Add | Role::Sub | Role::Mul | Role::Elementwise { .. } | Role::Cast(_))
    }

    fn carries_values(&self, node: NodeId) -> bool {
        let moves =
            self.is_view(node) || matches!(self.graph.op(node).role(), Role::Transpose { .. });
        moves || self.is_elementwise(node) || self.stages(node).is_some()
    }
}

/// Whether f32 weights begin with multiples of 2^-8, as a box filter does and no trained layer.
/// Their sums are often exact, and the model's user may rely on that.
pub fn are_round(weights: &Tensor) -> bool {
    let mut bytes = [0; SAMPLE_LEN * size_of::<f32>()];
    let sample = &mut bytes[..weights.len().min(SAMPLE_LEN) * size_of::<f32>()];
    let is_round = |&weight| (f32::from_ne_bytes(weight) * 256.0).fract() == 0.0;
    weights.copy_bytes_to(0, sample).is_ok() && sample.as_chunks().0.iter().all(is_round)
}

/// Multiplying by such a number, or dividing by it, rounds nothing.
pub fn is_power_of_two(number: f32) -> bool {
    number.is_normal() && number.to_bits() << 9 == 0
}
