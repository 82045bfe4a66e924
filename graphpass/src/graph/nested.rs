//! The graphs inside a graph.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Graph;
use crate::Operator;

impl<O: Operator> Graph<O> {
    /// This graph, and then the bodies in it at any depth. A shared body comes once.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let graph: Graph<NamedOp> = "a = Call{f: @f}() { b = Sin() }; c = Call{f: @f}() {as 0}".parse()?;
    /// assert_eq!(graph.with_bodies().len(), 2);
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn with_bodies(&self) -> Vec<&Self> {
        let (mut graphs, mut seen, mut visited) = (vec![self], FxHashSet::default(), 0);
        while let Some(&graph) = graphs.get(visited) {
            let bodies = graph.nodes().flat_map(|node| graph.op(node).bodies());
            graphs.extend(bodies.filter(|body| seen.insert(Arc::as_ptr(body))).map(Arc::as_ref));
            visited += 1;
        }
        graphs
    }
}
