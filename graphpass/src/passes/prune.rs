//! Removing what nothing needs.

use crate::{Context, Graph, NodeId, Operator, Pass, Result, Role};

/// Removes every node that no result or target reaches by data or control edges, whatever its side
/// effects: it would never have run. Parameters stay, whether the graph lists them or only
/// their role tells.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     Prune,
///     "x = Input(); idle = Print(x); y = Neg(x); results: y",
///     "x = Input(); y = Neg(x); results: y",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Prune;

super::named!(Prune, "prune");

impl<O: Operator> Pass<O> for Prune {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, _: &mut Context<'_, O>) -> Result<()> {
        prune(graph, |op| matches!(op.role(), Role::Parameter));
        Ok(())
    }
}

pub(super) fn prune<O: Operator>(graph: &mut Graph<O>, spares: impl Fn(&O) -> bool) {
    let needed = graph.needed();
    let goes = |&node: &NodeId| !needed[node.index()] && !spares(graph.op(node));
    for node in graph.nodes().filter(goes).collect::<Vec<_>>() {
        graph.remove(node);
    }
}
