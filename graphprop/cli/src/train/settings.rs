//! The arguments that size a new network, and steer its training.

use std::num::NonZero;

use clap::ValueEnum;
use graphprop::grad::Optimizer;
use graphprop::nn::{Architecture, Config, Sizes};
use graphprop::train::Trainer;
use graphprop::{DType, EDGE_TYPE, Error, Graph};

use super::Task;
use super::examples::ExampleArgs;
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
pub struct FitArgs {
    /// PyTorch's optimiser of this name
    #[arg(long, default_value = "adam")]
    optimizer: Method,
    /// The learning rate
    #[arg(long, value_name = "R", default_value_t = 0.01, value_parser = not_negative)]
    lr: f64,
    /// SGD's momentum [default: 0]
    #[arg(long, value_name = "M", value_parser = fraction)]
    momentum: Option<f64>,
    /// The L2 penalty on all weights
    #[arg(long, value_name = "D", default_value_t = 0.0, value_parser = not_negative)]
    weight_decay: f64,
    /// The dropout of each layer's input, and of attention
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = fraction)]
    pub dropout: f64,
    /// The most passes over the examples
    #[arg(long, value_name = "N", default_value_t = 200)]
    pub epochs: usize,
    /// Stop after this many epochs that improve neither loss nor accuracy in validation
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// Train on mini-batches of nodes, with at most this many in-edges in each hop, the nearest first
    #[arg(long, value_name = "K,...", value_delimiter = ',')]
    pub fanout: Vec<usize>,
    /// The examples in a step [default: 1,024 nodes with --fanout, or 32 graphs]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<NonZero<usize>>,
    /// The same seed repeats a run, at any number of threads
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Method {
    Adam,
    Sgd,
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=f64::MAX).contains(number))
        .ok_or("expected a number of 0 or more")
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..1.0).contains(number))
        .ok_or("expected a number from 0 up to 1")
}

impl FitArgs {
    pub(super) fn faults(&self, task: Task, examples: &ExampleArgs) -> [(bool, &'static str); 4] {
        let samples = !self.fanout.is_empty();
        [
            (samples && task != Task::Nodes, "--fanout is for --task nodes"),
            (
                self.batch_size.is_some() && !samples && task != Task::Graphs,
                "--batch-size needs --fanout or --task graphs",
            ),
            (
                self.patience.is_some() && task != Task::Links && examples.val_mask.is_none(),
                "--patience needs --val-mask",
            ),
            (
                self.momentum.is_some() && self.optimizer != Method::Sgd,
                "--momentum needs --optimizer sgd",
            ),
        ]
    }

    pub fn trainer<'a>(&self) -> Trainer<'a> {
        let optimizer = match self.optimizer {
            Method::Adam => Optimizer::adam(self.lr),
            Method::Sgd => Optimizer::sgd(self.lr, self.momentum.unwrap_or(0.0)),
        };
        let trainer = Trainer::new(optimizer.weight_decay(self.weight_decay)).epochs(self.epochs);
        self.patience.into_iter().fold(trainer, Trainer::patience)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "A new network's sizes")]
pub struct SizeArgs {
    /// The values between the layers, of all heads together [default: 64]
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    /// A GAT's heads [default: 1]
    #[arg(long, value_name = "N")]
    heads: Option<usize>,
    /// The number of layers [default: 2, or one for each --fanout]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// For links, the values in a node's embedding [default: as --hidden]
    #[arg(long, value_name = "N")]
    embedding: Option<usize>,
    /// The maps that an R-GCN's edge types share [default: each has its own]
    #[arg(long, value_name = "N")]
    bases: Option<usize>,
}

impl SizeArgs {
    pub(super) fn faults(&self, task: Task) -> [(bool, &'static str); 1] {
        [(self.embedding.is_some() && task != Task::Links, "--embedding needs --task links")]
    }

    pub fn sizes(
        &self,
        config: Config,
        graph: &Graph,
        classes: Option<usize>,
        hops: usize,
    ) -> Result<Sizes, Error> {
        let hidden = self.hidden.unwrap_or(64);
        if hidden > 1 && self.heads == Some(hidden) {
            output::warn("each head has 1 value, as --hidden counts all heads together");
        }
        let sizes = Sizes::new(hidden, classes.or(self.embedding).unwrap_or(hidden))
            .heads(self.heads.unwrap_or(1));
        let sizes = self
            .bases
            .into_iter()
            .fold(sizes, Sizes::bases)
            .layers(self.depth.unwrap_or(if hops == 0 { 2 } else { hops }));
        if config.architecture() != Architecture::Rgcn {
            return Ok(sizes);
        }
        let types =
            graph.edge_data().get(EDGE_TYPE).map_err(|_| Error::NoEdgeTypes)?.cast(DType::U32)?;
        Ok(sizes
            .edge_types(types.as_slice::<u32>()?.iter().max().map_or(1, |&last| last as usize + 1)))
    }
}
