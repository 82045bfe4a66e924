//! One step: send, reduce, write, apply. Nothing is written until all has been read.

use ndtensor::Tensor;
use tensorill_kernels::Cpu;
use tensorill_kernels::sparse::{self, Write};

use super::built_in::{Checked, Route, check_number, reduce_runs, with_float};
use super::message::{self, ComputeRows};
use super::rule::{self, Output, Rule};
use super::{Node, Reduction, Scene, Stage, Update};
use crate::adjacency::Adjacency;
use crate::{Domain, Error, FeaturesMut, NodeId, Result, memory, rows};

/// A rule that is ready to run on any number of frontiers.
pub(crate) struct Step<'a> {
    rule: &'a Rule<'a>,
    sender: Sender<'a>,
    cpu: Cpu,
    /// An earlier frontier's reduced rows, to be used again by any that fits.
    staging: Option<Tensor>,
    /// Whether the last frontier may have changed an operand's dtype or shape.
    may_be_stale: bool,
}

enum Sender<'a> {
    BuiltIn(Checked<'a>),
    Custom(&'a ComputeRows<'a>),
}

impl<'a> Step<'a> {
    pub fn new(scene: &Scene<'_>, rule: &'a Rule<'a>) -> Result<Self> {
        let sender = match &rule.message.0 {
            message::Kind::BuiltIn(expression) => Sender::BuiltIn(Checked::new(scene, expression)?),
            message::Kind::Custom(compute) => Sender::Custom(&**compute),
        };
        Ok(Self { rule, sender, cpu: scene.cpu.clone(), staging: None, may_be_stale: false })
    }

    /// Makes or checks the output feature where its shape is known, even if no frontier follows.
    pub fn prepare_output(&self, stage: &mut dyn Stage) -> Result<()> {
        if let (Sender::BuiltIn(message), rule::Kind::BuiltIn(output)) =
            (&self.sender, &self.rule.reducer.0)
        {
            stage.destinations_mut().for_writing(
                &output.feature,
                message.dtype(),
                message.shape(),
            )?;
        }
        Ok(())
    }

    /// `targets` strictly ascend, and `mail` has a row for each.
    pub fn run(
        &mut self,
        stage: &mut dyn Stage,
        targets: &[NodeId],
        mail: &Adjacency,
    ) -> Result<()> {
        let scene = &stage.scene();
        if let (Sender::BuiltIn(message), true) = (&mut self.sender, self.may_be_stale) {
            message.refresh(scene)?;
        }
        // A built-in reducer alone makes a feature anew only when all nodes store.
        self.may_be_stale =
            self.rule.only_output().is_none() || targets.len() == scene.destinations.row_count();
        match &self.rule.reducer.0 {
            rule::Kind::BuiltIn(output) => {
                if let Some(reduced) = self.reduce(scene, targets, mail, output)? {
                    self.staging = write(&self.cpu, stage, targets, mail, reduced, output)?;
                }
            }
            rule::Kind::Custom(_) if mail.edges.is_empty() => {}
            rule::Kind::Custom(reduce) => {
                let sent = match &self.sender {
                    Sender::Custom(compute) => compute(scene, &mail.edges)?,
                    Sender::BuiltIn(message) => {
                        let destinations = message.destinations(targets, mail)?;
                        message.store(scene, route(mail, &destinations), None)?
                    }
                };
                reduce(scene, targets, mail, &sent)?
                    .write_to(FeaturesMut(stage.destinations_mut()))?;
            }
        }
        if let Some(apply) = &self.rule.apply {
            apply_in_order(stage, targets.iter().copied(), &mut |node, update| {
                apply(node, update)
            })?;
        }
        Ok(())
    }

    /// A table whose first rows are the targets' reduced messages, or nothing if their shape
    /// cannot be known.
    fn reduce(
        &mut self,
        scene: &Scene<'_>,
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
                message.reduce(scene, route, &mail.offsets, output.reduction, &mut reduced)?;
                Ok(Some(reduced))
            }
            Sender::Custom(_) if mail.edges.is_empty() => {
                let existing = scene.destinations.get(&output.feature).ok();
                let zeros = |like: &Tensor| {
                    let dtype = check_number(&output.feature, like)?;
                    rows::zeros(dtype, targets.len(), rows::shape(like))
                };
                existing.map(zeros).transpose()
            }
            Sender::Custom(compute) => {
                let sent = compute(scene, &mail.edges)?;
                reduce_runs(scene.cpu, &sent, &mail.offsets, output.reduction).map(Some)
            }
        }
    }
}

fn route<'a>(mail: &'a Adjacency, destinations: &'a [NodeId]) -> Route<'a> {
    Route { sources: &mail.neighbours, destinations, edges: &mail.edges }
}

/// Writes the first rows of `reduced` to the targets, and hands it back unless the graph keeps it.
fn write(
    cpu: &Cpu,
    stage: &mut dyn Stage,
    targets: &[NodeId],
    mail: &Adjacency,
    reduced: Tensor,
    output: &Output,
) -> Result<Option<Tensor>> {
    let name = &output.feature;
    let mut features = FeaturesMut(stage.destinations_mut());
    if output.with_old.is_none() && targets.len() == features.row_count() {
        return features.insert(name, reduced).map(|()| None);
    }
    let feature = features.0.for_writing(name, reduced.dtype(), rows::shape(&reduced))?;
    match output.with_old {
        None | Some(Reduction::Sum) if reduced.dtype().is_float() => {
            with_float!(reduced.dtype(), T => {
                let write = output.with_old.map_or(Write::Replace, |_| Write::Add);
                let width = rows::width(&reduced);
                let values = &reduced.as_slice::<T>()?[..targets.len() * width];
                sparse::scatter(cpu, values, width, targets, write, feature.as_mut_slice()?);
            })
        }
        None => features.set_rows(name, targets, &reduced.rows(..targets.len())?)?,
        Some(how) => {
            let has_mail = |&row: &u32| !mail.span(row).is_empty();
            let places = memory::collect((0..targets.len() as u32).filter(has_mail))?;
            let nodes = memory::collect(places.iter().map(|&row| targets[row as usize]))?;
            let (old, new) = (rows::gather(feature, &nodes)?, rows::gather(&reduced, &places)?);
            let combined = reduce_tables(cpu, &[new.into_shape(old.shape())?, old], how)?;
            features.set_rows(name, &nodes, &combined)?;
        }
    }
    Ok(Some(reduced))
}

/// Reduces tables of one shape to one, value by value.
pub(super) fn reduce_tables(cpu: &Cpu, tables: &[Tensor], how: Reduction) -> Result<Tensor> {
    let (count, stacked) = (tables[0].shape()[0], Tensor::stack(tables, 1)?);
    let end =
        u32::try_from(count * tables.len()).map_err(|_| Error::TooMany { domain: Domain::Node })?;
    let all = stacked.into_shape(&[&[end as usize], rows::shape(&tables[0])].concat())?;
    reduce_runs(cpu, &all, &memory::collect((0..=end).step_by(tables.len()))?, how)
}

pub(super) fn apply_in_order(
    stage: &mut dyn Stage,
    nodes: impl Iterator<Item = NodeId>,
    apply: &mut dyn FnMut(Node<'_>, &mut Update) -> Result<()>,
) -> Result<()> {
    let (features, mut update) = (stage.destinations_mut(), Update::new());
    for id in nodes {
        apply(Node { features, id }, update.at(id))?;
    }
    update.write_to(FeaturesMut(features))
}
