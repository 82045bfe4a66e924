//! Running sums and products along an axis.

use ndtensor::{DType, Element, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, dispatch, halves_via_f32};

use crate::util::{Number, around, resolve_axis};

/// Operands: data, and the axis.
#[derive(Clone, Copy, Debug)]
pub struct Cumulative {
    pub op: Accumulation,
    /// Whether each result leaves out the element at its own place.
    pub exclusive: bool,
    pub reverse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accumulation {
    Sum,
    Prod,
    LogSumExp,
}

impl Op for Cumulative {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (x, dtype) = (args.tensor(0)?, args.tensor(0)?.dtype());
        halves_via_f32!(self, args, cx, dtype);
        let axis = resolve_axis(args.int(1)?, x.rank())?;
        let output = match self.op {
            Accumulation::Sum => {
                dispatch!(dtype, number, T => self.scan(cx, x, axis, T::ZERO, step!(T::plus))?)
            }
            Accumulation::Prod => {
                dispatch!(dtype, number, T => self.scan(cx, x, axis, T::ONE, step!(T::times))?)
            }
            Accumulation::LogSumExp => {
                let wide = cx.cast(x, if dtype == DType::F32 { DType::F64 } else { dtype })?;
                let wide = self.scan(cx, &wide, axis, f64::NEG_INFINITY, step!(log_add_exp))?;
                cx.cast(&wide, dtype)?
            }
        };
        Ok(output.into())
    }
}

/// Writes a row of results from the row of results before it and a row of elements.
type Step<T> = fn(&mut [T], &[T], &[T]);

macro_rules! step {
    ($combine:expr) => {
        |results, earlier, xs| crate::elementwise::zip_slices(earlier, xs, results, $combine)
    };
}
use step;

impl Cumulative {
    fn scan<T: Element + Copy>(
        self,
        cx: &mut Context,
        x: &Tensor,
        axis: usize,
        identity: T,
        step: Step<T>,
    ) -> OpResult<Tensor> {
        let ((_, len, inner), data) = (around(x.shape(), axis), x.as_slice::<T>()?);
        let row = |nth: usize| {
            let start = inner * if self.reverse { len - 1 - nth } else { nth };
            start..start + inner
        };
        let mut output = cx.alloc(T::DTYPE, x.shape())?;
        let size = len * inner;
        cx.cpu.for_each_rows(output.as_mut_slice::<T>()?, size, 4 * size, |matrices, results| {
            let sources = data[matrices.start * size..].chunks_exact(size);
            for (results, xs) in results.chunks_exact_mut(size).zip(sources) {
                match self.exclusive {
                    true => results[row(0)].fill(identity),
                    false => results[row(0)].copy_from_slice(&xs[row(0)]),
                }
                for nth in 1..len {
                    if let Ok([next, earlier]) = results.get_disjoint_mut([row(nth), row(nth - 1)])
                    {
                        step(next, earlier, &xs[row(nth - usize::from(self.exclusive))]);
                    }
                }
            }
        });
        Ok(output)
    }
}

pub fn log_add_exp(x: f64, y: f64) -> f64 {
    // Equal infinities have no difference.
    let gap = if x == y { 0.0 } else { (x - y).abs() };
    x.max(y) + (-gap).exp().ln_1p()
}
