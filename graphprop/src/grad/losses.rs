//! Losses, each a mean over its examples.

use std::sync::Mutex;

use ndtensor::{DType, Tensor};
use tensorill_kernels::Cpu;

use super::Var;
use super::data::{Data, Float, lock};
use crate::passing::with_float;
use crate::{Error, Result, memory};

/// Rows are summed in blocks of this many, whatever the number of threads.
const BLOCK_ROWS: usize = 256;

impl Var {
    /// The cross-entropy of a row of logits for each label.
    ///
    /// # Errors
    /// Unless there are rows, as many as labels, and each label is one of the columns.
    pub fn cross_entropy(&self, labels: &[u32]) -> Result<Var> {
        let (&[rows, classes], 1..) = (self.shape(), labels.len()) else {
            return Err(Var::misfit(
                &format!("the cross-entropy of {} labels", labels.len()),
                &[self],
            ));
        };
        if rows != labels.len() {
            return Err(Error::argument(
                "the cross-entropy",
                format!("has {} labels for {rows} rows", labels.len()),
            ));
        } else if let Some(label) = labels.iter().find(|&&label| label as usize >= classes) {
            return Err(Error::argument(
                format!("the label {label}"),
                format!("is not among {classes} classes"),
            ));
        }
        let mut slopes = self.data.alloc(self.shape())?;
        let totals = Mutex::new(memory::zeroed::<f64>(rows.div_ceil(BLOCK_ROWS))?);
        with_float!(self.data.dtype(), T => {
            let (logits, serial) = (self.data.as_slice::<T>()?, &self.data.cpu().serial());
            self.data.cpu().for_each_chunk(slopes.tensor.as_mut_slice()?, BLOCK_ROWS * classes, |block, slopes| {
                let (logits, labels) = (&logits[block * BLOCK_ROWS * classes..], &labels[block * BLOCK_ROWS..]);
                let total = softmax_losses(serial, &logits[..slopes.len()], labels, (classes, rows), slopes);
                lock(&totals)[block] = total;
            });
        });
        let total: f64 = lock(&totals).iter().sum();
        self.loss(total / rows as f64, slopes)
    }

    /// The binary cross-entropy of logits, for a target from 0 to 1 at each place.
    pub fn binary_cross_entropy(&self, targets: &Tensor) -> Result<Var> {
        let targets = self.tape.constant(targets)?;
        if targets.shape() != self.shape() {
            return Err(Var::misfit("the binary cross-entropy", &[self, &targets]));
        }
        let count = self.data.len() as f64;
        with_float!(self.data.dtype(), T => {
            let pairs = self.data.as_slice::<T>()?.iter().zip(targets.data.as_slice::<T>()?);
            let total: f64 = pairs.map(|(&x, &y)| (x.max(0.0) - x * y + (-x.abs()).exp().ln_1p()).as_f64()).sum();
            let slope = |x: T, y: T| (1.0 / (1.0 + (-x).exp()) - y) / T::of(count);
            self.loss(total / count, self.data.clone().zip(&targets.data, slope)?)
        })
    }

    /// The mean of the squared differences from `targets`, which have this shape.
    pub fn mean_squared_error(&self, targets: &Tensor) -> Result<Var> {
        let targets = self.tape.constant(targets)?;
        if targets.shape() != self.shape() {
            return Err(Var::misfit("the mean squared error", &[self, &targets]));
        }
        let errors = self.sub(&targets)?;
        errors.mul(&errors)?.mean()
    }

    /// Records a loss whose gradient has been computed with it.
    fn loss(&self, value: f64, slopes: Data) -> Result<Var> {
        let value = self.data.with(Tensor::scalar(value).cast(self.data.dtype())?);
        Var::record(&[self], value, move |gradient, sink| {
            let factor: f64 = gradient.cast(DType::F64)?.to_scalar()?;
            sink.add(0, || if factor == 1.0 { Ok(slopes) } else { slopes.scaled(factor) })
        })
    }
}

/// Gives the sum of some rows' losses, and writes the gradient of the mean over all `rows`.
fn softmax_losses<T: Float>(
    cpu: &Cpu,
    logits: &[T],
    labels: &[u32],
    (classes, rows): (usize, usize),
    slopes: &mut [T],
) -> f64 {
    let mut total = 0.0;
    for ((shifted, row), &label) in
        slopes.chunks_exact_mut(classes).zip(logits.chunks_exact(classes)).zip(labels)
    {
        let largest = row.iter().fold(row[0], |largest, &x| if x > largest { x } else { largest });
        shifted.iter_mut().zip(row).for_each(|(shifted, &x)| *shifted = x - largest);
        total -= shifted[label as usize].as_f64();
    }
    T::exp_all(cpu, slopes);
    let share = T::of(1.0 / rows as f64);
    for (row, &label) in slopes.chunks_exact_mut(classes).zip(labels) {
        let sum = row.iter().fold(T::zero(), |sum, &x| sum + x);
        let scale = share / sum;
        row.iter_mut().for_each(|x| *x = *x * scale);
        row[label as usize] += -share;
        total += sum.ln().as_f64();
    }
    total
}
