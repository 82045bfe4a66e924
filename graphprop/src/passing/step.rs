//! One step: send, reduce, write, apply. Nothing is written until all has been read.

use ndtensor::Tensor;
use tensorill_kernels::sparse::{self, Write};

use super::built_in::{Checked, Route, check_float, reduce_runs, with_float};
use super::message::{self, ComputeRows};
use super::rule::{self, Output, Rule};
use crate::adjacency::Adjacency;
use crate::{Graph, NodeId, Result, rows};

/// A rule that is ready to run on any number of frontiers.
pub(super) struct Step<'a> {
    rule: &'a Rule<'a>,
    sender: Sender<'a>,
    /// An earlier frontier's reduced rows, to be used again by any that fits.
    staging: Option<Tensor>,
}

enum Sender<'a> {
    BuiltIn(Checked<'a>),
    Custom(&'a ComputeRows<'a>),
}

impl<'a> Step<'a> {
    pub fn new(graph: &Graph, rule: &'a Rule<'a>) -> Result<Self> {
        let sender = match &rule.message.0 {
            message::Kind::BuiltIn(expression) => Sender::BuiltIn(Checked::new(graph, expression)?),
            message::Kind::Custom(compute) => Sender::Custom(&**compute),
        };
        Ok(Self { rule, sender, staging: None })
    }

    /// Makes or checks the output feature where its shape is known, even if no frontier follows.
    pub fn prepare_output(&self, graph: &mut Graph) -> Result<()> {
        if let (Sender::BuiltIn(message), rule::Kind::BuiltIn(output)) =
            (&self.sender, &self.rule.reducer.0)
        {
            graph.node_data.for_writing(&output.feature, message.dtype(), message.shape())?;
        }
        Ok(())
    }

    /// `targets` strictly ascend, and `mail` has a row for each.
    pub fn run(&mut self, graph: &mut Graph, targets: &[NodeId], mail: &Adjacency) -> Result<()> {
        if let Sender::BuiltIn(message) = &mut self.sender {
            message.refresh(graph)?;
        }
        match &self.rule.reducer.0 {
            rule::Kind::BuiltIn(output) => {
                if let Some(reduced) = self.reduce(graph, targets, mail, output)? {
                    self.staging = write(graph, targets, reduced, output)?;
                }
            }
            rule::Kind::Custom(_) if mail.edges.is_empty() => {}
            rule::Kind::Custom(reduce) => {
                let sent = match &self.sender {
                    Sender::Custom(compute) => compute(graph, &mail.edges)?,
                    Sender::BuiltIn(message) => {
                        let destinations = message.destinations(targets, mail)?;
                        message.store(graph, route(mail, &destinations), None)?
                    }
                };
                reduce(graph, targets, mail, &sent)?.write_to(graph.node_data_mut())?;
            }
        }
        if let Some(apply) = &self.rule.apply {
            graph
                .apply_in_order(targets.iter().copied(), &mut |node, update| apply(node, update))?;
        }
        Ok(())
    }

    /// A table whose first rows are the targets' reduced messages, or nothing if their shape
    /// cannot be known.
    fn reduce(
        &mut self,
        graph: &Graph,
        targets: &[NodeId],
        mail: &Adjacency,
        output: &Output,
    ) -> Result<Option<Tensor>> {
        match &self.sender {
            Sender::BuiltIn(message) => {
                let fits = |staging: &Tensor| {
                    staging.shape()[0] >= targets.len()
                        && (staging.dtype(), rows::shape(staging))
                            == (message.dtype(), message.shape())
                };
                let mut reduced = match self.staging.take().filter(fits) {
                    Some(staging) => staging,
                    None => rows::zeros(message.dtype(), targets.len(), message.shape())?,
                };
                let destinations = message.destinations(targets, mail)?;
                let route = route(mail, &destinations);
                message.reduce(graph, route, &mail.offsets, output.reduction, &mut reduced)?;
                Ok(Some(reduced))
            }
            Sender::Custom(_) if mail.edges.is_empty() => {
                let existing = graph.node_data.get(&output.feature).ok();
                let zeros = |like: &Tensor| {
                    let dtype = check_float(&output.feature, like)?;
                    rows::zeros(dtype, targets.len(), rows::shape(like))
                };
                existing.map(zeros).transpose()
            }
            Sender::Custom(compute) => {
                let sent = compute(graph, &mail.edges)?;
                reduce_runs(graph.cpu(), &sent, &mail.offsets, output.reduction).map(Some)
            }
        }
    }
}

fn route<'a>(mail: &'a Adjacency, destinations: &'a [NodeId]) -> Route<'a> {
    Route { sources: &mail.neighbours, destinations, edges: &mail.edges }
}

/// Writes the first rows of `reduced` to the targets, and hands it back unless the graph keeps it.
fn write(
    graph: &mut Graph,
    targets: &[NodeId],
    reduced: Tensor,
    output: &Output,
) -> Result<Option<Tensor>> {
    if output.write == Write::Replace && targets.len() == graph.node_count() {
        graph.node_data_mut().insert(&output.feature, reduced)?;
        return Ok(None);
    }
    let (cpu, width) = (graph.cpu().clone(), rows::width(&reduced));
    let feature =
        graph.node_data.for_writing(&output.feature, reduced.dtype(), rows::shape(&reduced))?;
    with_float!(reduced.dtype(), T => {
        let values = &reduced.as_slice::<T>()?[..targets.len() * width];
        sparse::scatter(&cpu, values, width, targets, output.write, feature.as_mut_slice()?);
    });
    Ok(Some(reduced))
}
