//! The classes of some nodes or graphs.

use ndtensor::{DType, Tensor};

use super::{Learn, Score};
use crate::grad::Var;
use crate::passing::with_float;
use crate::{Error, Result, memory, rows};

/// The class of each of some nodes, or of some graphs. The [module](super) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    /// Ascending.
    ids: Vec<u32>,
    classes: Vec<u32>,
    /// The number of nodes or graphs, with a label or not.
    total: usize,
}

impl Labels {
    /// From an integer for each, in the shape `[N]` or `[N, 1]`. A negative one is no label.
    pub fn new(labels: &Tensor) -> Result<Self> {
        let all = rows::integers("labels", labels)?;
        let (mut ids, mut classes) = (Vec::new(), Vec::new());
        for (id, &label) in (0..).zip(&all).filter(|(_, label)| **label >= 0) {
            let too_high =
                |_| Error::argument(format!("the label {label}"), "is no class's number");
            memory::push(&mut classes, label.try_into().map_err(too_high)?)?;
            memory::push(&mut ids, id)?;
        }
        Ok(Self { ids, classes, total: all.len() })
    }

    /// Those that a mask picks: a boolean, or a 0 or 1, for each node or graph.
    ///
    /// # Errors
    /// If it has another length, picks none, or picks one that has no label.
    pub fn masked(&self, mask: &Tensor) -> Result<Self> {
        let refusal = |problem| Err(Error::argument("the mask", problem));
        if mask.shape().first() != Some(&self.total) || mask.len() != self.total {
            return refusal(format!(
                "has shape {:?}, but there are {} labels",
                mask.shape(),
                self.total
            ));
        }
        let (values, mut picked) =
            (rows::as_floats("mask", mask, DType::F64)?, self.keeping(|_| false)?);
        for (id, &value) in (0..).zip(values.as_slice::<f64>()?).filter(|(_, value)| **value != 0.0)
        {
            let Some(class) = self.get(id).filter(|_| value == 1.0) else {
                return refusal(match value {
                    1.0 => format!("picks row {id}, which has no label"),
                    _ => format!("holds {value}, but must hold booleans"),
                });
            };
            memory::push(&mut picked.ids, id)?;
            memory::push(&mut picked.classes, class)?;
        }
        if picked.ids.is_empty() { refusal("picks nothing".into()) } else { Ok(picked) }
    }

    /// Those that `other` does not have.
    pub fn without(&self, other: &Self) -> Result<Self> {
        self.keeping(|id| other.get(id).is_none())
    }

    /// The nodes or graphs that have a label, ascending.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// The class of a node or graph.
    pub fn get(&self, id: u32) -> Option<u32> {
        self.ids.binary_search(&id).ok().map(|place| self.classes[place])
    }

    /// The highest class, plus 1.
    pub fn class_count(&self) -> usize {
        self.classes.iter().max().map_or(0, |&class| (class as usize).saturating_add(1))
    }

    /// The share of them whose class has the highest of their row of logits. There is a row for every
    /// node or graph.
    pub fn accuracy(&self, logits: &Tensor) -> Result<f64> {
        self.check_count("rows of logits", logits.len_of(0)?)?;
        Ok(hits(&rows::gather(logits, &self.ids)?, &self.classes)? as f64 / self.ids.len() as f64)
    }

    pub(super) fn classes(&self) -> &[u32] {
        &self.classes
    }

    /// Of ids that have a label.
    pub(super) fn classes_of(&self, ids: &[u32]) -> Result<Vec<u32>> {
        memory::collect(ids.iter().filter_map(|&id| self.get(id)))
    }

    pub(super) fn check_count(&self, things: &str, count: usize) -> Result<()> {
        match self.total {
            total if total != count => Err(Error::argument(
                "the labels",
                format!("number {total}, but there are {count} {things}"),
            )),
            _ if self.ids.is_empty() => Err(Error::argument("the labels", "leave no example")),
            _ => Ok(()),
        }
    }

    fn keeping(&self, is_kept: impl Fn(u32) -> bool) -> Result<Self> {
        let ids = memory::collect(self.ids.iter().copied().filter(|&id| is_kept(id)))?;
        Ok(Self { classes: self.classes_of(&ids)?, ids, total: self.total })
    }
}

/// One step on a batch's logits.
pub(super) fn learn_from(logits: Var, classes: &[u32], learn: &mut Learn) -> Result<()> {
    let (loss, right) = (logits.cross_entropy(classes)?, hits(logits.tensor(), classes)?);
    drop(logits);
    learn(loss, classes.len(), Some(right))
}

/// The loss and accuracy of `labels`, whose logits come a batch at a time.
pub(super) fn score(
    labels: &Labels,
    batch_size: usize,
    logits_of: impl Fn(&[u32]) -> Result<Var>,
) -> Result<Score> {
    let (mut loss, mut right) = (0.0, 0);
    for (ids, classes) in labels.ids.chunks(batch_size).zip(labels.classes.chunks(batch_size)) {
        let logits = logits_of(ids)?;
        loss += logits.cross_entropy(classes)?.item()? * ids.len() as f64;
        right += hits(logits.tensor(), classes)?;
    }
    let count = labels.ids.len() as f64;
    Ok(Score { loss: loss / count, quality: right as f64 / count })
}

/// Of equal logits the first wins, and a row with a NaN is wrong.
fn hits(logits: &Tensor, classes: &[u32]) -> Result<usize> {
    let dtype = if logits.dtype() == DType::F32 { DType::F32 } else { DType::F64 };
    let values = rows::as_floats("logits", logits, dtype)?;
    with_float!(dtype, T => {
        let is_right = |&(row, &class): &(&[T], &u32)| {
            let (before, from) = row.split_at(row.len().min(class as usize));
            // Counting has no early exit, so it runs on vectors.
            from.first().is_some_and(|own| {
                before.iter().map(|x| u32::from(x < own)).sum::<u32>() + from.iter().map(|x| u32::from(x <= own)).sum::<u32>() == row.len() as u32
            })
        };
        Ok(values.as_slice()?.chunks_exact(rows::width(logits).max(1)).zip(classes).filter(is_right).count())
    })
}
