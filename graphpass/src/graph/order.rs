//! Orders in which nodes can run. Chains get deep, so nothing here recurses.

use super::{Graph, NodeId};
use crate::{Error, Operator, Result, Role};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

impl<O: Operator> Graph<O> {
    /// All nodes, each after those that it waits for, but for the back edges from a
    /// `NextIteration` to a `Merge`. A graph that was built in such an order keeps it.
    ///
    /// # Errors
    ///
    /// If there is any other cycle.
    pub fn topological_order(&self) -> Result<Vec<NodeId>> {
        let mut order = Vec::with_capacity(self.len());
        let mut visits = vec![Visit::New; self.id_bound()];
        // Each open node, with the number of its edges that have been followed.
        let mut path = Vec::new();
        for root in self.nodes() {
            if visits[root.index()] == Visit::New {
                visits[root.index()] = Visit::Open;
                path.push((root, 0));
            }
            while let Some((node, followed)) = path.last_mut() {
                let (node, edge) = (*node, *followed);
                *followed += 1;
                let inputs = self.inputs(node);
                let source = match inputs.get(edge) {
                    Some(None) => continue,
                    Some(Some(port)) => Some(port.node),
                    None => self.control_inputs(node).get(edge - inputs.len()).copied(),
                };
                let Some(source) = source else {
                    visits[node.index()] = Visit::Done;
                    order.push(node);
                    path.pop();
                    continue;
                };
                match visits[source.index()] {
                    Visit::Done => {}
                    _ if self.is_back_edge(source, node) => {}
                    Visit::Open => return Err(Error::Cycle { node: self.name(source).to_owned() }),
                    Visit::New => {
                        visits[source.index()] = Visit::Open;
                        path.push((source, 0));
                    }
                }
            }
        }
        Ok(order)
    }

    /// For each node's index, whether the boundary needs the node: as a parameter, for a result or
    /// for a target.
    pub(crate) fn needed(&self) -> Vec<bool> {
        let results = self.results().iter().map(|port| port.node);
        let roots = results.chain(self.targets().iter().chain(self.parameters()).copied());
        self.flood(roots.filter(|&node| self.contains(node)), |node| self.predecessors(node))
    }

    /// For each node's index, whether it is one of `seeds` or can be reached from one by `step`.
    pub(crate) fn flood<I: Iterator<Item = NodeId>>(
        &self,
        seeds: impl IntoIterator<Item = NodeId>,
        step: impl Fn(NodeId) -> I,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.id_bound()];
        let mut pending: Vec<NodeId> = seeds.into_iter().collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node.index()], true) {
                pending.extend(step(node));
            }
        }
        reached
    }

    pub(crate) fn is_back_edge(&self, from: NodeId, to: NodeId) -> bool {
        matches!(self.op(to).role(), Role::Merge)
            && matches!(self.op(from).role(), Role::NextIteration)
    }
}
