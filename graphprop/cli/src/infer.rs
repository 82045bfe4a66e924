//! `graphprop infer`

use std::path::PathBuf;

use anyhow::{Context, Result};
use graphprop::ndtensor::safetensors;
use graphprop::nn::{Architecture, Model, TreeLstm};
use graphprop::{Domain, Graph, NodeId, Tensor, Threads};

use crate::UsageError;
use crate::bench::Goal;
use crate::input::GraphArgs;
use crate::message::NODE_FEATURE;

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
    /// The model's state dict
    #[arg(long, value_name = "W.safetensors")]
    weights: PathBuf,
    /// The kind of network
    #[arg(long)]
    model: Kind,
    /// The names of the layers in the state dict [default: convs.0,convs.1,...]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    layers: Vec<String>,
    /// Compute only these nodes, each given by its number from 0 or else by its name
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Sample at most this many in-edges of a node in each hop, one number for each layer
    #[arg(long, value_name = "K,...", value_delimiter = ',', requires = "only")]
    fanout: Vec<usize>,
    /// The seed of that sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "fanout")]
    seed: u64,
    #[command(flatten)]
    goal: Goal,
    #[command(flatten)]
    graph: GraphArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// PyTorch Geometric's GCN
    Gcn,
    /// PyTorch Geometric's GraphSAGE
    Sage,
    /// PyTorch Geometric's GAT
    Gat,
    /// PyTorch Geometric's GIN
    Gin,
    /// A child-sum Tree-LSTM of W_iou, U_iou, W_f and U_f; gives each node's h
    TreeLstm,
}

enum Network {
    Convolutions(Model),
    Tree(Box<TreeLstm>),
}

impl Args {
    pub fn run(self, threads: Threads) -> Result<()> {
        let network = self.load()?;
        self.graph.with_graph(threads, |input| {
            let features = input.features(&self.features, Domain::Node)?;
            let (nodes, graph) = (input.nodes(&self.only)?, &mut input.graph);
            self.goal.pursue(features, |features| match &network {
                Network::Tree(cell) => Ok(cell.infer(graph, &features)?.hidden),
                Network::Convolutions(model) if nodes.is_empty() => {
                    Ok(model.infer(graph, &features)?)
                }
                Network::Convolutions(model) if self.fanout.is_empty() => {
                    Ok(model.infer_nodes(graph, &features, &nodes)?)
                }
                Network::Convolutions(model) => self.infer_sampled(model, graph, features, &nodes),
            })
        })
    }

    fn load(&self) -> Result<Network> {
        let in_file = || self.weights.display().to_string();
        let architecture = match self.model {
            Kind::Gcn => Architecture::Gcn,
            Kind::Sage => Architecture::Sage,
            Kind::Gat => Architecture::Gat,
            Kind::Gin => Architecture::Gin,
            Kind::TreeLstm if self.only.is_empty() && self.layers.is_empty() => {
                let cell = TreeLstm::from_state_dict(safetensors::load(&self.weights)?);
                return Ok(Network::Tree(Box::new(cell.with_context(in_file)?)));
            }
            Kind::TreeLstm => {
                Err(UsageError("--model tree-lstm takes no --only or --layers".into()))?
            }
        };
        let state_dict = safetensors::load(&self.weights)?;
        let layers: Vec<&str> = self.layers.iter().map(String::as_str).collect();
        let model = if layers.is_empty() {
            Model::from_state_dict(architecture, state_dict)
        } else {
            Model::from_layers(architecture, state_dict, &layers)
        };
        let model = model.with_context(in_file)?;
        let hops = model.layer_count();
        if !self.fanout.is_empty() && self.fanout.len() != hops {
            Err(UsageError(format!("--fanout needs one number for each of {hops} layers")))?;
        }
        Ok(Network::Convolutions(model))
    }

    fn infer_sampled(
        &self,
        model: &Model,
        graph: &mut Graph,
        features: Tensor,
        nodes: &[NodeId],
    ) -> Result<Tensor> {
        graph.node_data_mut().insert(NODE_FEATURE, features)?;
        let sample = graph.sample_neighbors(nodes, &self.fanout, self.seed)?.graph;
        let first: Vec<NodeId> = (0..).take(nodes.len()).collect();
        Ok(model.infer_nodes(&sample, sample.node_data().get(NODE_FEATURE)?, &first)?)
    }
}
