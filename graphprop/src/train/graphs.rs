//! Classifying whole graphs.

use ndtensor::Tensor;

use super::labels::{learn_from, score};
use super::nodes::batches;
use super::{Job, Labels, Learn, Run, Score};
use crate::grad::{Tape, Var, segment_reduce};
use crate::nn::{Hop, Network, setters, table};
use crate::random::Random;
use crate::{Graph, Reduction, Relation, Result, memory};

/// Minimises the mean cross-entropy of labelled graphs, whose logits are their nodes' outputs, pooled.
///
/// ```
/// use graphprop::grad::{Optimizer, Tape};
/// use graphprop::nn::{Architecture, Config, Model, Sizes};
/// use graphprop::train::{GraphClassification, Labels, Trainer};
/// use graphprop::{Graph, Reduction, Tensor};
///
/// let (path, ring) = (Graph::from_edges(3, [(0, 1), (1, 2)])?, Graph::from_edges(3, [(0, 1), (1, 2), (2, 0)])?);
/// let (union, batch) = Graph::batch([&path, &ring])?;
/// let (ones, ids, labels) = (Tensor::full(&[6, 1], 1f32)?, batch.graph_ids()?, Labels::new(&[0, 1].into())?);
///
/// let (config, tape) = (Config::new(Architecture::Sage).readout(Reduction::Mean), Tape::new(0));
/// let job = GraphClassification::new(&union, &ones, &ids, &labels, Reduction::Mean)?;
/// Trainer::new(Optimizer::adam(0.01)).fit(&config.network(Sizes::new(8, 2))?, &tape, &job)?;
/// let logits = Model::from_state_dict(config, tape.state_dict())?.infer_graphs(&union, &ones, &ids)?;
/// assert_eq!(labels.accuracy(&logits)?, 1.0);
/// # Ok::<(), graphprop::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GraphClassification<'a> {
    union: &'a Graph,
    features: Tensor,
    /// From each node to its graph.
    members: Relation,
    training: &'a Labels,
    validation: Option<&'a Labels>,
    readout: Reduction,
    batch_size: usize,
}

impl<'a> GraphClassification<'a> {
    /// For the graphs of a union, in which node `k` belongs to `graph_ids[k]`.
    ///
    /// # Errors
    /// Unless there are features and an id for each node, a label for each graph, and no edge between graphs.
    pub fn new(
        union: &'a Graph,
        features: &Tensor,
        graph_ids: &[u32],
        training: &'a Labels,
        readout: Reduction,
    ) -> Result<Self> {
        let (features, count) = (table(union, features)?, union.count_graphs(graph_ids)?);
        training.check_count("graphs", count)?;
        let members =
            Relation::from_edges(graph_ids.len(), count, (0..).zip(graph_ids.iter().copied()))?;
        Ok(Self { union, features, members, training, validation: None, readout, batch_size: 32 })
    }

    /// Scores these graphs after each epoch.
    pub fn validate_on(self, validation: &'a Labels) -> Result<Self> {
        validation.check_count("graphs", self.members.destination_count())?;
        Ok(Self { validation: Some(validation), ..self })
    }

    setters! {
        /// The number of graphs in a step, by default 32.
        batch_size: usize,
    }
}

impl Job for GraphClassification<'_> {
    fn start<'a>(&'a self, network: &'a Network, tape: &'a Tape) -> Result<Box<dyn Run + 'a>> {
        let x = network.features(&tape.constant(&self.features)?)?;
        Ok(Box::new(Started { job: self, network, tape, x }))
    }
}

struct Started<'a> {
    job: &'a GraphClassification<'a>,
    network: &'a Network,
    tape: &'a Tape,
    x: Var,
}

impl Started<'_> {
    fn logits(&self, graphs: &[u32]) -> Result<Var> {
        let (mut nodes, mut ids) = (Vec::new(), Vec::new());
        for (number, &graph) in (0..).zip(graphs) {
            let members = self.job.members.predecessors(graph)?;
            memory::extend(&mut nodes, members.iter().copied())?;
            memory::extend(&mut ids, members.iter().map(|_| number))?;
        }
        let batch = self.job.union.node_subgraph(&nodes)?.graph;
        let hop = Hop::of_graphs(&batch, &ids, graphs.len());
        let outputs = self.network.after_features(self.tape, &[hop], self.x.rows(&nodes)?)?;
        segment_reduce(&outputs, &ids, graphs.len(), self.job.readout)
    }
}

impl Run for Started<'_> {
    fn epoch(&self, seed: u64, learn: &mut Learn) -> Result<()> {
        batches(
            self.job.training,
            self.job.batch_size.max(1),
            &mut Random::new(seed, 0u8),
            |graphs, classes| learn_from(self.logits(graphs)?, classes, learn),
        )
    }

    fn validate(&self) -> Result<Option<Score>> {
        let score =
            |labels| score(labels, self.job.batch_size.max(1), |graphs| self.logits(graphs));
        self.job.validation.map(score).transpose()
    }
}
