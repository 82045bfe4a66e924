//! The arguments that name a trained network, and loading it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use graphprop::ndtensor::safetensors;
use graphprop::nn::{self, Architecture, Config, Model, TreeLstm};

use crate::UsageError;
use crate::message::Reduce;

#[derive(clap::Args)]
pub struct NetworkArgs {
    /// The model's state dict, every weight of which must be used
    #[arg(long, value_name = "W.safetensors")]
    pub weights: PathBuf,
    /// The kind of network
    #[arg(long)]
    pub model: Kind,
    /// The names of the layers in the state dict [default: convs.0,convs.1,...]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    layers: Vec<String>,
    /// The function between the layers [default: relu]
    #[arg(long)]
    activation: Option<Activation>,
    /// How a GraphSAGE or a GIN joins a node's neighbours [default: mean for sage, or else sum]
    #[arg(long)]
    aggregation: Option<Reduce>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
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

#[derive(Clone, Copy, ValueEnum)]
enum Activation {
    Relu,
    LeakyRelu,
    Elu,
    Gelu,
    Silu,
    Tanh,
    Sigmoid,
    None,
}

impl From<Activation> for nn::Activation {
    fn from(activation: Activation) -> Self {
        match activation {
            Activation::Relu => Self::Relu,
            Activation::LeakyRelu => Self::LeakyRelu,
            Activation::Elu => Self::Elu,
            Activation::Gelu => Self::Gelu,
            Activation::Silu => Self::Silu,
            Activation::Tanh => Self::Tanh,
            Activation::Sigmoid => Self::Sigmoid,
            Activation::None => Self::Identity,
        }
    }
}

pub enum Network {
    Convolutions(Model),
    Tree(Box<TreeLstm>),
}

impl NetworkArgs {
    pub fn load(&self) -> Result<Network> {
        let in_file = || self.weights.display().to_string();
        let architecture = match self.model {
            Kind::Gcn => Architecture::Gcn,
            Kind::Sage => Architecture::Sage,
            Kind::Gat => Architecture::Gat,
            Kind::Gin => Architecture::Gin,
            Kind::TreeLstm => {
                if !self.layers.is_empty()
                    || self.activation.is_some()
                    || self.aggregation.is_some()
                {
                    let flags = "--layers, --activation or --aggregation";
                    Err(UsageError(format!("--model tree-lstm takes no {flags}")))?;
                }
                let cell = TreeLstm::from_state_dict(safetensors::load(&self.weights)?);
                return Ok(Network::Tree(Box::new(cell.with_context(in_file)?)));
            }
        };
        let mut config = Config::new(architecture);
        if let Some(activation) = self.activation {
            config = config.activation(activation.into());
        }
        if let Some(aggregation) = self.aggregation {
            config = config.aggregation(aggregation.into());
        }
        let state_dict = safetensors::load(&self.weights)?;
        let layers: Vec<&str> = self.layers.iter().map(String::as_str).collect();
        let model = if layers.is_empty() {
            Model::from_state_dict(config, state_dict)
        } else {
            Model::from_layers(config, state_dict, &layers)
        };
        Ok(Network::Convolutions(model.with_context(in_file)?))
    }

    /// What the result rests on that neither the weights nor the flags tell.
    pub fn assumptions(&self, network: &Network) -> Option<String> {
        let Network::Convolutions(model) = network else {
            return Some("assumed sigmoid and tanh activations, and sum aggregation".into());
        };
        let lower = |option: &dyn std::fmt::Debug| format!("{option:?}").to_lowercase();
        let assumed = [
            self.activation
                .is_none()
                .then(|| format!("--activation {}", lower(&model.activation()))),
            self.aggregation
                .is_none()
                .then(|| format!("--aggregation {}", lower(&model.aggregation()))),
        ];
        let assumed = assumed.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        (!assumed.is_empty()).then(|| format!("assumed {assumed}, which weights do not record"))
    }
}
