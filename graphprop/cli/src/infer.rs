//! `graphprop infer`

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use graphprop::{Domain, Error, Graph, NodeId, Tensor, Threads, WEIGHT};
use tensorill_command::Files;

use crate::bench::SaveOrTime;
use crate::input::GraphArgs;
use crate::network::{Kind, Network, NetworkArgs};
use crate::{UsageError, output};

const EXAMPLES: &str = "\
Examples:
  # In Python: safetensors.torch.save_file(model.state_dict(), \"gcn.safetensors\")
  graphprop infer --graph edges.csv --features x.npy --model gcn \\
      --weights gcn.safetensors --output logits.npy

  # Two nodes, from a sample of their neighbourhood
  graphprop infer --graph edges.csv --features x.npy --model sage \\
      --weights sage.safetensors --only 0,2 --fanout 25,10 --output two.npy";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One row of numbers for each node; the result is float32
    #[arg(long, value_name = "X.npy")]
    features: PathBuf,
    #[command(flatten)]
    network: NetworkArgs,
    /// A GCN's weight for each edge [default: a Matrix Market file's values]
    #[arg(long, value_name = "E.npy")]
    edge_features: Option<PathBuf>,
    /// Leave out a Matrix Market file's values
    #[arg(long, conflicts_with = "edge_features")]
    unweighted: bool,
    /// Compute only these nodes, each given by its number from 0 or by its name
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Sample at most this many in-edges of a node in each hop, one number for each layer
    #[arg(long, value_name = "K,...", value_delimiter = ',', requires = "only")]
    fanout: Vec<usize>,
    /// The seed of that sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "fanout")]
    seed: u64,
    #[command(flatten)]
    outcome: SaveOrTime,
    #[command(flatten)]
    graph: GraphArgs,
}

impl Args {
    pub fn run(self, threads: Threads) -> Result<()> {
        if self.network.model == Kind::TreeLstm && !self.only.is_empty() {
            Err(UsageError("--model tree-lstm takes no --only".into()))?;
        }
        let others = Files::default()
            .reads("--weights", [&self.network.weights])
            .reads("--edge-features", &self.edge_features);
        self.graph.check_files(others, Some(&self.features), self.outcome.output.as_deref())?;
        let network = self.network.load()?;
        if let Network::Convolutions(model) = &network
            && ![0, model.layer_count()].contains(&self.fanout.len())
        {
            let hops = model.layer_count();
            Err(UsageError(format!("--fanout needs one number for each of {hops} layers")))?;
        }
        self.graph.with_graph(threads, |input| {
            let features = input.features(&self.features, Domain::Node)?;
            if let Some(path) = &self.edge_features {
                let weights = input.features(path, Domain::Edge)?;
                input.graph.edge_data_mut().insert(WEIGHT, weights)?;
            } else if self.unweighted {
                _ = input.graph.edge_data_mut().remove(WEIGHT);
            }
            let nodes = input.nodes(&self.only)?;
            self.outcome.run(features, |features| {
                let result = self.infer(&network, &input.graph, &features, &nodes);
                result.map_err(|error| self.with_remedy(error))
            })
        })?;
        if let Some(assumptions) = self.network.assumptions(&network) {
            output::note(&assumptions);
        }
        Ok(())
    }

    fn infer(
        &self,
        network: &Network,
        graph: &Graph,
        features: &Tensor,
        nodes: &[NodeId],
    ) -> graphprop::Result<Tensor> {
        match network {
            Network::Tree(cell) => Ok(cell.infer(graph, features)?.hidden),
            Network::Convolutions(model) if nodes.is_empty() => model.infer(graph, features),
            Network::Convolutions(model) if self.fanout.is_empty() => {
                model.infer_nodes(graph, features, nodes)
            }
            Network::Convolutions(model) => {
                model.infer_sampled(graph, features, nodes, &self.fanout, self.seed)
            }
        }
    }

    fn with_remedy(&self, error: Error) -> anyhow::Error {
        let is_about_weights = match &error {
            Error::UnusedEdgeWeights { .. } | Error::WeightedDegree { .. } => true,
            Error::NotFloat { name, .. } => name == WEIGHT,
            _ => false,
        };
        if is_about_weights && self.edge_features.is_none() {
            return anyhow!("{error}; pass --unweighted to leave the file's values out");
        }
        error.into()
    }
}
