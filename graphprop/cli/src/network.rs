//! The arguments that describe a network, and loading one.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use graphprop::Error;
use graphprop::nn::{Config, Model, WeightFile};

use crate::UsageError;
use crate::message::Reduce;

/// A weight file that `train` wrote records all of these.
#[derive(clap::Args)]
#[command(next_help_heading = "The network")]
pub struct NetworkArgs {
    /// The kind of network [default: what the weights record]
    #[arg(long)]
    pub model: Option<Kind>,
    /// The names of the layers in the state dict [default: those that count up, as conv1,conv2 do]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', requires = "weights")]
    layers: Vec<String>,
    /// The function between the layers [default: relu]
    #[arg(long)]
    activation: Option<Activation>,
    /// How a GraphSAGE, a GIN or an R-GCN joins a node's neighbours [default: its library's]
    #[arg(long)]
    aggregation: Option<Aggregation>,
    /// The norm before each activation [default: what the weights show]
    #[arg(long)]
    norm: Option<Norm>,
    /// Jumping knowledge: join the layers' outputs, and map them with a linear head
    #[arg(long, alias = "jk")]
    jump: Option<Jump>,
    /// Add a layer's input to its output
    #[arg(long)]
    residual: bool,
    /// Divide each row of features by the sum of its magnitudes
    #[arg(long)]
    normalize_features: bool,
    /// How a classifier of graphs pools its nodes' outputs [default in training: mean]
    #[arg(long)]
    pub readout: Option<Reduce>,
    /// APPNP's number of steps [default: 10]
    #[arg(long, value_name = "K")]
    steps: Option<usize>,
    /// APPNP's share of the input in each step [default: 0.1]
    #[arg(long, value_name = "A")]
    alpha: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// GCNConv, or DGL's GraphConv
    Gcn,
    /// GraphSAGE's SAGEConv
    Sage,
    /// GATConv; it loads GATv2Conv too
    Gat,
    /// GATv2Conv
    Gatv2,
    /// GINConv
    Gin,
    /// Linear layers, and then APPNP's propagation
    Appnp,
    /// RGCNConv, or DGL's RelGraphConv; the edges need types
    Rgcn,
    /// A child-sum Tree-LSTM, for infer only; gives each node's h
    TreeLstm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Aggregation {
    #[value(alias = "add")]
    Sum,
    Mean,
    Max,
    Min,
    /// GraphSAGE: the mean with the node itself
    Gcn,
    /// GraphSAGE: the max after a linear map
    Pool,
    #[value(hide = true)]
    PoolMean,
    #[value(hide = true)]
    PoolSum,
    #[value(hide = true)]
    PoolMin,
    /// GraphSAGE: an LSTM
    Lstm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Norm {
    /// BatchNorm
    Batch,
    /// PyTorch Geometric's LayerNorm, over a whole graph
    Layer,
    /// PyTorch's LayerNorm, over each node
    Node,
    /// GraphNorm
    Graph,
}

#[derive(Clone, Copy, ValueEnum)]
enum Jump {
    Last,
    Cat,
    Max,
    Lstm,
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

fn word(value: Option<impl ValueEnum>) -> Option<String> {
    Some(value?.to_possible_value()?.get_name().into())
}

impl NetworkArgs {
    /// The flags that were given, which have the names of the library's options.
    fn options(&self) -> Vec<(&'static str, String)> {
        let all = [
            ("activation", word(self.activation)),
            ("aggregation", word(self.aggregation)),
            ("norm", word(self.norm)),
            ("jump", word(self.jump)),
            ("residual", self.residual.then(|| true.to_string())),
            ("normalize-features", self.normalize_features.then(|| true.to_string())),
            ("readout", word(self.readout)),
            ("steps", self.steps.map(|steps| steps.to_string())),
            ("alpha", self.alpha.map(|alpha| alpha.to_string())),
        ];
        all.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
    }

    /// For a Tree-LSTM, which has none.
    pub fn refuse_options(&self) -> Result<()> {
        match self
            .options()
            .first()
            .map(|(name, _)| *name)
            .or(self.layers.first().map(|_| "layers"))
        {
            Some(flag) => Err(UsageError(format!("--model tree-lstm takes no --{flag}")))?,
            None => Ok(()),
        }
    }

    /// The flags, and for the rest what a file has `recorded`.
    pub fn config(&self, recorded: Option<Config>) -> Result<Config> {
        let model = word(self.model).or_else(|| Some(recorded?.options().swap_remove(0).1));
        let model = model
            .ok_or_else(|| UsageError("--model is needed, unless the weights record it".into()))?;
        let options = self.options();
        let given = Config::from_options(
            options.iter().map(|(name, text)| (*name, &**text)).chain([("model", &*model)]),
        )?;
        Ok(recorded.map_or(given, |recorded| given.or(recorded)))
    }

    pub fn load(&self, path: &Path, dropout: f64) -> Result<Model> {
        let mut file = WeightFile::load(path)?;
        if !self.layers.is_empty() {
            file.layers.clone_from(&self.layers);
        }
        let config = self.config(file.config)?.dropout(dropout);
        let model = file.into_model(Some(config)).map_err(|error| match error {
            Error::UnclearJump => anyhow!("{error}; say which with --jump"),
            other => other.into(),
        });
        model.with_context(|| path.display().to_string())
    }
}

/// What a result rests on that neither the weights nor the flags tell.
pub fn assumptions(model: &Model) -> Option<String> {
    let flags: Vec<_> =
        model.assumptions().iter().map(|(name, text)| format!("--{name} {text}")).collect();
    (!flags.is_empty())
        .then(|| format!("assumed {}, which weights do not record", flags.join(" and ")))
}
