//! Evenly spaced numbers.

use ndtensor::{DType, Element, Tensor};
use num_traits::{AsPrimitive, Float};
use runtime::{Args, Context, Op, OpResult, Outputs, dispatch, ensure, halves_via_f32, to_size};

use crate::util::expect_same_dtype;

/// Operands: the start, the limit and the step.
///
/// Each framework rounds floats in its own way, which can change their number.
#[derive(Debug, Default)]
pub struct Range {
    /// Whether a step away from the limit is an error, or else gives no numbers.
    pub strict: bool,
    /// Whether the steps are counted in f64, and not in the operands' dtype.
    pub counts_in_f64: bool,
    /// Whether each float is the last plus the step, and not the start plus a multiple of it.
    pub accumulates: bool,
}

impl Op for Range {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [start, limit, step] = args.tensors()?;
        expect_same_dtype(start, limit)?;
        expect_same_dtype(start, step)?;
        let dtype = start.dtype();
        halves_via_f32!(self, args, cx, dtype);
        if dtype.is_integer() {
            return Ok(self.integers(cx, args, dtype)?.into());
        }
        Ok(dispatch!(dtype, float, T => self.floats::<T>(cx, args))?.into())
    }
}

impl Range {
    fn check_direction(&self, step_is_zero: bool, leads_away: bool) -> OpResult<()> {
        ensure!(!step_is_zero, "the step is zero");
        ensure!(!(self.strict && leads_away), "the step leads away from the limit");
        Ok(())
    }

    fn integers(&self, cx: &mut Context, args: &Args, dtype: DType) -> OpResult<Tensor> {
        let (start, limit, step) = (args.int(0)?, args.int(1)?, args.int(2)?);
        let leads_away = if step > 0 { limit < start } else { limit > start };
        self.check_direction(step == 0, leads_away)?;
        let len = if leads_away { 0 } else { start.abs_diff(limit).div_ceil(step.unsigned_abs()) };
        let values = (0..).map(|index: i64| start.wrapping_add(index.wrapping_mul(step)));
        if dtype == DType::I32 {
            return cx.collect(&[to_size(len)?], values.map(|value| value as i32));
        }
        let wide = cx.collect(&[to_size(len)?], values)?;
        cx.cast(&wide, dtype)
    }

    fn floats<T>(&self, cx: &mut Context, args: &Args) -> OpResult<Tensor>
    where
        T: Element + Float + Into<f64>,
        usize: AsPrimitive<T>,
    {
        let (start, limit, step): (T, T, T) = (args.scalar(0)?, args.scalar(1)?, args.scalar(2)?);
        let steps: f64 = match self.counts_in_f64 {
            true => (limit.into() - start.into()) / step.into(),
            false => ((limit - start) / step).into(),
        };
        self.check_direction(step.is_zero(), steps < 0.0)?;
        ensure!(steps.is_finite(), "the range from {start:?} to {limit:?} by {step:?} has no end");
        let shape = [steps.ceil() as usize];
        if self.accumulates {
            return cx.collect(&shape, std::iter::successors(Some(start), |&x| Some(x + step)));
        }
        cx.collect(&shape, (0..).map(|index: usize| start + index.as_() * step))
    }
}

/// Operands: the first number, the last, and how many there are.
#[derive(Debug)]
pub struct LinSpace;

impl Op for LinSpace {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (dtype, len) = (args.tensor(0)?.dtype(), args.int(2)?);
        halves_via_f32!(self, args, cx, dtype);
        ensure!(len > 0, "the number of values must be positive, not {len}");
        dispatch!(dtype, float, T => {
            let (first, last) = (args.scalar::<T>(0)?, args.scalar::<T>(1)?);
            let step = (last - first) / (len - 1) as T;
            let between = (1..len - 1).map(|index| first + step * index as T);
            Ok(cx.collect(&[to_size(len)?], [first].into_iter().chain(between).chain([last]))?.into())
        })
    }
}
