//! Folding what follows from shapes alone.

use super::constants::fold_if_tiny;
use crate::infer::Inference;
use crate::{Context, Dim, Facts, Graph, NodeId, Operator, Pass, Port, Result, Role, tensors};

/// Infers shapes, and replaces each small integer tensor that they determine by a constant.
///
/// A reshape whose target is computed also gets a constant target, if what is unknown in it can be
/// written as -1 or as a dimension to copy.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     FoldShapes,
///     "x = Input(); c = Const{value: int32[1] [5]}(); y = Rank(c); results: y",
///     "x = Input(); y = Const{value: int32[] 1}(); results: y",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct FoldShapes;

super::named!(FoldShapes, "fold-shapes");

impl<O: Operator> Pass<O> for FoldShapes {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        let asks_for_shape =
            |node| matches!(graph.op(node).role(), Role::Shape { .. } | Role::Rank | Role::Size(_));
        if !graph.nodes().any(asks_for_shape) {
            return Ok(());
        }
        let (mut facts, mut inference) =
            (Facts::default(), Inference::new(context.declared_shapes));
        // Folding goes along with inference, as each layer's shapes often hang on the last one's.
        for &node in context.order(graph)?.iter() {
            if !graph.contains(node) {
                continue;
            }
            let first_new = graph.id_bound();
            fold_if_tiny(graph, context, node);
            inference.visit(graph, &mut facts, node);
            if fold_known(graph, context, &facts, node).is_some() {
                inference.visit(graph, &mut facts, node);
            }
            fix_reshape_target(graph, context, &facts, node);
            context.count_rewrite(graph);
            for added in graph.nodes_from(first_new) {
                inference.visit(graph, &mut facts, added);
            }
        }
        context.keep_facts(graph, facts);
        Ok(())
    }
}

fn fold_known<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    facts: &Facts,
    node: NodeId,
) -> Option<()> {
    facts.of(node.into()).elements().or(facts.of(node.port(1)).elements())?;
    let role = graph.op(node).role();
    if matches!(role, Role::Constant(_) | Role::Identity) || !graph.is_computation(node) {
        return None;
    }
    let value = |port: Port| {
        let fact = facts.of(port);
        let elements = fact.known_elements()?;
        Some((port, tensors::from_integers(fact.dtype()?, &fact.known_shape()?, elements)?))
    };
    let values = graph.used_ports(node).map(value).collect::<Option<_>>()?;
    context.replace_with_constants(graph, node, values).then_some(())
}

fn fix_reshape_target<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    facts: &Facts,
    node: NodeId,
) -> Option<()> {
    let Role::Reshape { shape, zero_copies } = graph.op(node).role() else { return None };
    let slot = shape.slot(graph.inputs(node).len())?;
    let computed = graph.input(node, slot).filter(|&port| graph.constant(port).is_none())?;
    let input = facts.of(graph.input(node, 0)?).shape().unwrap_or_default();
    let entry = |(axis, dim): (usize, &Dim)| match dim {
        Dim::Known(size) => Some(*size),
        _ if zero_copies && input.get(axis).is_some_and(|own| own.surely_equals(dim)) => Some(0),
        _ => None,
    };
    let entries: Vec<_> = facts.of(computed).elements()?.iter().enumerate().map(entry).collect();
    // Beside a size that may be zero, -1 would be ambiguous.
    let unknowns = entries.iter().filter(|entry| entry.is_none()).count();
    if unknowns > 1 || (unknowns == 1 && entries.iter().flatten().any(|&size| size <= 0)) {
        return None;
    }
    let target = entries.iter().map(|entry| entry.unwrap_or(-1)).collect();
    let target = tensors::from_integers(facts.of(computed).dtype()?, &[entries.len()], target)?;
    let name = format!("{}/shape", graph.name(node));
    let constant = context.add_constant(graph, name, target, computed)?;
    graph.with_cleanup(node, |graph| graph.set_input(node, slot, constant));
    Some(())
}
