//! Steps that prepare rows of numbers.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, dispatch, ensure};

use super::rows_of;

/// A matrix of f32 from rows of any numbers. A vector is one row.
#[derive(Debug)]
pub struct AsRows;

impl Op for AsRows {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (rows, width) = rows_of(args.tensor(0)?)?;
        Ok(cx.cast(args.tensor(0)?, DType::F32)?.into_shape(&[rows, width])?.into())
    }
}

/// A setting for each element of `x`, from one for all features or one for each.
fn each<'a, T: Copy>(
    settings: &'a [T],
    x: &Tensor,
) -> OpResult<impl Iterator<Item = T> + use<'a, T>> {
    let (len, width) = (settings.len(), x.shape().last().copied().unwrap_or(1));
    ensure!(len == 1 || len == width, "it takes rows of {len} features, not of {width}");
    Ok(settings.iter().copied().cycle())
}

/// `(x - offset) * scale` as f32. It is rounded at each step, as a tree may follow.
#[derive(Debug)]
pub struct Standardize {
    pub offsets: Vec<f32>,
    pub scales: Vec<f32>,
}

impl Op for Standardize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let settings = each(&self.offsets, x)?.zip(each(&self.scales, x)?);
        let x = cx.cast(x, if x.dtype() == DType::F64 { DType::F64 } else { DType::F32 })?;
        dispatch!(x.dtype(), float, T => {
            let scaled = x.as_slice::<T>()?.iter().zip(settings).map(|(x, (offset, scale))| {
                ((x - T::from(offset)) * T::from(scale)) as _
            });
            Ok(cx.collect::<f32>(x.shape(), scaled)?.into())
        })
    }
}

/// Replaces the elements that equal `missing`, which may be NaN.
#[derive(Debug)]
pub struct Impute {
    pub missing: Tensor,
    /// One for all features, or one for each.
    pub values: Tensor,
}

impl Op for Impute {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (x, dtype) = (args.tensor(0)?, args.tensor(0)?.dtype());
        let own = self.values.dtype();
        ensure!(dtype.is_float() == own.is_float(), "it has values of {own}, and none for {dtype}");
        let (missing, values) = (cx.cast(&self.missing, dtype)?, cx.cast(&self.values, dtype)?);
        dispatch!(dtype, [F32: f32, F64: f64, I32: i32, I64: i64], T => {
            let (missing, values) = (missing.to_scalar::<T>()?, each(values.as_slice::<T>()?, x)?);
            let is_nan = |x: T| x.partial_cmp(&x).is_none();
            let filled = x.as_slice::<T>()?.iter().zip(values).map(|(&x, value)| {
                if x == missing || is_nan(x) && is_nan(missing) { value } else { x }
            });
            Ok(cx.collect(x.shape(), filled)?.into())
        })
    }
}

/// Divides each row by this measure of it, unless that is zero. It gives f32.
#[derive(Clone, Copy, Debug)]
pub enum NormalizeRows {
    /// The highest element, and not the largest in magnitude.
    Max,
    L1,
    L2,
}

impl Op for NormalizeRows {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (_, width) = rows_of(args.tensor(0)?)?;
        let mut x = cx.cast(&args.take(0)?, DType::F32)?;
        cx.cpu.for_each_rows(x.as_mut_slice::<f32>()?, width, width, |_, rows| {
            for row in rows.chunks_exact_mut(width) {
                let divisor = match self {
                    Self::Max => row.iter().copied().fold(f32::MIN, f32::max),
                    Self::L1 => sum_of(row, f32::abs),
                    Self::L2 => sum_of(row, |x| x * x).sqrt(),
                };
                if divisor != 0.0 {
                    row.iter_mut().for_each(|x| *x /= divisor);
                }
            }
        });
        Ok(x.into())
    }
}

/// Several running sums, as a row of word counts is long.
fn sum_of(row: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let ((blocks, rest), mut sums) = (row.as_chunks::<16>(), [0.0; 16]);
    for block in blocks {
        sums.iter_mut().zip(block).for_each(|(sum, &x)| *sum += term(x));
    }
    sums.into_iter().chain(rest.iter().map(|&x| term(x))).sum()
}

/// Joins the operands' rows as f32, each cut or padded with zeros to its width.
#[derive(Debug)]
pub struct JoinFeatures {
    pub widths: Vec<usize>,
}

impl Op for JoinFeatures {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (parts, widths) = (args.rest(0)?, &self.widths);
        ensure!(parts.len() == widths.len(), "it has widths for {} inputs", widths.len());
        let rows_in = |part: &Tensor| if part.rank() > 1 { part.shape()[0] } else { 1 };
        let (rows, mut start) = (rows_in(args.tensor(0)?), 0);
        let total = widths.iter().copied().fold(0, usize::saturating_add);
        let mut joined = cx.zeros(DType::F32, &[rows, total])?;
        for (part, &width) in parts.into_iter().zip(widths) {
            ensure!(rows_in(part) == rows, "the inputs differ in their numbers of rows");
            let (part, len) = (cx.cast(part, DType::F32)?, part.len() / rows.max(1));
            let targets = joined.as_mut_slice::<f32>()?.chunks_exact_mut(total.max(1));
            for (target, source) in targets.zip(part.as_slice()?.chunks_exact(len.max(1))) {
                target[start..][..width.min(len)].copy_from_slice(&source[..width.min(len)]);
            }
            start = start.saturating_add(width);
        }
        Ok(joined.into())
    }
}

/// The Euclidean distance from each row of one matrix to each row of another.
#[derive(Debug)]
pub struct Distances {
    pub is_squared: bool,
}

impl Op for Distances {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [a, b] = args.tensors()?;
        let ((rows, width), (count, other)) = (rows_of(a)?, rows_of(b)?);
        ensure!(width == other, "rows of {width} cannot be compared with rows of {other}");
        let (mut result, columns) = (cx.zeros(a.dtype(), &[rows, count])?, b.transpose()?);
        dispatch!(a.dtype(), float, T => {
            let (a, columns) = (a.as_slice::<T>()?, columns.as_slice::<T>()?);
            cx.cpu.for_each_rows(result.as_mut_slice::<T>()?, count, b.len(), |rows, sums| {
                for (row, sums) in rows.zip(sums.chunks_exact_mut(count)) {
                    for (x, others) in a[row * width..].iter().zip(columns.chunks_exact(count)) {
                        sums.iter_mut().zip(others).for_each(|(sum, y)| *sum += (x - y) * (x - y));
                    }
                    if !self.is_squared {
                        sums.iter_mut().for_each(|sum| *sum = sum.sqrt());
                    }
                }
            });
        });
        Ok(result.into())
    }
}
