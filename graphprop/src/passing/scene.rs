//! What a step reads: one relation, and the features at its ends and on its edges.

use tensorill_kernels::Cpu;

use crate::{Features, Graph, Relation};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scene<'a> {
    pub relation: &'a Relation,
    pub sources: &'a Features,
    pub destinations: &'a Features,
    pub edges: &'a Features,
    pub cpu: &'a Cpu,
}

/// A graph, or one type of edge of a heterogeneous graph.
pub(crate) trait Stage {
    fn scene(&self) -> Scene<'_>;

    fn destinations_mut(&mut self) -> &mut Features;
}

impl Stage for Graph {
    fn scene(&self) -> Scene<'_> {
        let (nodes, edges) = (&self.node_data, &self.edge_data);
        Scene {
            relation: self.relation(),
            sources: nodes,
            destinations: nodes,
            edges,
            cpu: self.cpu(),
        }
    }

    fn destinations_mut(&mut self) -> &mut Features {
        &mut self.node_data
    }
}
