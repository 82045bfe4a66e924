//! Reductions over any set of axes.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Input, Op, OpResult, Outputs, Role, halves_via_f32};
use smallvec::SmallVec;

use super::accumulate::{Fold, fold_axis};
use crate::elementwise::{Binary, Clip, Unary};
use crate::util::resolve_axis;

/// Operands: the data, and optionally the axes, which are all of them if left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduce {
    pub op: Reduction,
    pub keep_dims: bool,
    /// Whether an empty list of axes means all of them, and not none.
    pub empty_is_all: bool,
    /// Whether the mean of no elements is 0, and not NaN.
    pub empty_mean_is_zero: bool,
}

impl Reduce {
    pub fn new(op: Reduction) -> Self {
        Self { op, keep_dims: false, empty_is_all: false, empty_mean_is_zero: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
    /// On bools, whether any is true.
    Max,
    /// On bools, whether all are true.
    Min,
    Prod,
    L1,
    L2,
    SumSquare,
    LogSum,
    LogSumExp,
}

/// For each axis, whether it is reduced.
type Mask = SmallVec<[bool; 8]>;

impl Op for Reduce {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        halves_via_f32!(self, args, cx, x.dtype());
        let axes = args.has(1).then(|| args.ints(1)).transpose()?;
        let is_all = axes.as_ref().is_none_or(|axes| axes.is_empty() && self.empty_is_all);
        let mut reduced = Mask::from_elem(is_all, x.rank());
        for axis in axes.unwrap_or_default() {
            reduced[resolve_axis(axis, x.rank())?] = true;
        }
        let op = match self.op {
            Reduction::Mean if x.is_empty() && self.empty_mean_is_zero => Reduction::Sum,
            op => op,
        };
        let output = op.apply(cx, x, &reduced)?;
        if self.keep_dims {
            return Ok(output.into());
        }
        let kept = x.shape().iter().zip(&reduced).filter(|&(_, &is_reduced)| !is_reduced);
        Ok(output.into_shape(&kept.map(|(&size, _)| size).collect::<Dims>())?.into())
    }

    fn role(&self) -> Role {
        Role::Reduce { axes: Input(1), keep_dims: self.keep_dims, empty_is_all: self.empty_is_all }
    }
}

impl Reduction {
    /// The reduced axes stay, with size 1.
    pub fn apply(self, cx: &mut Context, x: &Tensor, reduced: &[bool]) -> OpResult<Tensor> {
        let dtype = x.dtype();
        if let Some(wider) = self.working_dtype(dtype).filter(|&wider| wider != dtype) {
            let wide = cx.cast(x, wider)?;
            let output = self.apply(cx, &wide, reduced)?;
            return cx.cast(&output, dtype);
        }
        match self {
            Self::Sum => fold_axes(cx, Fold::Sum, x, reduced),
            Self::Prod => fold_axes(cx, Fold::Prod, x, reduced),
            Self::Max => fold_axes(cx, Fold::Max, x, reduced),
            Self::Min => fold_axes(cx, Fold::Min, x, reduced),
            Self::Mean => {
                let sum = fold_axes(cx, Fold::Sum, x, reduced)?;
                let count = x.len() / sum.len().max(1);
                let count = if dtype.is_integer() { count.max(1) } else { count };
                let count = Tensor::scalar(count as i64).cast(dtype)?;
                cx.run(&Binary::Div, [sum.into(), count.into()])?.into_first()
            }
            Self::L1 => sum_of(cx, Unary::Abs, x.clone(), reduced),
            Self::SumSquare => sum_of(cx, Unary::Square, x.clone(), reduced),
            Self::L2 => {
                let real =
                    if dtype.is_complex() { cx.apply(&Unary::Abs, &[x])? } else { x.clone() };
                let sum = sum_of(cx, Unary::Square, real, reduced)?;
                cx.run(&Unary::Sqrt, [sum.into()])?.into_first()
            }
            Self::LogSum => {
                let sum = fold_axes(cx, Fold::Sum, x, reduced)?;
                cx.run(&Unary::Log, [sum.into()])?.into_first()
            }
            Self::LogSumExp => log_sum_exp(cx, x, reduced),
        }
    }

    /// What integers are widened to, where their own type would overflow or has no such function.
    fn working_dtype(self, dtype: DType) -> Option<DType> {
        match self {
            _ if !dtype.is_integer() => None,
            Self::Mean => Some(if dtype.is_signed() { DType::I64 } else { DType::U64 }),
            Self::L2 | Self::LogSum | Self::LogSumExp => Some(DType::F64),
            _ => None,
        }
    }
}

fn sum_of(cx: &mut Context, term: Unary, x: Tensor, reduced: &[bool]) -> OpResult<Tensor> {
    let terms = cx.run(&term, [x.into()])?.into_first()?;
    let sum = fold_axes(cx, Fold::Sum, &terms, reduced);
    cx.recycle(terms);
    sum
}

fn log_sum_exp(cx: &mut Context, x: &Tensor, reduced: &[bool]) -> OpResult<Tensor> {
    let largest = fold_axes(cx, Fold::Max, x, reduced)?;
    // An infinite shift would turn an infinite term into NaN.
    let finite = if x.dtype() == DType::F32 { f32::MAX.into() } else { f64::MAX };
    let [low, high] = [-finite, finite].map(|bound| Tensor::scalar(bound).cast(x.dtype()));
    let shift = cx.apply(&Clip, &[&largest, &low?, &high?])?;
    let shifted = cx.apply(&Binary::Sub, &[x, &shift])?;
    let sum = sum_of(cx, Unary::Exp, shifted, reduced)?;
    let log = cx.apply(&Unary::Log, &[&sum])?;
    cx.apply(&Binary::Add, &[&log, &shift])
}

/// Folds one stretch of neighbouring axes at a time, the innermost first.
fn fold_axes(cx: &mut Context, fold: Fold, x: &Tensor, reduced: &[bool]) -> OpResult<Tensor> {
    let mut shape = Dims::from_slice(x.shape());
    let mut output = x.clone();
    while let Some(last) = (0..shape.len()).rfind(|&axis| reduced[axis] && shape[axis] != 1) {
        let first =
            (0..last).rfind(|&axis| !reduced[axis] && shape[axis] != 1).map_or(0, |a| a + 1);
        let sizes = [&shape[..first], &shape[first..=last], &shape[last + 1..]];
        let folded = fold_axis(cx, fold, &output, sizes.map(|sizes| sizes.iter().product()))?;
        cx.recycle(std::mem::replace(&mut output, folded));
        shape[first..=last].fill(1);
    }
    Ok(output.into_shape(&shape)?)
}
