//! Classifying nodes, on the whole graph or on sampled mini-batches.

use ndtensor::Tensor;

use super::labels::{learn_from, score};
use super::{Job, Labels, Learn, Run, Score};
use crate::grad::{Tape, Var};
use crate::nn::{Hop, Network, as_weights, table};
use crate::random::Random;
use crate::{Error, Graph, NodeId, Result, WEIGHT, memory};

/// Minimises the mean cross-entropy of the labelled nodes. The [module](super) has an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct NodeClassification<'a> {
    graph: Graph,
    features: Tensor,
    training: &'a Labels,
    validation: Option<&'a Labels>,
    sampling: Option<(&'a [usize], usize)>,
}

impl<'a> NodeClassification<'a> {
    /// With one step on the whole graph in each epoch.
    ///
    /// # Errors
    /// Unless the features and the labels are for the graph's number of nodes.
    pub fn new(graph: &Graph, features: &Tensor, training: &'a Labels) -> Result<Self> {
        training.check_count("nodes", graph.node_count())?;
        let (features, mut graph) = (table(graph, features)?, graph.clone());
        // Each batch would convert them again.
        if let Ok(weights) = graph.edge_data().get(WEIGHT).and_then(as_weights) {
            graph.edge_data_mut().insert(WEIGHT, weights)?;
        }
        Ok(Self { graph, features, training, validation: None, sampling: None })
    }

    /// Scores these nodes after each epoch.
    pub fn validate_on(self, validation: &'a Labels) -> Result<Self> {
        validation.check_count("nodes", self.graph.node_count())?;
        Ok(Self { validation: Some(validation), ..self })
    }

    /// Takes a step for each `batch_size` shuffled nodes, on the blocks of [`Graph::sample_blocks`].
    /// Memory then grows with the batch, and not with the graph. Validation samples too.
    pub fn sampled(self, fanouts: &'a [usize], batch_size: usize) -> Self {
        Self { sampling: Some((fanouts, batch_size.max(1))), ..self }
    }
}

impl Job for NodeClassification<'_> {
    fn start<'a>(&'a self, network: &'a Network, tape: &'a Tape) -> Result<Box<dyn Run + 'a>> {
        if let Some((fanouts, _)) =
            self.sampling.filter(|(fanouts, _)| fanouts.len() != network.layer_count())
        {
            return Err(Error::FanoutCount {
                fanouts: fanouts.len(),
                layers: network.layer_count(),
            });
        }
        let x = network.features(&tape.constant(&self.features)?)?;
        Ok(Box::new(Started { job: self, network, tape, x, whole: [Hop::whole(&self.graph)] }))
    }
}

struct Started<'a> {
    job: &'a NodeClassification<'a>,
    network: &'a Network,
    tape: &'a Tape,
    x: Var,
    whole: [Hop<'a>; 1],
}

impl Started<'_> {
    fn logits(&self, nodes: &[NodeId], seed: u64) -> Result<Var> {
        let Self { job: NodeClassification { graph, sampling, .. }, network, tape, x, whole } =
            self;
        let Some((fanouts, _)) = sampling else {
            let all = network.after_features(tape, whole, x.clone())?;
            return if nodes.len() == graph.node_count() { Ok(all) } else { all.rows(nodes) };
        };
        let blocks = graph.sample_blocks(nodes, fanouts, seed)?;
        let hops =
            blocks.iter().map(|block| Hop::sampled(graph, block)).collect::<Result<Vec<_>>>()?;
        network.after_features(
            tape,
            &hops,
            x.rows(blocks.first().map_or(nodes, |block| &block.sources))?,
        )
    }
}

impl Run for Started<'_> {
    fn epoch(&self, seed: u64, learn: &mut Learn) -> Result<()> {
        let labels = self.job.training;
        let Some((_, batch_size)) = self.job.sampling else {
            return learn_from(self.logits(labels.ids(), seed)?, labels.classes(), learn);
        };
        let mut random = Random::new(seed, 0u8);
        batches(labels, batch_size, &mut random.clone(), |nodes, classes| {
            learn_from(self.logits(nodes, random.next())?, classes, learn)
        })
    }

    fn validate(&self) -> Result<Option<Score>> {
        let batch_size = self.job.sampling.map_or(usize::MAX, |(_, size)| size);
        self.job
            .validation
            .map(|labels| score(labels, batch_size, |nodes| self.logits(nodes, 0)))
            .transpose()
    }
}

/// Calls `step` with the ids and classes of each shuffled batch. A last batch of one joins the one
/// before it, as a batch norm cannot train on it.
pub(super) fn batches(
    labels: &Labels,
    size: usize,
    random: &mut Random,
    mut step: impl FnMut(&[u32], &[u32]) -> Result<()>,
) -> Result<()> {
    let mut ids = memory::collect(labels.ids().iter().copied())?;
    random.shuffle(&mut ids);
    let mut rest = &ids[..];
    while !rest.is_empty() {
        let is_last = rest.len() <= size.saturating_add(usize::from(size > 1));
        let batch = rest.split_off(..if is_last { rest.len() } else { size }).unwrap_or_default();
        step(batch, &labels.classes_of(batch)?)?;
    }
    Ok(())
}
