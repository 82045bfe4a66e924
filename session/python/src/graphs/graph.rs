//! A graph, its traversals, and propagation over it.

use std::path::PathBuf;

use graphprop::read::ReadOptions;
use graphprop::{EDGE_TYPE, Tensor, Threads, WEIGHT};
use pyo3::prelude::*;

use super::rule::{EDGE_FEATURE, NODE_FEATURE, Walk, Words};
use crate::arrays;
use crate::detach::{detach, should_stop};
use crate::error::{Error, Result};

type Array<'py> = Bound<'py, PyAny>;

/// It never changes. Propagation works on a clone, which shares the edges and their indexes.
#[pyclass(frozen, module = "tensorill._native")]
pub struct Graph(pub(super) graphprop::Graph);

/// The ids in an array of `uint32`.
pub(super) fn ids(name: &str, array: &Array) -> Result<Vec<u32>> {
    Ok(arrays::borrow(name, array)?.to_vec()?)
}

fn export_ids<'py>(py: Python<'py>, ids: &[u32]) -> Result<Array<'py>> {
    arrays::export(py, Tensor::vector(ids.iter().map(|&id| i64::from(id)).collect()))
}

impl Graph {
    fn on_threads(mut graph: graphprop::Graph, threads: usize) -> Self {
        graph.set_threads(if threads == 0 { Threads::default() } else { Threads::new(threads) });
        Self(graph)
    }

    fn edge_feature<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Array<'py>>> {
        self.0.edge_data().get(name).ok().map(|it| arrays::export(py, it.clone())).transpose()
    }
}

#[pymethods]
impl Graph {
    #[new]
    fn new(
        nodes: usize,
        sources: &Array,
        destinations: &Array,
        weights: Option<&Array>,
        edge_types: Option<&Array>,
        threads: usize,
    ) -> Result<Self> {
        let (sources, destinations) = (ids("edges", sources)?, ids("edges", destinations)?);
        let mut graph = graphprop::Graph::from_edge_index(nodes, sources, destinations)?;
        for (name, values) in [(WEIGHT, weights), (EDGE_TYPE, edge_types)] {
            if let Some(values) = values {
                graph.edge_data_mut().insert(name, arrays::copy(name, values)?)?;
            }
        }
        Ok(Self::on_threads(graph, threads))
    }

    /// Also returns the nodes' names, if the file has them.
    #[staticmethod]
    fn load(
        py: Python<'_>,
        path: PathBuf,
        nodes: Option<usize>,
        relabel: bool,
        threads: usize,
    ) -> Result<(Self, Option<Vec<String>>)> {
        let options = ReadOptions::new().relabel(relabel);
        let options = nodes.into_iter().fold(options, ReadOptions::node_count);
        let file =
            detach(py, || options.load(&path).map_err(|it| Error::of_graph_file(&path, it)))?;
        Ok((Self::on_threads(file.graph, threads), file.names))
    }

    fn counts(&self) -> (usize, usize) {
        (self.0.node_count(), self.0.edge_count())
    }

    fn ends<'py>(&self, py: Python<'py>) -> Result<(Array<'py>, Array<'py>)> {
        Ok((export_ids(py, self.0.sources())?, export_ids(py, self.0.destinations())?))
    }

    fn weights<'py>(&self, py: Python<'py>) -> Result<Option<Array<'py>>> {
        self.edge_feature(py, WEIGHT)
    }

    fn edge_types<'py>(&self, py: Python<'py>) -> Result<Option<Array<'py>>> {
        self.edge_feature(py, EDGE_TYPE)
    }

    fn traverse<'py>(&self, py: Python<'py>, walk: Walk) -> Result<Vec<Array<'py>>> {
        let frontiers = detach(py, || walk.frontiers(&self.0))?;
        frontiers.iter().map(|frontier| export_ids(py, frontier)).collect()
    }

    /// With a `tolerance`, it stops once the features are stable, and `steps` is the most that may take.
    fn propagate<'py>(
        &self,
        features: &Array<'py>,
        edge_features: Option<&Array<'py>>,
        words: Words,
        walk: Option<Walk>,
        steps: usize,
        tolerance: Option<f64>,
    ) -> Result<Array<'py>> {
        let (py, mut graph) = (features.py(), self.0.clone());
        let features = arrays::borrow(NODE_FEATURE, features)?;
        let row_shape = features.shape().get(1..).unwrap_or_default().to_vec();
        graph.node_data_mut().insert(NODE_FEATURE, features)?;
        if let Some(values) = edge_features {
            graph.edge_data_mut().insert(EDGE_FEATURE, arrays::borrow(EDGE_FEATURE, values)?)?;
        }
        detach(py, || -> Result<()> {
            let rule = words.rule(&row_shape)?;
            if let Some(tolerance) = tolerance {
                graph.propagate_until_stable_or(&rule, tolerance, steps, should_stop)?;
                return Ok(());
            }
            let frontiers = walk.map(|walk| walk.frontiers(&graph)).transpose()?;
            for _ in (0..steps).take_while(|_| !should_stop()) {
                match &frontiers {
                    Some(frontiers) => graph.propagate(frontiers, &rule)?,
                    None => graph.update_all(&rule)?,
                }
            }
            Ok(())
        })?;
        arrays::export(py, graph.node_data_mut().remove(NODE_FEATURE)?)
    }
}
