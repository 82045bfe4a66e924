//! Reductions over the rows that share an id.

use ndtensor::{DType, Element, Tensor, bf16, f16};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure, is_half, to_size};

use super::accumulate::{Fold, Reducer, with_reducer};
use crate::elementwise::Binary;
use crate::movement::fill;
use crate::util::{expect_rank, volume};

/// Operands: data, a segment id for each row, optionally the number of segments, and optionally the
/// rows of the data that the ids are for.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub op: SegmentOp,
    /// Sorted ids are a vector that never descends. Others have any rank, and drop their row where
    /// they are negative.
    pub is_sorted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SegmentOp {
    Fold(Fold),
    Mean,
    /// The sum over the root of the number of rows.
    SqrtN,
}

impl Op for Segment {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, ids] = args.tensors()?;
        let (ids, rows) = (wide(cx, ids)?, args.optional(3)?.map(|x| wide(cx, x)).transpose()?);
        let row_shape = self.row_shape(data, &ids, rows.as_ref())?;
        let ids = ids.as_slice::<i64>()?;
        let count = self.count(ids, args.has(2).then(|| args.int(2)).transpose()?)?;
        let shape: Dims = [count].iter().chain(row_shape).copied().collect();

        let fold = if let SegmentOp::Fold(fold) = self.op { fold } else { Fold::Sum };
        let dtype = if is_half(data.dtype()) { DType::F32 } else { data.dtype() };
        let vacant = vacant_value(fold, data.dtype(), args.has(2))?.cast(dtype)?;
        let (source, mut result) = (cx.cast(data, dtype)?, fill(cx, &shape, &vacant)?);
        if !result.is_empty() {
            let rows = rows.as_ref().map(Tensor::as_slice).transpose()?;
            let work = Rows { ids, rows, len: volume(row_shape), overwrites: self.is_sorted };
            with_reducer!(fold, dtype, folder => {
                work.fold(folder, source.as_slice()?, result.as_mut_slice()?)
            });
            result = self.scale(cx, result, ids)?;
        }
        Ok(cx.cast(&result, data.dtype())?.into())
    }
}

impl Segment {
    /// Checks that there is an id for each row.
    fn row_shape<'a>(
        self,
        data: &'a Tensor,
        ids: &Tensor,
        rows: Option<&Tensor>,
    ) -> OpResult<&'a [usize]> {
        if self.is_sorted {
            expect_rank(ids, 1, "the segment ids")?;
        }
        let Some(rows) = rows else {
            let Some(row_shape) = data.shape().strip_prefix(ids.shape()) else {
                bail!("the data's shape must start with that of the segment ids");
            };
            return Ok(row_shape);
        };
        ensure!(rows.shape() == ids.shape(), "there must be as many indices as segment ids");
        let Some((&size, row_shape)) = data.shape().split_first() else {
            bail!("the data must have at least one axis");
        };
        match rows.as_slice::<i64>()?.iter().find(|&row| !(0..size as i64).contains(row)) {
            Some(row) => bail!("the index {row} is out of range for an axis of size {size}"),
            None => Ok(row_shape),
        }
    }

    /// The number of segments, which every id is below.
    fn count(self, ids: &[i64], given: Option<i64>) -> OpResult<usize> {
        if self.is_sorted {
            ensure!(ids.is_sorted(), "the segment ids are not increasing");
            ensure!(ids.first().is_none_or(|&id| id >= 0), "a segment id is negative");
        }
        let highest = ids.iter().copied().max().unwrap_or(-1);
        let count = given.unwrap_or(highest.saturating_add(1));
        ensure!(count >= 0, "the number of segments, {count}, is negative");
        ensure!(highest < count, "the segment id {highest} is out of range for {count} segments");
        to_size(count)
    }

    fn scale(self, cx: &mut Context, sums: Tensor, ids: &[i64]) -> OpResult<Tensor> {
        let divisor: fn(f64) -> f64 = match self.op {
            SegmentOp::Fold(_) => return Ok(sums),
            SegmentOp::Mean => |count| count.max(1.0),
            SegmentOp::SqrtN => |count| count.max(1.0).sqrt(),
        };
        let mut shape = Dims::from_slice(sums.shape());
        shape[1..].fill(1);
        let mut divisors = cx.zeros(DType::F64, &shape)?;
        let counts = divisors.as_mut_slice::<f64>()?;
        ids.iter().filter(|&&id| id >= 0).for_each(|&id| counts[id as usize] += 1.0);
        counts.iter_mut().for_each(|count| *count = divisor(*count));
        let divisors = cx.cast(&divisors, sums.dtype())?;
        cx.run(&Binary::Div, [sums.into(), divisors.into()])?.into_first()
    }
}

/// Which rows go where. All of it has been checked.
struct Rows<'a> {
    ids: &'a [i64],
    rows: Option<&'a [i64]>,
    len: usize,
    /// Whether a segment's first row replaces what is there.
    overwrites: bool,
}

impl Rows<'_> {
    fn fold<T: Element + Copy>(&self, folder: Reducer<T>, data: &[T], results: &mut [T]) {
        let mut previous = -1;
        for (at, &id) in self.ids.iter().enumerate().filter(|&(_, &id)| id >= 0) {
            let row =
                &data[self.rows.map_or(at, |rows| rows[at] as usize) * self.len..][..self.len];
            let result = &mut results[id as usize * self.len..][..self.len];
            if self.overwrites && id != previous {
                result.copy_from_slice(row);
            } else {
                (folder.accumulate)(result, row);
            }
            previous = id;
        }
    }
}

/// What a segment without rows holds. Where the number of segments is given, an extreme is the
/// dtype's finite limit on the other side.
fn vacant_value(fold: Fold, dtype: DType, is_counted: bool) -> OpResult<Tensor> {
    let sign = match fold {
        Fold::Prod => return Ok(Tensor::scalar(1.0f64)),
        Fold::Max if is_counted => -1.0,
        Fold::Min if is_counted => 1.0,
        _ => return Ok(Tensor::scalar(0.0f64)),
    };
    let limit = match dtype {
        DType::F16 => f16::MAX.into(),
        DType::BF16 => bf16::MAX.into(),
        DType::F32 => f32::MAX.into(),
        DType::F64 => f64::MAX,
        _ => return with_reducer!(fold, dtype, folder => Ok(Tensor::scalar(folder.identity))),
    };
    Ok(Tensor::scalar(sign * limit))
}

fn wide(cx: &mut Context, indices: &Tensor) -> OpResult<Tensor> {
    ensure!(indices.dtype().is_integer(), "indices must be integers, not {}", indices.dtype());
    cx.cast(indices, DType::I64)
}
