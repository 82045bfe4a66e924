//! The arguments that say what to train, validate and test on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use graphprop::ndtensor::npy;
use graphprop::train::Labels;
use graphprop::{Graph, Tensor};
use tensorill_command::Files;

use super::{Figures, Task};

#[derive(clap::Args)]
pub struct ExampleArgs {
    /// The class of each node or graph, from 0; a negative one is unknown
    #[arg(long, value_name = "Y.npy")]
    labels: Option<PathBuf>,
    /// Which to train on [default: all with a label that the other masks leave]
    #[arg(long, value_name = "M.npy", requires = "labels")]
    train_mask: Option<PathBuf>,
    /// Which to choose the best epoch by
    #[arg(long, value_name = "M.npy", requires = "labels")]
    pub val_mask: Option<PathBuf>,
    /// Which to test on at the end
    #[arg(long, value_name = "M.npy", requires = "labels")]
    test_mask: Option<PathBuf>,
    /// The share of the links that is held out to choose the best epoch by [default: 0.05]
    #[arg(long, value_name = "SHARE")]
    val_links: Option<f64>,
    /// The share of the links that is held out to test on [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    test_links: Option<f64>,
}

pub struct Split {
    pub all: Labels,
    pub training: Labels,
    pub validation: Option<Labels>,
    pub test: Option<Labels>,
}

impl ExampleArgs {
    pub(super) fn faults(&self, task: Task) -> [(bool, &'static str); 3] {
        let (is_links, has_shares) =
            (task == Task::Links, self.val_links.or(self.test_links).is_some());
        [
            (!is_links && self.labels.is_none(), "--labels is needed, except with --task links"),
            (is_links && self.labels.is_some(), "--task links takes no --labels"),
            (!is_links && has_shares, "--val-links and --test-links need --task links"),
        ]
    }

    pub fn files(&self, files: Files) -> Files {
        let files = files.reads("--labels", &self.labels).reads("--train-mask", &self.train_mask);
        files.reads("--val-mask", &self.val_mask).reads("--test-mask", &self.test_mask)
    }

    pub fn held_out(&self) -> [f64; 2] {
        [self.val_links.unwrap_or(0.05), self.test_links.unwrap_or(0.1)]
    }

    pub fn read(&self, graph: &Graph, graph_ids: Option<&[u32]>) -> Result<Split> {
        let path = self.labels.as_deref().context("there are no labels")?;
        let (labels, shown) = (npy::load(path)?, path.display());
        let (count, things) = match graph_ids {
            Some(ids) => (ids.iter().max().map_or(0, |&id| id as usize + 1), "graphs"),
            None => (graph.node_count(), "nodes"),
        };
        let shape = labels.shape();
        ensure!(
            shape.first() == Some(&count),
            "{shown}: the labels have shape {shape:?}, but there are {count} {things}"
        );
        let all = Labels::new(&labels).with_context(|| shown.to_string())?;
        let masked =
            |path: &Path| all.masked(&npy::load(path)?).with_context(|| path.display().to_string());
        let [training, validation, test] = [&self.train_mask, &self.val_mask, &self.test_mask]
            .map(|path| path.as_deref().map(masked).transpose());
        let (validation, test) = (validation?, test?);
        let rest = || {
            validation.iter().chain(&test).try_fold(all.clone(), |rest, held| rest.without(held))
        };
        Ok(Split { training: training?.map_or_else(rest, Ok)?, all, validation, test })
    }
}

impl Split {
    pub(super) fn accuracies(&self, logits: &Tensor) -> Result<Figures> {
        let parts = [
            ("train", Some(&self.training)),
            ("val", self.validation.as_ref()),
            ("test", self.test.as_ref()),
        ];
        let parts = parts.into_iter().filter_map(|(name, labels)| Some((name, labels?)));
        parts
            .map(|(name, labels)| Ok((format!("{name}_accuracy"), labels.accuracy(logits)?.into())))
            .collect()
    }
}
