//! A graph network with its weights.

use std::path::PathBuf;

use graphprop::nn::{Config, Model, WeightFile};
use pyo3::prelude::*;

use super::graph::{Graph, ids};
use crate::arrays;
use crate::detach::detach;
use crate::error::{Error, Result};

type Array<'py> = Bound<'py, PyAny>;

/// Names and values, in the words of the `graphprop` command.
pub(super) type Options = Vec<(String, String)>;

/// The `given` options, and for the rest those that are `recorded` with the weights.
pub(super) fn config(given: &Options, recorded: Option<Config>) -> Result<Config> {
    let recorded = recorded.map(|config| config.options()).unwrap_or_default();
    let recorded = recorded.iter().map(|(name, word)| (*name, &**word));
    let given = given.iter().map(|(name, word)| (&**name, &**word));
    Config::from_options(recorded.chain(given)).map_err(Error::invalid)
}

/// `layers` is empty if their names are to be found.
pub(super) fn assemble(
    config: Config,
    weights: Vec<(String, graphprop::Tensor)>,
    layers: &[String],
) -> graphprop::Result<Model> {
    match &*Vec::from_iter(layers.iter().map(String::as_str)) {
        [] => Model::from_state_dict(config, weights),
        layers => Model::from_layers(config, weights, layers),
    }
}

#[pyclass(frozen, module = "tensorill._native")]
pub struct Network(pub(super) Model);

#[pymethods]
impl Network {
    #[new]
    fn new(weights: Vec<(String, Array)>, options: Options, layers: Vec<String>) -> Result<Self> {
        let copy =
            |(name, array): (String, Array)| arrays::copy(&name, &array).map(|it| (name, it));
        let weights = weights.into_iter().map(copy).collect::<Result<_>>()?;
        Ok(Self(assemble(config(&options, None)?, weights, &layers)?))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, options: Options, layers: Vec<String>) -> Result<Self> {
        detach(py, || -> Result<_> {
            let file = WeightFile::load(path)?;
            let layers = if layers.is_empty() { &file.layers } else { &layers };
            Ok(Self(assemble(config(&options, file.config)?, file.tensors, layers)?))
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        detach(py, || self.0.save(path))
    }

    fn options(&self) -> Vec<(&'static str, String)> {
        self.0.config().options()
    }

    fn layers(&self) -> Vec<String> {
        self.0.layer_names().to_vec()
    }

    fn state_dict<'py>(&self, py: Python<'py>) -> Result<Vec<(String, Array<'py>)>> {
        let weights = self.0.state_dict().iter().cloned();
        weights.map(|(name, tensor)| Ok((name, arrays::export(py, tensor)?))).collect()
    }

    fn infer<'py>(
        &self,
        graph: &Graph,
        features: &Array<'py>,
        nodes: Option<&Array<'py>>,
        sample: Option<(Vec<usize>, u64)>,
        graph_ids: Option<&Array<'py>>,
    ) -> Result<Array<'py>> {
        let (py, model, graph) = (features.py(), &self.0, &graph.0);
        let features = arrays::borrow("features", features)?;
        let nodes = nodes.map(|nodes| ids("nodes", nodes)).transpose()?;
        let graph_ids = graph_ids.map(|array| ids("graph_ids", array)).transpose()?;
        let graph_ids = graph_ids.or_else(|| model.readout().map(|_| vec![0; graph.node_count()]));
        if nodes.is_some() && graph_ids.is_some() {
            return Err(Error::invalid("a classifier of graphs takes no nodes"));
        }
        let result = detach(py, || match (graph_ids, nodes, sample) {
            (Some(ids), ..) => model.infer_graphs(graph, &features, &ids),
            (_, Some(nodes), Some((fanouts, seed))) => {
                model.infer_sampled(graph, &features, &nodes, &fanouts, seed)
            }
            (_, Some(nodes), None) => model.infer_nodes(graph, &features, &nodes),
            (_, None, _) => model.infer(graph, &features),
        })?;
        arrays::export(py, result)
    }
}
