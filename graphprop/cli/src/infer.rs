//! `graphprop infer`

use std::path::PathBuf;

use anyhow::{Context, Result};
use graphprop::nn::{Model, TreeLstm, WeightFile};
use graphprop::{Domain, Graph, NodeId, Tensor, Threads};

use crate::bench::SaveOrTime;
use crate::input::GraphArgs;
use crate::network::{self, Kind, NetworkArgs};
use crate::structure::StructureArgs;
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
    /// The model's state dict, as safetensors or from torch.save; every weight must be used
    #[arg(long, value_name = "W.safetensors")]
    weights: PathBuf,
    #[command(flatten)]
    structure: StructureArgs,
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
    network: NetworkArgs,
    #[command(flatten)]
    graph: GraphArgs,
}

enum Network {
    Convolutions(Box<Model>),
    Tree(Box<TreeLstm>),
}

impl Args {
    pub fn run(self, threads: Threads) -> Result<()> {
        let others = self.structure.files().reads("--weights", [&self.weights]);
        self.graph.check_files(others, Some(&self.features), self.outcome.output.as_deref())?;
        let network = self.load()?;
        self.graph.with_graph(threads, |input| {
            let features = input.features(&self.features, Domain::Node)?;
            let (graph_ids, nodes) = (self.structure.attach(input)?, input.nodes(&self.only)?);
            self.outcome.run(features, |features| {
                let result =
                    self.infer(&network, &input.graph, &features, &nodes, graph_ids.as_deref());
                result.map_err(|error| self.structure.with_remedy(error))
            })
        })?;
        let assumptions = match &network {
            Network::Convolutions(model) => network::assumptions(model),
            Network::Tree(_) => {
                Some("assumed sigmoid and tanh activations, and sum aggregation".into())
            }
        };
        assumptions.inspect(|text| output::note(text));
        Ok(())
    }

    fn load(&self) -> Result<Network> {
        let refuse = |is_wrong: bool, text: &str| {
            if is_wrong { Err(UsageError(text.into())) } else { Ok(()) }
        };
        let (picks, pools) = (!self.only.is_empty(), self.structure.graph_ids.is_some());
        if self.network.model == Some(Kind::TreeLstm) {
            refuse(picks || pools, "--model tree-lstm takes no --only or --graph-ids")?;
            self.network.refuse_options()?;
            let cell = TreeLstm::from_state_dict(WeightFile::load(&self.weights)?.tensors);
            return Ok(Network::Tree(Box::new(
                cell.with_context(|| self.weights.display().to_string())?,
            )));
        }
        let model = self.network.load(&self.weights, 0.0)?;
        let hops = model.layer_count();
        refuse(
            ![0, hops].contains(&self.fanout.len()),
            &format!("--fanout needs one number for each of {hops} layers"),
        )?;
        refuse(
            pools && model.readout().is_none(),
            "--graph-ids needs --readout, unless the weights record it",
        )?;
        refuse(picks && model.readout().is_some(), "a classifier of graphs takes no --only")?;
        Ok(Network::Convolutions(Box::new(model)))
    }

    fn infer(
        &self,
        network: &Network,
        graph: &Graph,
        features: &Tensor,
        nodes: &[NodeId],
        graph_ids: Option<&[u32]>,
    ) -> graphprop::Result<Tensor> {
        let model = match network {
            Network::Tree(cell) => return Ok(cell.infer(graph, features)?.hidden),
            Network::Convolutions(model) => model,
        };
        match graph_ids {
            Some(ids) => model.infer_graphs(graph, features, ids),
            None if model.readout().is_some() => {
                model.infer_graphs(graph, features, &vec![0; graph.node_count()])
            }
            None if nodes.is_empty() => model.infer(graph, features),
            None if self.fanout.is_empty() => model.infer_nodes(graph, features, nodes),
            None => model.infer_sampled(graph, features, nodes, &self.fanout, self.seed),
        }
    }
}
