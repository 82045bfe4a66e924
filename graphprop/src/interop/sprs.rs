//! To and from sprs's compressed matrices. The entry in row `u` and column `v` is the edge `u -> v`.

use std::ops::Add;

use ndtensor::{Element, Tensor};
use sprs::{CsMat, CsMatViewI, SpIndex, TriMat};

use crate::features::check_rows;
use crate::{Error, Graph, NodeId, Result, memory};

impl Graph {
    /// A graph with an edge from row to column for each stored entry, in the order of storage. The
    /// entries' values become the edge feature `weight`.
    ///
    /// # Errors
    /// If the matrix is not square.
    pub fn from_sprs<T: Element, I: SpIndex, P: SpIndex>(
        matrix: CsMatViewI<'_, T, I, P>,
        weight: &str,
    ) -> Result<Graph> {
        let (rows, columns) = matrix.shape();
        if rows != columns {
            return Err(Error::NotSquare { rows, columns });
        }
        let id = |index: I| index.index() as NodeId;
        let mut graph = Graph::from_edges(rows, matrix.iter().map(|(_, (u, v))| (id(u), id(v))))?;
        let values = memory::collect(matrix.iter().map(|(value, _)| value.clone()))?;
        graph.edge_data_mut().insert(weight, Tensor::vector(values))?;
        Ok(graph)
    }

    /// The adjacency matrix in compressed rows, with the values of the edge feature `weight`.
    /// Those of parallel edges are added.
    ///
    /// # Errors
    /// Unless that feature holds one `T` for each edge.
    pub fn to_sprs<T: Element + Add<Output = T>>(&self, weight: &str) -> Result<CsMat<T>> {
        let weights = self.edge_data().get(weight)?;
        check_rows(weight, weights, T::DTYPE, &[])?;
        let indices = |nodes: &[NodeId]| memory::collect(nodes.iter().map(|&node| node as usize));
        let (rows, columns) = (indices(self.sources())?, indices(self.destinations())?);
        let shape = (self.node_count(), self.node_count());
        Ok(TriMat::from_triplets(shape, rows, columns, weights.to_vec()?).to_csr())
    }
}
