//! Cancelling or joining an op with an earlier one of its kind.

use std::sync::LazyLock;

use ndtensor::DType;

use crate::pattern::{Pattern, Variable, variables};
use crate::rewrite::{Waits, become_op};
use crate::{Context, Graph, NodeId, NodePass, Operand, Operator, Port, Recipe, Result, Role};

/// Cancels double negations, and joins two transposes, reshapes or casts into one or none.
///
/// Transposes that cancel, and reshapes, may have a chain of unary element-wise ops between them.
/// Casts are joined only if the first loses nothing.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     CancelPairs,
///     "x = Input(); a = Neg(x); y = Neg(a); results: y",
///     "x = Input(); results: x",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct CancelPairs;

/// The longest chain of element-wise ops that is looked through.
const MAX_CHAIN: usize = 64;

super::named!(CancelPairs, "cancel-pairs");

impl<O: Operator> NodePass<O> for CancelPairs {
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
        if !graph.is_computation(node) {
            return Ok(());
        }
        match role {
            Role::Neg | Role::Not => negations(graph, context, node),
            Role::Cast(to) => casts(graph, context, node, to),
            Role::Transpose { perm } => transposes(graph, context, node, &perm),
            Role::Reshape { shape, zero_copies } => {
                reshapes(graph, context, node, &shape, zero_copies)
            }
            _ => None,
        };
        Ok(())
    }
}

/// The earlier node of a pair.
struct Inner {
    node: NodeId,
    role: Role,
    /// Its own input.
    source: Port,
}

impl Inner {
    /// The computation that feeds `consumer`, if reading its input later makes no difference.
    fn before<O: Operator>(
        graph: &Graph<O>,
        context: &mut Context<'_, O>,
        consumer: NodeId,
    ) -> Option<Self> {
        let node = graph.input(consumer, 0).filter(|port| port.index == 0)?.node;
        let (role, source) = (graph.op(node).role(), graph.input(node, 0)?);
        let is_movable = graph.is_computation(node) && context.has_stable_inputs(graph, node);
        is_movable.then_some(Inner { node, role, source })
    }

    /// The first computation before `outer` that is not a unary element-wise op read by it alone,
    /// and the ops passed on the way.
    fn behind_chain<O: Operator>(
        graph: &Graph<O>,
        context: &mut Context<'_, O>,
        outer: NodeId,
    ) -> Option<(Self, Vec<NodeId>)> {
        let mut chain = Vec::new();
        loop {
            let inner = Inner::before(graph, context, *chain.last().unwrap_or(&outer))?;
            let is_link = matches!(
                inner.role,
                Role::Elementwise { .. } | Role::Neg | Role::Not | Role::Cast(_)
            ) && graph.inputs(inner.node).len() == 1
                && graph.use_count(inner.node.into()) == 1
                && graph.op(inner.node).output_fact(0).shape().is_none();
            if !is_link || chain.len() == MAX_CHAIN {
                return Some((inner, chain));
            }
            chain.push(inner.node);
        }
    }

    /// What a consumer must wait for if it skips this node, besides what is in `waits`.
    fn skipped<O: Operator>(&self, graph: &Graph<O>, mut waits: Waits) -> Waits {
        waits.add_skipped(graph, self.node, 0);
        waits
    }

    /// Makes the far end of `chain`, or else `outer`, read this node's input.
    fn skip<O: Operator>(
        &self,
        graph: &mut Graph<O>,
        context: &mut Context<'_, O>,
        chain: &[NodeId],
        outer: NodeId,
    ) -> Option<()> {
        let consumer = *chain.last().unwrap_or(&outer);
        let others = graph.inputs(consumer)[1..].iter().flatten();
        let (op, inputs) = (graph.op(consumer).clone(), [&self.source].into_iter().chain(others));
        context
            .replace_with_op(graph, consumer, op, &Vec::from_iter(inputs.copied()))
            .then_some(())?;
        chain.iter().for_each(|&link| graph.forget_tensor_name(link.into()));
        Some(())
    }
}

fn negations<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    outer: NodeId,
) -> Option<()> {
    static PAIRS: LazyLock<(Variable, [Pattern; 2])> = LazyLock::new(|| {
        let [x] = variables();
        (x, [-(-x).shared(), !(!x).shared()])
    });
    let (x, pairs) = &*PAIRS;
    let found = pairs.iter().find_map(|pair| pair.at(graph, outer))?;
    context.replace_with_value(graph, outer.into(), found[*x]).then_some(())
}

fn casts<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    outer: NodeId,
    to: DType,
) -> Option<()> {
    let inner = Inner::before(graph, context, outer)?;
    let Role::Cast(via) = inner.role else { return None };
    let from = context.dtype(graph, inner.source).filter(|&from| holds_all(via, from))?;
    if from == to {
        return context.replace_with_value(graph, outer.into(), inner.source).then_some(());
    }
    // Integers and floats leave a narrower type differently when they are out of its range.
    let is_one_family =
        (from.is_float() && via.is_float()) || (from.is_integer() && via.is_integer());
    let direct =
        context.dialect().cast(from, to).filter(|_| is_one_family && to != DType::String)?;
    context.replace_with_op(graph, outer, direct, &[inner.source]).then_some(())
}

/// Whether every value of `narrow` is a value of `wide`.
fn holds_all(wide: DType, narrow: DType) -> bool {
    let is_larger = wide.size() > narrow.size();
    match narrow {
        DType::Bool => wide.is_integer() || wide.is_float(),
        _ if narrow.is_float() => wide.is_float() && is_larger,
        _ if !narrow.is_integer() => false,
        // Each float type has more significant bits than half its width, but for bfloat16's eight.
        _ if wide.is_float() => is_larger,
        _ => wide.is_integer() && is_larger && (wide.is_signed() || !narrow.is_signed()),
    }
}

fn transposes<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    outer: NodeId,
    outer_perm: &Operand,
) -> Option<()> {
    let (inner, chain) = Inner::behind_chain(graph, context, outer)?;
    let Role::Transpose { perm: inner_perm } = &inner.role else { return None };
    let joined = match [(inner.node, inner_perm), (outer, outer_perm)]
        .map(|(node, perm)| (graph.is_absent(node, perm), context.numbers(graph, node, perm)))
    {
        [(true, _), (true, _)] => Vec::new(),
        [(true, _), (_, Some(second))] => compose(&reversal(second.len()), &second)?,
        [(_, Some(first)), (true, _)] => compose(&first, &reversal(first.len()))?,
        [(_, first), (_, second)] => compose(&first?, &second?)?,
    };
    let cancels = joined.iter().copied().eq(0..joined.len() as i64);
    if cancels && chain.is_empty() {
        return context.replace_with_value(graph, outer.into(), inner.source).then_some(());
    }
    if cancels {
        // Nothing may decline once the first transpose is gone, so the second's stand-in comes first.
        let identity = context.dialect().identity(context.dtype(graph, outer.into()))?;
        let waits = inner.skipped(graph, Waits::for_inputs(graph, outer, Some(0)));
        let controls = waits.resolve(graph, context)?;
        inner.skip(graph, context, &chain, outer)?;
        become_op(graph, outer, identity, [chain[0].port(0)], &controls);
        return Some(());
    }
    let dialect = chain.is_empty().then_some(context.dialect())?;
    let Recipe { op, operands } = dialect.transpose(context.dtype(graph, outer.into()), &joined)?;
    let operands: Vec<O> =
        operands.into_iter().map(|v| dialect.constant(v)).collect::<Option<_>>()?;
    let mut waits = inner.skipped(graph, Waits::for_inputs(graph, outer, Some(0)));
    if !operands.is_empty() && graph.inputs(outer).len() == 1 {
        // No old operand tells which frame the new ones belong in.
        waits.add_port(graph, inner.source);
    }
    let controls = waits.resolve(graph, context)?;
    let mut inputs: Vec<Port> = vec![inner.source];
    for operand in operands {
        let constant = graph.add(format!("{}/perm", graph.name(outer)), operand, &[]);
        graph.add_controls(&controls, constant);
        inputs.push(constant.into());
    }
    become_op(graph, outer, op, inputs, &controls);
    Some(())
}

fn reversal(rank: usize) -> Vec<i64> {
    (0..rank as i64).rev().collect()
}

/// The permutation that does `first` and then `second`, if both are permutations of one rank.
fn compose(first: &[i64], second: &[i64]) -> Option<Vec<i64>> {
    let is_permutation = |perm: &[i64]| {
        let mut sorted = perm.to_vec();
        sorted.sort_unstable();
        sorted.into_iter().eq(0..first.len() as i64)
    };
    (is_permutation(first) && is_permutation(second))
        .then(|| second.iter().map(|&axis| first[axis as usize]).collect())
}

fn reshapes<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    outer: NodeId,
    target: &Operand,
    zero_copies: bool,
) -> Option<()> {
    let (inner, chain) = Inner::behind_chain(graph, context, outer)?;
    let is_pair = matches!(
        inner.role,
        Role::Reshape { .. } | Role::Flatten { .. } | Role::Squeeze { .. } | Role::Unsqueeze { .. }
    );
    // A target that copies a dimension depends on the shape that the first reshape gives.
    if !is_pair || (zero_copies && context.numbers(graph, outer, target)?.contains(&0)) {
        return None;
    }
    inner.skip(graph, context, &chain, outer)
}
