//! The two kinds of pass.

use super::Context;
use crate::{Graph, NodeId, Result};

/// A rewrite of a whole graph. The manager sees for itself whether it changed anything.
///
/// ```
/// use graphpass::{Context, Graph, NamedOp, Pass, PassManager, Result};
///
/// struct DropLogs;
///
/// impl Pass<NamedOp> for DropLogs {
///     fn name(&self) -> &str {
///         "drop-logs"
///     }
///
///     fn run(&mut self, graph: &mut Graph<NamedOp>, context: &mut Context<'_, NamedOp>) -> Result<()> {
///         for node in graph.targets().to_vec() {
///             if graph.op(node).name() == "Log" {
///                 graph.remove_target(node);
///                 context.count_rewrite(graph);
///             }
///         }
///         Ok(())
///     }
/// }
///
/// let mut graph = "a = Log(); b = Log(); targets: a, b".parse()?;
/// assert_eq!(PassManager::new().pass(DropLogs).run(&mut graph)?.passes[0].rewrites, 2);
/// # Ok::<(), graphpass::Error>(())
/// ```
pub trait Pass<O> {
    /// The name under which the pass is reported.
    fn name(&self) -> &str;

    /// Rewrites `graph`, which is the one given to the manager or a body within it.
    ///
    /// # Errors
    ///
    /// An error ends the manager's run.
    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()>;
}

/// A rewrite that looks at one node at a time.
///
/// It visits every node, producers first, and then again each node whose op or edges changed.
/// [`PassManager::node_fn`](crate::PassManager::node_fn) makes one of a closure.
pub trait NodePass<O> {
    /// The name under which the pass is reported.
    fn name(&self) -> &str;

    /// Looks at `node`, and may edit any part of the graph.
    ///
    /// # Errors
    ///
    /// An error ends the manager's run.
    fn visit(
        &mut self,
        graph: &mut Graph<O>,
        node: NodeId,
        context: &mut Context<'_, O>,
    ) -> Result<()>;
}
