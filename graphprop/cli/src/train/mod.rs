//! `graphprop train`

mod examples;
mod settings;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use graphprop::grad::Tape;
use graphprop::ndtensor::npy;
use graphprop::nn::{Config, Model, Network};
use graphprop::train::{GraphClassification, Job, LinkPrediction, NodeClassification};
use graphprop::{DType, Domain, Graph, Reduction, Tensor, Threads};
use serde_json::Value;
use tensorill_command::is_standard_output;

use self::examples::{ExampleArgs, Split};
use self::settings::{FitArgs, SizeArgs};
use crate::input::GraphArgs;
use crate::network::{self, Kind, NetworkArgs};
use crate::output::{self, Draft};
use crate::structure::StructureArgs;
use crate::{UsageError, bench, progress};

const EXAMPLES: &str = "\
Examples:
  # Classify nodes; infer then needs no flags for the network
  graphprop train --graph edges.csv --features x.npy --labels y.npy --model gcn \\
      --epochs 20 --output trained.safetensors

  # The same on a graph too large for one step
  graphprop train --graph edges.csv --features x.npy --labels y.npy --model sage \\
      --fanout 10,10 --batch-size 1024 --epochs 2 --output trained.safetensors";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to learn [default: graphs with --graph-ids, or else nodes]
    #[arg(long)]
    task: Option<Task>,
    /// One row of numbers for each node
    #[arg(long, value_name = "X.npy")]
    features: PathBuf,
    #[command(flatten)]
    examples: ExampleArgs,
    #[command(flatten)]
    structure: StructureArgs,
    /// The weights to start from, which also give the sizes
    #[arg(long, value_name = "START.safetensors", conflicts_with = "SizeArgs")]
    weights: Option<PathBuf>,
    /// Where to write the weights: the last ones, or the best in validation
    #[arg(long, short, value_name = "W.safetensors")]
    output: Option<PathBuf>,
    /// Where to write their logits for every node or graph; for links, the nodes' embeddings
    #[arg(long, value_name = "OUT.npy")]
    predictions: Option<PathBuf>,
    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
    /// Time single epochs, write nothing, and print the median as JSON
    #[arg(long, conflicts_with_all = ["output", "predictions"])]
    bench: bool,
    #[command(flatten)]
    fit: FitArgs,
    #[command(flatten)]
    network: NetworkArgs,
    #[command(flatten)]
    sizes: SizeArgs,
    #[command(flatten)]
    graph: GraphArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Task {
    /// Each node's class
    Nodes,
    /// Which nodes are linked, by the dot product of their outputs
    Links,
    /// Each graph's class, in a union of graphs
    Graphs,
}

/// A network on its way to a [`Model`].
struct Learner {
    config: Config,
    network: Network,
    tape: Tape,
    start: Option<Model>,
}

type Figures = Vec<(String, Value)>;

impl Args {
    pub fn run(self, threads: Threads) -> Result<()> {
        let task = self.check()?;
        let start = self
            .weights
            .as_ref()
            .map(|path| self.network.load(path, self.fit.dropout))
            .transpose()?;
        let config =
            start.as_ref().map_or_else(|| self.network.config(None), |model| Ok(model.config()))?;
        let assumptions = start.as_ref().and_then(network::assumptions);
        self.graph.with_graph(threads, |input| {
            let features = input.features(&self.features, Domain::Node)?;
            let (graph_ids, graph) = (self.structure.attach(input)?, &input.graph);
            let split = (task != Task::Links)
                .then(|| self.examples.read(graph, graph_ids.as_deref()))
                .transpose()?;
            let learner = self.learner(task, config, start, graph, split.as_ref())?;
            let outcome = match (&split, &graph_ids) {
                (None, _) => self.links(&learner, graph, &features),
                (Some(split), None) => self.nodes(&learner, graph, &features, split),
                (Some(split), Some(ids)) => self.graphs(&learner, graph, &features, ids, split),
            };
            outcome.map_err(|error| {
                error
                    .downcast()
                    .map_or_else(|other| other, |error| self.structure.with_remedy(error))
            })
        })?;
        assumptions.inspect(|text| output::note(text));
        Ok(())
    }

    fn check(&self) -> Result<Task> {
        let pools = self.structure.graph_ids.is_some();
        let task = self.task.unwrap_or(if pools { Task::Graphs } else { Task::Nodes });
        let faults = [
            (pools != (task == Task::Graphs), "--task graphs and --graph-ids go together"),
            (!pools && self.network.readout.is_some(), "--readout needs --graph-ids"),
            (
                self.network.model == Some(Kind::TreeLstm),
                "a Tree-LSTM trains through the library only",
            ),
        ];
        let faults = faults
            .into_iter()
            .chain(self.examples.faults(task))
            .chain(self.fit.faults(task, &self.examples));
        if let Some((_, fault)) =
            faults.chain(self.sizes.faults(task)).find(|(is_there, _)| *is_there)
        {
            Err(UsageError(fault.into()))?;
        }
        let others =
            || self.examples.files(self.structure.files()).reads("--features", [&self.features]);
        // The new weights may replace those that they started from.
        self.graph.check_files(
            others().writes("--predictions", &self.predictions),
            None,
            self.output.as_deref(),
        )?;
        self.graph.check_files(
            others().reads("--weights", &self.weights).writes("--predictions", &self.predictions),
            None,
            None,
        )?;
        let piped = [&self.output, &self.predictions]
            .into_iter()
            .flatten()
            .filter(|path| is_standard_output(path));
        ensure!(
            piped.count() == 0,
            "the figures go to standard output, so --output and --predictions cannot"
        );
        Ok(task)
    }

    fn learner(
        &self,
        task: Task,
        config: Config,
        start: Option<Model>,
        graph: &Graph,
        split: Option<&Split>,
    ) -> Result<Learner> {
        let pooled = Config::new(config.architecture()).readout(Reduction::Mean);
        let config =
            if task == Task::Graphs { config.or(pooled) } else { config }.dropout(self.fit.dropout);
        let tape = Tape::with_options(self.fit.seed, DType::F32, graph.threads())?;
        let classes = split.map(|split| split.all.class_count());
        let Some(model) = &start else {
            let sizes = self
                .sizes
                .sizes(config, graph, classes, self.fit.fanout.len())
                .map_err(|error| self.structure.with_remedy(error))?;
            return Ok(Learner { network: config.network(sizes)?, config, tape, start });
        };
        let outputs = model.output_width();
        ensure!(
            classes.is_none_or(|classes| classes <= outputs),
            "the labels reach past the weights' {outputs} classes"
        );
        ensure!(
            task == Task::Graphs || model.readout().is_none(),
            "the weights are of a classifier of graphs; pass --graph-ids"
        );
        tape.load(model.state_dict().iter().cloned());
        tape.seal();
        Ok(Learner { network: model.network().clone(), config, tape, start })
    }

    fn nodes(
        &self,
        learner: &Learner,
        graph: &Graph,
        features: &Tensor,
        split: &Split,
    ) -> Result<()> {
        let mut job = NodeClassification::new(graph, features, &split.training)?;
        if let Some(labels) = &split.validation {
            job = job.validate_on(labels)?;
        }
        if !self.fit.fanout.is_empty() {
            job = job.sampled(&self.fit.fanout, self.fit.batch_size.map_or(1024, usize::from));
        }
        let is_wanted =
            self.predictions.is_some() || split.test.is_some() || self.fit.fanout.is_empty();
        self.fit(learner, &job, graph, features, |model| {
            let logits = is_wanted.then(|| model.infer(graph, features)).transpose()?;
            Ok((logits.as_ref().map_or(Ok(Vec::new()), |logits| split.accuracies(logits))?, logits))
        })
    }

    fn graphs(
        &self,
        learner: &Learner,
        union: &Graph,
        features: &Tensor,
        ids: &[u32],
        split: &Split,
    ) -> Result<()> {
        let recorded = learner.start.as_ref().and_then(Model::readout);
        let readout =
            self.network.readout.map(Reduction::from).or(recorded).unwrap_or(Reduction::Mean);
        let mut job = GraphClassification::new(union, features, ids, &split.training, readout)?;
        if let Some(labels) = &split.validation {
            job = job.validate_on(labels)?;
        }
        if let Some(size) = self.fit.batch_size {
            job = job.batch_size(size.get());
        }
        self.fit(learner, &job, union, features, |model| {
            let logits = model.infer_graphs(union, features, ids)?;
            Ok((split.accuracies(&logits)?, Some(logits)))
        })
    }

    fn links(&self, learner: &Learner, graph: &Graph, features: &Tensor) -> Result<()> {
        let job = LinkPrediction::new(graph, features, self.examples.held_out(), self.fit.seed)?;
        self.fit(learner, &job, job.messages(), features, |model| {
            let scores = (!job.test_edges().is_empty())
                .then(|| job.test(&learner.network, &learner.tape))
                .transpose()?;
            let figures = scores
                .into_iter()
                .flat_map(|scores| [("test_auc", scores.auc), ("test_mrr", scores.mrr)]);
            let figures = figures.map(|(name, figure)| (name.into(), figure.into())).collect();
            Ok((figures, Some(model.infer(job.messages(), features)?)))
        })
    }

    /// `judge` gives the trained model's figures and predictions.
    fn fit(
        &self,
        learner: &Learner,
        job: &dyn Job,
        graph: &Graph,
        features: &Tensor,
        judge: impl FnOnce(&Model) -> Result<(Figures, Option<Tensor>)>,
    ) -> Result<()> {
        let (Learner { config, network, tape, start }, mut trainer) = (learner, self.fit.trainer());
        if self.bench {
            let run = job.start(network, tape)?;
            return bench::time(|| {
                let start = Instant::now();
                trainer.epoch(&*run, tape, 1)?;
                Ok(start.elapsed())
            });
        }
        let (mut epochs, began) = (0, Instant::now());
        let mut show = progress::of_epochs(self.fit.epochs);
        let kept = trainer
            .on_epoch(|epoch| {
                epochs = epoch.number;
                show(epoch);
            })
            .fit(network, tape, job)?;
        let seconds = began.elapsed().as_secs_f64();
        drop(show);
        if epochs == 0 {
            // A first run makes the weights.
            network.infer(tape, graph, features)?;
        }
        let model = match start {
            Some(start) => {
                let layers: Vec<&str> = start.layer_names().iter().map(String::as_str).collect();
                Model::from_layers(*config, tape.state_dict(), &layers)?
            }
            None => Model::from_state_dict(*config, tape.state_dict())?,
        };
        let (scores, predictions) = judge(&model)?;
        let mut figures: Figures = vec![
            ("epochs".into(), epochs.into()),
            ("kept_epoch".into(), kept.number.into()),
            ("loss".into(), kept.loss.into()),
        ];
        if let Some(score) = kept.validation.filter(|_| self.task == Some(Task::Links)) {
            figures.push(("val_auc".into(), score.quality.into()));
        }
        figures.extend(scores.into_iter().chain([("seconds".into(), seconds.into())]));
        self.save(&model, predictions)?;
        output::figures(figures, self.json)
    }

    /// Neither file appears unless both could be written.
    fn save(&self, model: &Model, predictions: Option<Tensor>) -> Result<()> {
        let mut drafts = Vec::new();
        if let Some(path) = &self.output {
            drafts.push(Draft::write(path, |out| {
                model.to_safetensors().write(out).map_err(std::io::Error::other)
            })?);
        }
        if let Some(path) = &self.predictions {
            let predictions = predictions.context("there are no predictions")?;
            drafts.push(Draft::write(path, |out| {
                npy::write(out, &predictions).map_err(std::io::Error::other)
            })?);
        }
        drafts.into_iter().try_for_each(Draft::keep)
    }
}
