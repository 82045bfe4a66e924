//! Driving a node pass: every node once, and then whatever its edits touched.

use std::collections::VecDeque;

use super::{Context, NodePass, Pass};
use crate::{Graph, NodeId, Operator, Result};

/// Visits allowed for each node in one run, so that a pass that never settles still ends.
const VISITS_PER_NODE: usize = 16;

pub(super) struct Worklist<P>(pub(super) P);

impl<O: Operator, P: NodePass<O>> Pass<O> for Worklist<P> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        context.visit_nodes(graph, &mut self.0)
    }
}

impl<O: Operator> Context<'_, O> {
    pub(crate) fn visit_nodes(
        &mut self,
        graph: &mut Graph<O>,
        pass: &mut dyn NodePass<O>,
    ) -> Result<()> {
        let mut queue: VecDeque<NodeId> = self.order(graph)?.iter().copied().collect();
        let mut is_queued = vec![true; graph.id_bound()];
        let mut touched = Vec::new();
        for _ in 0..queue.len() * VISITS_PER_NODE {
            let Some(node) = queue.pop_front() else { break };
            is_queued[node.index()] = false;
            if graph.contains(node) {
                let outcome = graph.record(&mut touched, |graph| pass.visit(graph, node, self));
                let name = || graph.contains(node).then(|| graph.name(node));
                outcome.map_err(|error| error.in_pass(pass.name(), name()))?;
                self.count_rewrite(graph);
            }
            is_queued.resize(graph.id_bound(), false);
            for node in touched.drain(..).filter(|&node| graph.contains(node)) {
                if !std::mem::replace(&mut is_queued[node.index()], true) {
                    queue.push_back(node);
                }
            }
        }
        Ok(())
    }
}

pub(super) struct NamedClosure<F> {
    pub(super) name: String,
    pub(super) visit: F,
}

impl<O, F> NodePass<O> for NamedClosure<F>
where
    F: FnMut(&mut Graph<O>, NodeId, &mut Context<'_, O>) -> Result<()>,
{
    fn name(&self) -> &str {
        &self.name
    }

    fn visit(
        &mut self,
        graph: &mut Graph<O>,
        node: NodeId,
        context: &mut Context<'_, O>,
    ) -> Result<()> {
        (self.visit)(graph, node, context)
    }
}
