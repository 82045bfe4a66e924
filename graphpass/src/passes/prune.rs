//! Removing what nothing needs.

use crate::{Context, Graph, NodeId, Operator, Pass, Result};

/// Removes every node that no result or target reaches by data or control edges, whatever its side
/// effects: it would never have run. Parameters stay.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prune;

super::named!(Prune, "prune");

impl<O: Operator> Pass<O> for Prune {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, _: &mut Context<'_, O>) -> Result<()> {
        prune(graph);
        Ok(())
    }
}

pub(super) fn prune<O: Operator>(graph: &mut Graph<O>) {
    let needed = graph.needed();
    let unneeded: Vec<NodeId> = graph.nodes().filter(|node| !needed[node.index()]).collect();
    for node in unneeded {
        graph.remove(node);
    }
}
