//! Softmax and its logarithm.

use ndtensor::{DType, Tensor};
use runtime::{
    Args, ChannelsLast, Context, Dims, Fault, Op, OpResult, Outputs, Role, Site, halves_via_f32,
};
use tensorill_kernels::{Normalization, normalize, normalize_in_place};

use crate::movement::transpose;
use crate::util::resolve_axis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Softmax {
    pub axis: i64,
    pub log: bool,
}

impl Op for Softmax {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        halves_via_f32!(self, args, cx, x.dtype());
        let axis = resolve_axis(self.axis, x.rank())?;
        let row_len = x.shape()[axis];
        if x.shape()[axis + 1..].iter().all(|&size| size == 1) {
            return Ok(softmax_rows(cx, args.take(0)?, row_len, self.log)?.into());
        }
        let mut swapped: Dims = (0..x.rank()).collect();
        swapped.swap(axis, x.rank() - 1);
        let rows = transpose(cx, x, &swapped)?;
        let rows = softmax_rows(cx, rows, row_len, self.log)?;
        let result = transpose(cx, &rows, &swapped)?;
        cx.recycle(rows);
        Ok(result.into())
    }

    fn role(&self) -> Role {
        Role::SameShape
    }

    fn channels_last(&self, _: &dyn Site, rank: Option<usize>) -> Option<ChannelsLast> {
        let axis =
            super::window::to_channels_first(rank?)[resolve_axis(self.axis, rank?).ok()?] as i64;
        ChannelsLast::of(Self { axis, ..*self }, rank?)
    }
}

/// Softmax over all the axes from `axis` on, together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrailingSoftmax {
    pub axis: i64,
    pub log: bool,
}

impl Op for TrailingSoftmax {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        halves_via_f32!(self, args, cx, x.dtype());
        let row_len = x.shape()[resolve_axis(self.axis, x.rank())?..].iter().product();
        Ok(softmax_rows(cx, args.take(0)?, row_len, self.log)?.into())
    }
}

fn softmax_rows(cx: &mut Context, x: Tensor, row_len: usize, log: bool) -> OpResult<Tensor> {
    match x.dtype() {
        DType::F32 | DType::F64 if x.is_empty() => Ok(x),
        DType::F32 => {
            let kind = if log { Normalization::LogSoftmax } else { Normalization::Softmax };
            normalize_rows(cx, kind, row_len, x)
        }
        DType::F64 => {
            let mut x = x;
            x.as_mut_slice()?.chunks_exact_mut(row_len).for_each(|row| softmax_f64(row, log));
            Ok(x)
        }
        other => Err(Fault::dtype(other)),
    }
}

/// Runs a vector kernel over the rows of an f32 tensor, in place if nothing else holds it.
pub fn normalize_rows(
    cx: &mut Context,
    kind: Normalization<'_>,
    row_len: usize,
    mut x: Tensor,
) -> OpResult<Tensor> {
    if x.is_unique() {
        normalize_in_place(cx.cpu, kind, row_len, x.as_mut_slice()?);
        return Ok(x);
    }
    let mut result = cx.alloc(DType::F32, x.shape())?;
    normalize(cx.cpu, kind, row_len, x.as_slice()?, result.as_mut_slice()?);
    Ok(result)
}

fn softmax_f64(row: &mut [f64], log: bool) {
    let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    // The largest term is 1. Kept apart from the rest, it does not swallow them in a logarithm.
    let first = row.iter().position(|&x| x == largest && x.is_finite());
    let others = row.iter().enumerate().filter(|&(at, _)| Some(at) != first);
    let rest: f64 = others.map(|(_, x)| (x - largest).exp()).sum();
    for x in row {
        *x = if log { *x - largest - rest.ln_1p() } else { (*x - largest).exp() / (1.0 + rest) };
    }
}
