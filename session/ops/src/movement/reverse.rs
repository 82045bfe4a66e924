//! Reversing and rotating axes.

use ndtensor::DType;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, dispatch, ensure};

use super::concat::concat;
use super::strided::Strided;
use crate::util::{AxisFlags, axis_flags, resolve_axis, strides};

/// Operands: data, and either the axes to reverse or a flag for each axis.
#[derive(Debug)]
pub struct Reverse;

impl Op for Reverse {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, axes] = args.tensors()?;
        if data.rank() == 0 {
            return Ok(data.clone().into());
        }
        let flags = match axes.dtype() {
            DType::Bool => AxisFlags::from_slice(axes.as_slice()?),
            _ => axis_flags(&args.ints(1)?, data.rank())?,
        };
        ensure!(flags.len() == data.rank(), "it needs a flag for each axis");
        let mut view = Strided::whole(data.shape());
        for (axis, &size) in data.shape().iter().enumerate().filter(|&(axis, _)| flags[axis]) {
            view.narrow(axis, size.saturating_sub(1), size, -1);
        }
        Ok(view.read(cx, data)?.into())
    }
}

/// Operands: data and, for each index of the batch axis, how many leading steps to reverse.
#[derive(Debug)]
pub struct ReverseSequence {
    pub batch_axis: i64,
    pub time_axis: i64,
}

impl Op for ReverseSequence {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (data, lengths) = (args.tensor(0)?, args.dims(1)?);
        let shape = data.shape();
        let batch = resolve_axis(self.batch_axis, shape.len())?;
        let time = resolve_axis(self.time_axis, shape.len())?;
        ensure!(batch != time, "the batch axis and the time axis are the same");
        let (batches, steps) = (shape[batch], shape[time]);
        ensure!(lengths.len() == batches, "it needs {batches} lengths, not {}", lengths.len());
        ensure!(lengths.iter().all(|&len| len <= steps), "a length is above the {steps} steps");
        let strides = strides(shape);
        let run_len = strides[batch.max(time)];
        let source_of = |run: usize| {
            let start = run * run_len;
            let (step, len) =
                (start / strides[time] % steps, lengths[start / strides[batch] % batches]);
            let mirrored = if step < len { len - 1 - step } else { step };
            start - step * strides[time] + mirrored * strides[time]
        };
        let mut result = cx.alloc(data.dtype(), shape)?;
        dispatch!(data.dtype(), width, T => {
            let source = data.as_bits::<T>()?;
            cx.cpu.for_each_rows(result.as_bits_mut()?, run_len, run_len, |runs, part| {
                for (run, target) in runs.zip(part.chunks_exact_mut(run_len)) {
                    target.clone_from_slice(&source[source_of(run)..][..run_len]);
                }
            });
        });
        Ok(result.into())
    }
}

/// Operands: data, shifts towards the end, and their axes. What passes the end comes in at the front.
#[derive(Debug)]
pub struct Roll;

impl Op for Roll {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (mut data, shifts, axes) = (args.tensor(0)?.clone(), args.ints(1)?, args.ints(2)?);
        ensure!(shifts.len() == axes.len(), "the shifts and the axes differ in number");
        let shape = Dims::from_slice(data.shape());
        let mut totals: Dims = smallvec::smallvec![0; shape.len()];
        for (&shift, &axis) in shifts.iter().zip(&axes) {
            let axis = resolve_axis(axis, shape.len())?;
            let size = shape[axis].max(1);
            totals[axis] = (totals[axis] + shift.rem_euclid(size as i64) as usize) % size;
        }
        for (axis, &shift) in totals.iter().enumerate().filter(|(_, shift)| **shift > 0) {
            let (mut head, mut tail) = (Strided::whole(&shape), Strided::whole(&shape));
            head.narrow(axis, 0, shape[axis] - shift, 1);
            tail.narrow(axis, shape[axis] - shift, shift, 1);
            let (head, tail) = (head.read(cx, &data)?, tail.read(cx, &data)?);
            let rolled = concat(cx, &[&tail, &head], axis as i64)?;
            [head, tail, std::mem::replace(&mut data, rolled)]
                .into_iter()
                .for_each(|x| cx.recycle(x));
        }
        Ok(data.into())
    }
}
