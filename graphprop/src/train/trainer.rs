//! The loop over epochs, which keeps the best weights and stops early.

use std::fmt;

use ndtensor::{DType, Tensor};

use crate::grad::{Optimizer, Tape, Var};
use crate::nn::{Network, setters};
use crate::{Error, Result};

/// How a network does on held-out examples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// The mean loss.
    pub loss: f64,
    /// From 0 to 1: the accuracy, or for links the AUC.
    pub quality: f64,
}

/// What one pass over the examples came to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Epoch {
    /// Counted from 1. The weights from before any training are those of epoch 0, whose loss is NaN.
    pub number: usize,
    /// The mean loss of the examples, each before its step.
    pub loss: f64,
    /// Their accuracy then, if they have classes.
    pub accuracy: Option<f64>,
    /// After the epoch, if the job has examples to validate on.
    pub validation: Option<Score>,
}

/// Takes a batch's mean loss, its number of examples and, if they have classes, how many of them were
/// right. It makes one step.
pub type Learn<'a> = dyn FnMut(Var, usize, Option<usize>) -> Result<()> + 'a;

/// Examples, and what a network is to do with them.
pub trait Job {
    /// Works out what stays the same from epoch to epoch.
    fn start<'a>(&'a self, network: &'a Network, tape: &'a Tape) -> Result<Box<dyn Run + 'a>>;
}

/// A [`Job`] with its network.
pub trait Run {
    /// Hands each batch's loss to `learn`. `seed` is new in each epoch.
    fn epoch(&self, seed: u64, learn: &mut Learn) -> Result<()>;

    /// Called with training turned off.
    fn validate(&self) -> Result<Option<Score>>;
}

/// Runs a [`Job`]'s epochs. The [module](super) has an example.
#[must_use]
pub struct Trainer<'a> {
    optimizer: Optimizer,
    epochs: usize,
    patience: Option<usize>,
    on_epoch: Box<dyn FnMut(&Epoch) + 'a>,
    should_stop: Box<dyn FnMut() -> bool + 'a>,
}

impl<'a> Trainer<'a> {
    /// For 200 epochs.
    pub fn new(optimizer: Optimizer) -> Self {
        let (on_epoch, should_stop) = (Box::new(|_: &Epoch| {}), Box::new(|| false));
        Self { optimizer, epochs: 200, patience: None, on_epoch, should_stop }
    }

    setters! {
        /// The most epochs to run.
        epochs: usize,
        /// Stops after this many epochs in a row that set no record in validation, of loss or of quality.
        patience: usize,
    }

    /// Calls `report` after each epoch.
    pub fn on_epoch(self, report: impl FnMut(&Epoch) + 'a) -> Self {
        Self { on_epoch: Box::new(report), ..self }
    }

    /// Asks `should_stop` before each epoch, and ends the training there if it says so.
    pub fn stop_when(self, should_stop: impl FnMut() -> bool + 'a) -> Self {
        Self { should_stop: Box::new(should_stop), ..self }
    }

    /// Trains, and leaves on the tape the weights of the epoch that it returns: the last, or with
    /// validation that of the highest quality and then the lowest loss.
    ///
    /// # Errors
    /// If the network does not fit the job, or a loss or a weight stops being finite.
    pub fn fit(&mut self, network: &Network, tape: &Tape, job: &dyn Job) -> Result<Epoch> {
        let run = job.start(network, tape)?;
        let validate = || tape.evaluating(|| run.validate());
        let (mut kept, mut weights) =
            (Epoch { number: 0, loss: f64::NAN, accuracy: None, validation: None }, Vec::new());
        let (mut lowest_loss, mut last_record) = (f64::INFINITY, 0);
        for number in 1..=self.epochs {
            if (self.should_stop)() {
                break;
            }
            let epoch = self.epoch(&*run, tape, number)?;
            let epoch = Epoch { validation: validate()?, ..epoch };
            (self.on_epoch)(&epoch);
            let Some(score) = epoch.validation else {
                if self.patience.is_some() {
                    return Err(Error::argument("patience", "needs examples to validate on"));
                }
                kept = epoch;
                continue;
            };
            let is_best = kept
                .validation
                .is_none_or(|best| (score.quality, -score.loss) > (best.quality, -best.loss));
            if is_best {
                (kept, weights) = (epoch, tape.state_dict());
            }
            if is_best || score.loss < lowest_loss {
                (lowest_loss, last_record) = (lowest_loss.min(score.loss), number);
            } else if self.patience.is_some_and(|patience| number - last_record >= patience) {
                break;
            }
        }
        tape.unscoped().load(weights);
        match tape.state_dict().iter().find_map(|(_, weight)| not_finite(weight)) {
            Some(loss) => Err(Error::Diverged { epoch: kept.number, loss }),
            None => Ok(kept),
        }
    }

    /// Runs one epoch, with no validation.
    pub fn epoch(&mut self, run: &dyn Run, tape: &Tape, number: usize) -> Result<Epoch> {
        let (mut total, mut examples, mut right) = (0.0, 0, Some(0));
        tape.set_training(true);
        run.epoch(tape.random().next(), &mut |batch, count, hits| {
            let loss = batch.item()?;
            if !loss.is_finite() {
                return Err(Error::Diverged { epoch: number, loss });
            }
            (total, examples) = (total + loss * count as f64, examples + count);
            right = right.zip(hits).map(|(right, hits)| right + hits);
            self.optimizer.step(&batch.backward()?)
        })?;
        let accuracy = right.map(|right| right as f64 / examples as f64);
        Ok(Epoch { number, loss: total / examples as f64, accuracy, validation: None })
    }
}

/// NaN, if a weight has a value that would make the next loss so.
fn not_finite(weight: &Tensor) -> Option<f64> {
    let values = weight.cast(DType::F64).ok()?;
    values.as_slice::<f64>().ok()?.iter().any(|value| !value.is_finite()).then_some(f64::NAN)
}

impl fmt::Debug for Trainer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { epochs, patience, .. } = self;
        f.debug_struct("Trainer")
            .field("epochs", epochs)
            .field("patience", patience)
            .finish_non_exhaustive()
    }
}
