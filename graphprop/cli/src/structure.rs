//! The arguments that give a network's edges their weights and types, and its nodes their graphs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use graphprop::{DType, Domain, EDGE_TYPE, Error, WEIGHT};
use tensorill_command::Files;

use crate::input::Input;

#[derive(clap::Args)]
pub struct StructureArgs {
    /// A GCN's or APPNP's weight for each edge [default: the graph file's weights]
    #[arg(long, value_name = "E.npy")]
    edge_features: Option<PathBuf>,
    /// Leave out the graph file's weights
    #[arg(long, conflicts_with = "edge_features")]
    unweighted: bool,
    /// An R-GCN's type for each edge, from 0 [default: the graph file's types]
    #[arg(long, value_name = "T.npy")]
    edge_types: Option<PathBuf>,
    /// In a union of graphs to classify, each node's graph, from 0
    #[arg(long, value_name = "B.npy")]
    pub graph_ids: Option<PathBuf>,
}

impl StructureArgs {
    pub fn files(&self) -> Files {
        let files = Files::default().reads("--edge-features", &self.edge_features);
        files.reads("--edge-types", &self.edge_types).reads("--graph-ids", &self.graph_ids)
    }

    /// Gives the graph its edge features, and returns the graph ids.
    pub fn attach(&self, input: &mut Input) -> Result<Option<Vec<u32>>> {
        for (name, path) in [(WEIGHT, &self.edge_features), (EDGE_TYPE, &self.edge_types)] {
            if let Some(path) = path {
                let values = input.features(path, Domain::Edge)?;
                input.graph.edge_data_mut().insert(name, values)?;
            }
        }
        if self.unweighted {
            _ = input.graph.edge_data_mut().remove(WEIGHT);
        }
        self.graph_ids.as_deref().map(|path| graph_ids(input, path)).transpose()
    }

    pub fn with_remedy(&self, error: Error) -> anyhow::Error {
        let is_about_weights = match &error {
            Error::UnusedEdgeWeights { .. } | Error::WeightedDegree { .. } => true,
            Error::NotFloat { name, .. } => name == WEIGHT,
            Error::NoEdgeTypes => {
                return anyhow!("{error}; pass --triples, --type-column or --edge-types");
            }
            _ => false,
        };
        if is_about_weights && self.edge_features.is_none() {
            return anyhow!("{error}; pass --unweighted to leave the file's values out");
        }
        error.into()
    }
}

fn graph_ids(input: &Input, path: &Path) -> Result<Vec<u32>> {
    let (ids, path) = (input.features(path, Domain::Node)?, path.display());
    ensure!(ids.dtype().is_integer(), "{path}: the graph ids are {}, not integers", ids.dtype());
    let id = |&id: &i64| {
        u32::try_from(id).ok().with_context(|| format!("{path}: {id} is no graph's number"))
    };
    ids.cast(DType::I64)?.as_slice()?.iter().map(id).collect()
}
