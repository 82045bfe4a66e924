//! Training a graph network on nodes, graphs or links.

use std::collections::BTreeMap;

use graphprop::grad::{Optimizer, Tape};
use graphprop::nn::{self, Architecture, Config, Model, Sizes};
use graphprop::train::{
    Epoch, GraphClassification, Job, Labels, LinkPrediction, NodeClassification, Trainer,
};
use graphprop::{DType, EDGE_TYPE, Reduction, Tensor};
use pyo3::prelude::*;

use super::graph::{Graph, ids};
use super::network::{Network, Options, assemble, config};
use super::rule::reduction;
use crate::arrays;
use crate::detach::{call_back, detach, should_stop};
use crate::error::{Error, Result};

type Figures = BTreeMap<&'static str, f64>;

/// The arguments of `tensorill.graphprop.train`, which has checked that they go together.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    options: Options,
    start: Option<Py<Network>>,
    hidden: usize,
    heads: usize,
    depth: usize,
    optimizer: String,
    lr: f64,
    momentum: f64,
    weight_decay: f64,
    dropout: f64,
    epochs: usize,
    patience: Option<usize>,
    fanout: Vec<usize>,
    batch_size: Option<usize>,
    held_out: [f64; 2],
    seed: u64,
    on_epoch: Option<Py<PyAny>>,
}

/// The labels to train and to validate on, and the number of classes.
struct Examples {
    training: Labels,
    validation: Option<Labels>,
    classes: usize,
}

/// Without `labels` it learns links. Those have a negative label for each example that is left out.
#[pyfunction]
pub fn train(
    graph: &Graph,
    features: &Bound<'_, PyAny>,
    labels: Option<(Bound<'_, PyAny>, Option<Bound<'_, PyAny>>, usize)>,
    graph_ids: Option<&Bound<'_, PyAny>>,
    settings: Settings,
) -> Result<(Network, Figures)> {
    let read = |array: &Bound<'_, PyAny>| -> Result<_> {
        Ok(Labels::new(&arrays::borrow("labels", array)?)?)
    };
    let examples = labels.map(|(training, validation, classes)| -> Result<_> {
        let validation = validation.as_ref().map(read).transpose()?;
        Ok(Examples { training: read(&training)?, validation, classes })
    });
    let (py, examples) = (features.py(), examples.transpose()?);
    let graph_ids = graph_ids.map(|array| ids("graph_ids", array)).transpose()?;
    let features = arrays::borrow("features", features)?;
    detach(py, || settings.train(&graph.0, &features, examples.as_ref(), graph_ids.as_deref()))
}

impl Settings {
    fn train(
        &self,
        graph: &graphprop::Graph,
        features: &Tensor,
        examples: Option<&Examples>,
        graph_ids: Option<&[u32]>,
    ) -> Result<(Network, Figures)> {
        let start = self.start.as_ref().map(|network| &network.get().0);
        let config = config(&self.options, start.map(Model::config))?.dropout(self.dropout);
        let tape = Tape::with_options(self.seed, DType::F32, graph.threads())?;
        let layers = start.map_or(&[][..], Model::layer_names);
        let network = match start {
            Some(start) => {
                tape.load(start.state_dict().iter().cloned());
                tape.seal();
                assemble(config, start.state_dict().to_vec(), layers)?.network().clone()
            }
            None => config.network(self.sizes(config, graph, examples)?)?,
        };
        let fit = |job: &dyn Job| self.fit(&network, &tape, job);
        let figures = match (examples, graph_ids) {
            (None, _) => {
                let job = LinkPrediction::new(graph, features, self.held_out, self.seed)?;
                let mut figures = fit(&job)?;
                if !job.test_edges().is_empty() {
                    let scores = job.test(&network, &tape)?;
                    figures.extend([("test_auc", scores.auc), ("test_mrr", scores.mrr)]);
                }
                figures
            }
            (Some(Examples { training, validation, .. }), None) => {
                let job = NodeClassification::new(graph, features, training)?;
                let job = validation.iter().try_fold(job, NodeClassification::validate_on)?;
                match &*self.fanout {
                    [] => fit(&job)?,
                    fanout => fit(&job.sampled(fanout, self.batch_size.unwrap_or(1024)))?,
                }
            }
            (Some(Examples { training, validation, .. }), Some(ids)) => {
                let job =
                    GraphClassification::new(graph, features, ids, training, readout(config))?;
                let job = validation.iter().try_fold(job, GraphClassification::validate_on)?;
                fit(&self.batch_size.into_iter().fold(job, GraphClassification::batch_size))?
            }
        };
        Ok((Network(assemble(config, tape.state_dict(), layers)?), figures))
    }

    fn sizes(
        &self,
        config: Config,
        graph: &graphprop::Graph,
        examples: Option<&Examples>,
    ) -> Result<Sizes> {
        let outputs = examples.map_or(self.hidden, |examples| examples.classes);
        let sizes = Sizes::new(self.hidden, outputs).heads(self.heads).layers(self.depth);
        if config.architecture() != Architecture::Rgcn {
            return Ok(sizes);
        }
        let types = graph.edge_data().get(EDGE_TYPE).map_err(|_| graphprop::Error::NoEdgeTypes)?;
        let last = types.cast(DType::U32)?.as_slice::<u32>()?.iter().copied().max();
        Ok(sizes.edge_types(last.map_or(1, |last| last as usize + 1)))
    }

    /// Returns the figures of the epoch whose weights stay on the tape.
    fn fit(&self, network: &nn::Network, tape: &Tape, job: &dyn Job) -> Result<Figures> {
        let optimizer = match &*self.optimizer {
            "adam" => Optimizer::adam(self.lr),
            "sgd" => Optimizer::sgd(self.lr, self.momentum),
            other => return Err(Error::choice("optimizer", other, "adam or sgd")),
        };
        let report = |epoch: &Epoch| {
            if let Some(on_epoch) = &self.on_epoch {
                call_back(|py| on_epoch.call1(py, (figures(epoch),)).map(drop));
            }
        };
        let trainer = Trainer::new(optimizer.weight_decay(self.weight_decay)).epochs(self.epochs);
        let trainer = self.patience.into_iter().fold(trainer, Trainer::patience);
        Ok(figures(&trainer.on_epoch(report).stop_when(should_stop).fit(network, tape, job)?))
    }
}

fn readout(config: Config) -> Reduction {
    let word = config.options().into_iter().find(|(name, _)| *name == "readout");
    word.and_then(|(_, word)| reduction(&word)).unwrap_or(Reduction::Mean)
}

fn figures(epoch: &Epoch) -> Figures {
    let all = [
        ("epoch", Some(epoch.number as f64)),
        ("loss", Some(epoch.loss)),
        ("accuracy", epoch.accuracy),
        ("val_loss", epoch.validation.map(|score| score.loss)),
        ("val_quality", epoch.validation.map(|score| score.quality)),
    ];
    all.into_iter().filter_map(|(name, figure)| Some((name, figure?))).collect()
}
