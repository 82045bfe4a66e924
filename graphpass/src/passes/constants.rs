//! Computing in advance what depends on constants alone.

use ndtensor::Tensor;

use crate::tensors::stored_bytes;
use crate::{Context, Graph, NodeId, Operator, Pass, Port, Result, Role};

/// Replaces each pure node whose inputs are all constants by its value, which the manager's
/// [`Evaluator`](crate::Evaluator) computes. A node that fails there stays, to fail when it runs.
///
/// A fold's growth is the size of its value less that of the constants that only it used. Growth is
/// limited for each node and in total, so that folding never blows a graph up.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     FoldConstants::new(),
///     "c = Const{value: int32[] 7}(); y = Neg(c); results: y",
///     "y = Const{value: int32[] -7}(); results: y",
/// );
/// ```
#[derive(Clone, Debug)]
pub struct FoldConstants {
    max_node_growth: usize,
    growth_left: usize,
}

/// A value of this size takes no more room than the node that computes it.
const NEGLIGIBLE_BYTES: usize = 512;

impl Default for FoldConstants {
    fn default() -> Self {
        Self::new()
    }
}

impl FoldConstants {
    /// Allows a growth of 64 KiB for each node, and 1 MiB in total.
    pub fn new() -> Self {
        FoldConstants { max_node_growth: 64 << 10, growth_left: 1 << 20 }
    }

    /// Sets the growth in bytes that one fold may cause.
    #[must_use]
    pub fn with_max_node_growth(mut self, bytes: usize) -> Self {
        self.max_node_growth = bytes;
        self
    }

    /// Sets the growth in bytes that this pass may cause over all its runs.
    #[must_use]
    pub fn with_max_total_growth(mut self, bytes: usize) -> Self {
        self.growth_left = bytes;
        self
    }

    fn fold<O: Operator>(
        &mut self,
        graph: &mut Graph<O>,
        context: &mut Context<'_, O>,
        node: NodeId,
    ) -> Option<()> {
        let inputs = constant_inputs(graph, node)?;
        let freed = freed_bytes(graph, node).max(NEGLIGIBLE_BYTES);
        let allowed = freed.saturating_add(self.max_node_growth.min(self.growth_left));
        let size = fold_within(graph, context, node, &inputs, allowed)?;
        self.growth_left -= size.saturating_sub(freed);
        Some(())
    }
}

super::named!(FoldConstants, "fold-constants");

impl<O: Operator> Pass<O> for FoldConstants {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        if context.evaluator().is_some() {
            for &node in context.order(graph)?.iter() {
                if graph.contains(node) {
                    self.fold(graph, context, node);
                    context.count_rewrite(graph);
                }
            }
        }
        Ok(())
    }
}

/// Folds a node whose inputs and outputs are all of negligible size.
pub(super) fn fold_if_tiny<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
) -> Option<usize> {
    let inputs = constant_inputs(graph, node)?;
    let is_tiny = inputs.iter().flatten().all(|input| input.byte_len() <= NEGLIGIBLE_BYTES);
    is_tiny.then(|| fold_within(graph, context, node, &inputs, NEGLIGIBLE_BYTES))?
}

/// The inputs of a node that can be folded.
fn constant_inputs<O: Operator>(graph: &Graph<O>, node: NodeId) -> Option<Vec<Option<Tensor>>> {
    graph.constant_input(node, 0)?;
    let (op, role) = (graph.op(node), graph.op(node).role());
    // An Identity costs nothing to run, and folding one would copy its weight.
    if matches!(role, Role::Identity) || !graph.is_computation(node) || !op.bodies().is_empty() {
        return None;
    }
    let value =
        |input: &Option<Port>| input.map_or(Some(None), |port| graph.constant(port).map(Some));
    graph.inputs(node).iter().map(value).collect()
}

/// The size of the constants that nothing but `node` reads.
fn freed_bytes<O: Operator>(graph: &Graph<O>, node: NodeId) -> usize {
    let mut ports: Vec<Port> = graph.inputs(node).iter().flatten().copied().collect();
    ports.sort_unstable();
    let private =
        ports.chunk_by(|a, b| a == b).filter(|uses| graph.use_count(uses[0]) == uses.len());
    private.filter_map(|uses| graph.constant(uses[0])).map(|value| stored_bytes(&value)).sum()
}

/// Folds a node if its values take at most `allowed` bytes, and gives their size.
fn fold_within<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
    inputs: &[Option<Tensor>],
    allowed: usize,
) -> Option<usize> {
    let mut ports = graph.used_ports(node).peekable();
    ports.peek()?;
    let outputs = context.evaluator()?.evaluate(graph.op(node), inputs, allowed)?;
    let values: Vec<(Port, Tensor)> =
        ports.map(|port| Some((port, outputs.get(port.index)?.clone()))).collect::<Option<_>>()?;
    let size = values.iter().map(|(_, value)| stored_bytes(value)).sum();
    (size <= allowed && context.replace_with_constants(graph, node, values)).then_some(size)
}
