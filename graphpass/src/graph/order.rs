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

    fn is_back_edge(&self, from: NodeId, to: NodeId) -> bool {
        matches!(self.op(to).role(), Role::Merge)
            && matches!(self.op(from).role(), Role::NextIteration)
    }
}
