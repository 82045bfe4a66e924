//! A value on a tape, how an op records itself, and the reverse sweep.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ndtensor::{DType, Tensor};

use super::data::{Data, lock};
use super::{Gradients, Tape};
use crate::passing::with_float;
use crate::{Error, Result};

/// A tensor on a [`Tape`], which knows how it was computed. Cloning it copies nothing.
#[derive(Clone)]
pub struct Var {
    pub(super) data: Data,
    pub(super) tape: Tape,
    /// Which record made it, counted over all rounds. A constant has none.
    pub(super) id: Option<usize>,
}

/// Takes the gradient of an op's result, and hands those of its operands on.
type Backward = Box<dyn FnOnce(Data, &mut Sink<'_>) -> Result<()> + Send>;

#[derive(Default)]
pub(super) struct Records {
    steps: Vec<Step>,
    /// The id of the first step. Earlier ones were used up by an earlier sweep.
    first: usize,
    pub is_paused: bool,
}

enum Step {
    Parameter(String),
    Op { operands: Vec<Option<usize>>, backward: Backward },
}

/// Adds up the gradients of an op's operands, which it knows by their positions.
pub(super) struct Sink<'a> {
    operands: &'a [Option<usize>],
    totals: &'a mut [Option<Data>],
}

impl Sink<'_> {
    pub fn wants(&self, operand: usize) -> bool {
        self.operands[operand].is_some()
    }

    /// `gradient` is called only if the operand needs one.
    pub fn add(&mut self, operand: usize, gradient: impl FnOnce() -> Result<Data>) -> Result<()> {
        let Some(id) = self.operands[operand] else { return Ok(()) };
        self.totals[id] = Some(sum(self.totals[id].take(), gradient()?)?);
        Ok(())
    }

    /// Takes out the total so far, for an op that adds to it in place and then puts it back.
    pub fn take(&mut self, operand: usize) -> Option<Data> {
        self.totals[self.operands[operand]?].take()
    }

    /// Lets `change` add to a part of the total, which starts as zeros of this shape.
    pub fn add_in_place(
        &mut self,
        operand: usize,
        (like, shape): (&Data, &[usize]),
        change: impl FnOnce(&mut Tensor) -> Result<()>,
    ) -> Result<()> {
        let so_far = self.take(operand);
        self.add(operand, || {
            let mut total = so_far.map_or_else(|| like.zeros(shape), Ok)?;
            change(&mut total.tensor).map(|()| total)
        })
    }
}

fn sum(total: Option<Data>, next: Data) -> Result<Data> {
    let Some(total) = total else { return Ok(next) };
    let (target, other) = if total.is_unique() { (total, next) } else { (next, total) };
    with_float!(other.dtype(), T => target.zip(&other, |a: T, b| a + b))
}

impl Var {
    /// Its value.
    pub fn tensor(&self) -> &Tensor {
        &self.data
    }

    /// The tape that it is on.
    pub fn tape(&self) -> &Tape {
        &self.tape
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.data.shape()
    }

    /// Its one value, such as a loss's. Fails if it has none or several.
    pub fn item(&self) -> Result<f64> {
        Ok(self.data.cast(DType::F64)?.to_scalar()?)
    }

    /// The same value as a constant, through which no gradient flows.
    #[must_use]
    pub fn detach(&self) -> Self {
        Self { id: None, ..self.clone() }
    }

    /// The gradients of this one value. It empties the tape's record, so values from before can go
    /// on only [detached](Self::detach).
    ///
    /// # Errors
    /// Unless it has one value, which was computed from a parameter while the tape was training.
    pub fn backward(&self) -> Result<Gradients> {
        self.item()?;
        let mut records = lock(&self.tape.shared.records);
        let never = || Error::argument("the loss", "was not computed from a parameter in training");
        let last = records.place_of(self)?.ok_or_else(never)?;
        let mut steps = std::mem::take(&mut records.steps);
        records.first += steps.len();
        drop(records);

        steps.truncate(last + 1);
        let (mut totals, mut by_name) = (vec![None; last + 1], BTreeMap::new());
        totals[last] =
            Some(self.data.with(Tensor::full(self.shape(), 1.0)?.cast(self.data.dtype())?));
        while let Some(step) = steps.pop() {
            match (step, totals.pop().flatten()) {
                (_, None) => {}
                (Step::Parameter(name), Some(gradient)) => {
                    let total = sum(by_name.remove(&name), gradient)?;
                    by_name.insert(name, total);
                }
                (Step::Op { operands, backward }, Some(gradient)) => {
                    backward(gradient, &mut Sink { operands: &operands, totals: &mut totals })?;
                }
            }
        }
        lock(&self.data.machine.buffers).trim();
        let by_name = by_name.into_iter().map(|(name, data)| (name, data.tensor.clone())).collect();
        Ok(Gradients { tape: self.tape.clone(), by_name })
    }

    pub(super) fn constant(tape: &Tape, data: Data) -> Self {
        Self { data, tape: tape.unscoped(), id: None }
    }

    pub(super) fn into_leaf(self, name: String) -> Self {
        let id = lock(&self.tape.shared.records).push(Step::Parameter(name));
        Self { id, ..self }
    }

    /// Takes the value out, and leaves what [`Self::record`] needs of an operand.
    pub(super) fn take_data(&mut self) -> Data {
        let nothing = self.data.with(Tensor::scalar(0));
        std::mem::replace(&mut self.data, nothing)
    }

    /// The result of an op on `operands`, of which there is at least one.
    pub(super) fn record(
        operands: &[&Var],
        data: Data,
        backward: impl FnOnce(Data, &mut Sink<'_>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let tape = operands[0].tape.clone();
        if operands.iter().any(|operand| !Arc::ptr_eq(&operand.tape.shared, &tape.shared)) {
            return Err(Error::argument("an operand", "is from another tape"));
        }
        let mut records = lock(&tape.shared.records);
        let places = operands.iter().filter(|_| !records.is_paused).map(|it| records.place_of(it));
        let operands = places.collect::<Result<Vec<_>>>()?;
        let is_needed = operands.iter().any(Option::is_some);
        let id =
            is_needed.then(|| records.push(Step::Op { operands, backward: Box::new(backward) }));
        drop(records);
        Ok(Self { data, tape, id: id.flatten() })
    }

    /// The error for operands that an op cannot take.
    pub(crate) fn misfit(op: &str, operands: &[&Var]) -> Error {
        let shapes: Vec<_> =
            operands.iter().map(|operand| format!("{:?}", operand.shape())).collect();
        Error::argument(op, format!("cannot take the shape {}", shapes.join(" with ")))
    }
}

impl Records {
    fn push(&mut self, step: Step) -> Option<usize> {
        (!self.is_paused).then(|| {
            self.steps.push(step);
            self.first + self.steps.len() - 1
        })
    }

    fn place_of(&self, var: &Var) -> Result<Option<usize>> {
        let stale = || {
            Error::argument(
                "a value",
                "is from before the last `backward`; detach it, or compute it again",
            )
        };
        var.id.map(|id| id.checked_sub(self.first).ok_or_else(stale)).transpose()
    }
}

impl fmt::Debug for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tensor().fmt(f)
    }
}
