//! Many graphs as one, and one result for each of them.

use std::ops::Range;

use ndtensor::Tensor;

use crate::adjacency::Adjacency;
use crate::features::check_rows;
use crate::passing::{Reduction, reduce_runs};
use crate::{
    Domain, EdgeId, Error, Features, FeaturesMut, Graph, NodeId, Result, Threads, memory, rows,
};

/// Where each graph lies in the union that [`Graph::batch`] made of them.
///
/// ```
/// use graphprop::{Graph, Reduction, Tensor};
///
/// let graphs = [Graph::from_edges(2, [(0, 1)])?, Graph::from_edges(3, [(2, 0)])?];
/// let (union, batch) = Graph::batch(&graphs)?;
/// assert_eq!(union.edges().collect::<Vec<_>>(), [(0, 1), (4, 2)]);
///
/// let scores = Tensor::vector(vec![1.0f32, 3.0, 4.0, 5.0, 6.0]);
/// let means = batch.readout_nodes(&scores, Reduction::Mean)?;
/// assert_eq!(means.as_slice::<f32>()?, [2.0, 5.0]);
/// # Ok::<(), graphprop::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Batch {
    node_offsets: Vec<NodeId>,
    edge_offsets: Vec<EdgeId>,
    threads: Threads,
}

impl Graph {
    /// The disjoint union of `graphs`, with their ids shifted and their features joined, and the
    /// record of where each lies in it. It runs on the first graph's threads.
    ///
    /// # Errors
    /// Unless all have the same features, with the same dtypes and row shapes.
    pub fn batch<'a>(graphs: impl IntoIterator<Item = &'a Graph>) -> Result<(Graph, Batch)> {
        let graphs = memory::collect(graphs)?;
        let mut union = Graph::new();
        if let Some(first) = graphs.first() {
            union.set_threads(first.threads().clone());
        }
        let threads = union.threads().clone();
        let mut batch = Batch { node_offsets: vec![0], edge_offsets: vec![0], threads };
        for graph in &graphs {
            let nodes = union.add_nodes(graph.node_count())?;
            let shifted = graph.edges().map(|(u, v)| (nodes.start + u, nodes.start + v));
            memory::push(&mut batch.edge_offsets, union.add_edges(shifted)?.end)?;
            memory::push(&mut batch.node_offsets, nodes.end)?;
        }
        join(graphs.iter().map(|graph| graph.node_data()), union.node_data_mut())?;
        join(graphs.iter().map(|graph| graph.edge_data()), union.edge_data_mut())?;
        Ok((union, batch))
    }

    /// The number of graphs in a union whose nodes belong to `graph_ids`.
    pub(crate) fn count_graphs(&self, graph_ids: &[u32]) -> Result<usize> {
        let refusal = |problem| Err(Error::argument("the graph ids", problem));
        let (nodes, count) = (
            self.node_count(),
            graph_ids.iter().max().map_or(0, |&id| (id as usize).saturating_add(1)),
        );
        if graph_ids.len() != nodes {
            return refusal(format!("number {}, but there are {nodes} nodes", graph_ids.len()));
        } else if count > nodes {
            return refusal(format!(
                "must count from 0, but reach {} for {nodes} nodes",
                count - 1
            ));
        }
        match self.edges().find(|&(u, v)| graph_ids[u as usize] != graph_ids[v as usize]) {
            Some((u, v)) => {
                refusal(format!("put the ends of the edge {u} -> {v} in different graphs"))
            }
            None => Ok(count),
        }
    }
}

fn join<'a>(
    parts: impl Iterator<Item = &'a Features> + Clone,
    mut whole: FeaturesMut,
) -> Result<()> {
    for (name, model) in parts.clone().flat_map(Features::iter) {
        if whole.contains(name) {
            continue;
        }
        let mut tensors = Vec::new();
        for part in parts.clone() {
            let tensor = part.get(name)?;
            check_rows(name, tensor, model.dtype(), rows::shape(model))?;
            memory::push(&mut tensors, tensor.clone())?;
        }
        whole.insert(name, Tensor::concat(&tensors, 0)?)?;
    }
    Ok(())
}

impl Batch {
    /// The number of graphs.
    pub fn len(&self) -> usize {
        self.node_offsets.len() - 1
    }

    /// Whether there is no graph.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ids that each graph's nodes have in the union.
    pub fn node_ranges(&self) -> impl ExactSizeIterator<Item = Range<NodeId>> {
        self.node_offsets.windows(2).map(|ends| ends[0]..ends[1])
    }

    /// The ids that each graph's edges have in the union.
    pub fn edge_ranges(&self) -> impl ExactSizeIterator<Item = Range<EdgeId>> {
        self.edge_offsets.windows(2).map(|ends| ends[0]..ends[1])
    }

    /// For each node of the union, the number of its graph: PyTorch Geometric's `batch`.
    pub fn graph_ids(&self) -> Result<Vec<u32>> {
        Adjacency::spread(&self.node_offsets, 0..)
    }

    /// Reduces a row for each node of the union to a row for each graph.
    ///
    /// # Errors
    /// Unless `values` is `f32`, `f64` or integers, and has that many rows.
    pub fn readout_nodes(&self, values: &Tensor, reduction: Reduction) -> Result<Tensor> {
        self.readout(Domain::Node, &self.node_offsets, values, reduction)
    }

    /// As [`readout_nodes`](Self::readout_nodes), from a row for each edge.
    pub fn readout_edges(&self, values: &Tensor, reduction: Reduction) -> Result<Tensor> {
        self.readout(Domain::Edge, &self.edge_offsets, values, reduction)
    }

    /// Takes the union apart again, with the features that it has by now.
    ///
    /// # Errors
    /// If `union` is not the graph that came with this batch.
    pub fn split(&self, union: &Graph) -> Result<Vec<Graph>> {
        union.check_ids(Domain::Node, self.node_offsets[self.len()].checked_sub(1).as_slice())?;
        union.check_ids(Domain::Edge, self.edge_offsets[self.len()].checked_sub(1).as_slice())?;
        let rows = |ids: Range<u32>| ids.start as usize..ids.end as usize;
        let part = |(nodes, edges): (Range<NodeId>, Range<EdgeId>)| {
            let local = |node: NodeId| node.wrapping_sub(nodes.start);
            let pairs = edges.clone().map(|edge| union.ends(edge));
            let graph = union.with_edges(nodes.len(), pairs.map(|(u, v)| (local(u), local(v))))?;
            Ok(graph.with_data(
                union.node_data.slice(rows(nodes))?,
                union.edge_data.slice(rows(edges))?,
            ))
        };
        self.node_ranges().zip(self.edge_ranges()).map(part).collect()
    }

    fn readout(
        &self,
        domain: Domain,
        offsets: &[u32],
        values: &Tensor,
        how: Reduction,
    ) -> Result<Tensor> {
        rows::check_count(domain, "values", values, offsets[self.len()] as usize)?;
        reduce_runs(&self.threads.0, values, offsets, how)
    }
}
