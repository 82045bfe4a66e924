//! Removing ops that give back their input.

use crate::{
    Context, Dim, Graph, NodeId, NodePass, Operand, Operator, Port, Result, Role, tensors,
};

/// Removes each op that leaves its input as it is.
///
/// These are `x + 0`, `x - 0`, `x * 1` and `x / 1` where the constant does not broadcast `x`; a
/// cast to the same type; a sum, join or split of one tensor; and a transpose, reshape, slice, pad,
/// tile or broadcast that changes nothing. The one bit that can differ is the sign of a zero, as
/// `-0.0 + 0.0` is `0.0`.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     RemoveNeutralOps,
///     "x = Input(); one = Const{value: int32[] 1}(); y = Mul(x, one); results: y",
///     "x = Input(); results: x",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveNeutralOps;

super::named!(RemoveNeutralOps, "remove-neutral-ops");

impl<O: Operator> NodePass<O> for RemoveNeutralOps {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn visit(
        &mut self,
        graph: &mut Graph<O>,
        node: NodeId,
        context: &mut Context<'_, O>,
    ) -> Result<()> {
        let role = graph.op(node).role();
        if graph.is_computation(node)
            && let Some(slot) = (Question { graph, context, node }).unchanged_input(&role)
            && let Some(value) = graph.input(node, slot)
        {
            context.replace_with_value(graph, node.into(), value);
        }
        Ok(())
    }
}

/// Whether one node is neutral. Facts are asked for last, so that most graphs never need them.
struct Question<'q, 'a, O> {
    graph: &'q Graph<O>,
    context: &'q mut Context<'a, O>,
    node: NodeId,
}

impl<O: Operator> Question<'_, '_, O> {
    /// The slot of the input that the node gives back.
    fn unchanged_input(&mut self, role: &Role) -> Option<usize> {
        let slots = self.graph.inputs(self.node).len();
        let data = self.graph.input(self.node, 0)?;
        let is_neutral = match role {
            Role::Add => return (0..2).find(|&slot| self.has_neutral_partner(slot, 0)),
            Role::Mul => return (0..2).find(|&slot| self.has_neutral_partner(slot, 1)),
            Role::Sub => self.has_neutral_partner(0, 0),
            Role::Div => self.has_neutral_partner(0, 1),
            Role::BiasAdd(_) => {
                tensors::is_filled_with(&self.graph.constant_input(self.node, 1)?, 0)
            }
            Role::AddN => slots == 1,
            Role::Concat { axis } => {
                let mut parts = (0..slots).filter(|&slot| Some(slot) != axis.slot(slots));
                return parts.next().filter(|_| parts.next().is_none());
            }
            Role::Split { data, .. } => {
                return (self.graph.op(self.node).output_count() == 1).then_some(*data);
            }
            Role::Cast(dtype) => self.context.dtype(self.graph, data) == Some(*dtype),
            Role::Transpose { perm } => {
                let perm = self.numbers(perm)?;
                perm.iter().copied().eq(0..perm.len() as i64)
            }
            Role::Pad { pads, .. } => self.numbers(pads)?.iter().all(|&pad| pad == 0),
            Role::Tile => self.numbers(&Operand::Input(1))?.iter().all(|&repeats| repeats == 1),
            Role::Reshape { .. } | Role::Flatten { .. } | Role::Squeeze { .. } => {
                self.keeps_shape(data)
            }
            Role::Expand => self.keeps_shape(data) && self.asks_for_own_shape(data) == Some(true),
            Role::SliceBySize => self.keeps_shape(data),
            Role::Slice { steps, .. } => self.runs_forward(steps) && self.keeps_shape(data),
            Role::StridedSlice(_) => {
                self.runs_forward(&Operand::Input(3)) && self.keeps_shape(data)
            }
            _ => false,
        };
        is_neutral.then_some(0)
    }

    /// Whether the other input of a binary op holds only `number`, and does not broadcast this one.
    fn has_neutral_partner(&mut self, slot: usize, number: i32) -> bool {
        let partner = self.graph.constant_input(self.node, 1 - slot);
        let Some(partner) = partner.filter(|value| tensors::is_filled_with(value, number)) else {
            return false;
        };
        let mut fits = || {
            let facts = self.context.facts(self.graph);
            let shape = facts.of(self.graph.input(self.node, slot)?).shape()?;
            let trailing = &shape[shape.len().checked_sub(partner.rank())?..];
            let mut pairs = partner.shape().iter().zip(trailing);
            Some(pairs.all(|(&size, dim)| size == 1 || Dim::from(size) == *dim))
        };
        partner.rank() == 0 || fits() == Some(true)
    }

    fn keeps_shape(&mut self, data: Port) -> bool {
        let facts = self.context.facts(self.graph);
        let shapes = facts.of(data).shape().zip(facts.of(self.node.into()).shape());
        shapes.is_some_and(|(before, after)| {
            before.len() == after.len() && before.iter().zip(after).all(|(a, b)| a.surely_equals(b))
        })
    }

    /// An expansion's facts take it to succeed, so they would hide a size that does not fit.
    fn asks_for_own_shape(&mut self, data: Port) -> Option<bool> {
        let facts = self.context.facts(self.graph);
        let asked = facts.of(self.graph.input(self.node, 1)?).elements()?;
        let mut pairs = asked.iter().rev().zip(facts.of(data).shape()?.iter().rev());
        Some(pairs.all(|(asked, own)| asked.known() == Some(1) || asked.surely_equals(own)))
    }

    fn runs_forward(&mut self, steps: &Operand) -> bool {
        self.graph.is_absent(self.node, steps)
            || self.numbers(steps).is_some_and(|steps| steps.iter().all(|&step| step > 0))
    }

    fn numbers(&mut self, operand: &Operand) -> Option<Vec<i64>> {
        self.context.numbers(self.graph, self.node, operand)
    }
}
