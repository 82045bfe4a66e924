//! Finding the bin of each value, and counting the values in each bin.

use ndtensor::{DType, Tensor};
use runtime::{
    Args, Context, Dims, Op, OpResult, Outputs, bail, dispatch, ensure, halves_via_f32, to_size,
};

use crate::index::{Bounds, Combine, Scatter};
use crate::util::{expect_rank, expect_same_dtype, narrow_indices};

/// Operands: sorted rows, and as many rows of values. Gives the places at which the values would
/// keep the rows sorted.
#[derive(Debug)]
pub struct SearchSorted {
    /// Whether a value goes after its equals, or else before them.
    pub after_equals: bool,
    pub index_dtype: DType,
}

impl Op for SearchSorted {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [sorted, values] = args.tensors()?;
        expect_same_dtype(sorted, values)?;
        halves_via_f32!(self, args, cx, values.dtype());
        let (size, width) = match (sorted.shape(), values.shape()) {
            (&[rows, size], &[same, width]) if rows == same => (size, width),
            _ => bail!("the operands must be matrices with the same number of rows"),
        };
        let mut result = cx.alloc(DType::I64, values.shape())?;
        let rows = result.as_mut_slice::<i64>()?.chunks_exact_mut(width.max(1)).enumerate();
        dispatch!(values.dtype(), real, T => {
            let (sorted, values) = (sorted.as_slice::<T>()?, values.as_slice::<T>()?);
            for (row, places) in rows {
                for (place, value) in places.iter_mut().zip(&values[row * width..]) {
                    *place = search(&sorted[row * size..][..size], value, self.after_equals) as i64;
                }
            }
        });
        Ok(narrow_indices(cx, result, self.index_dtype)?.into())
    }
}

#[inline]
fn search<T: PartialOrd>(sorted: &[T], value: &T, after_equals: bool) -> usize {
    match after_equals {
        true => sorted.partition_point(|edge| !value.lt(edge)),
        false => sorted.partition_point(|edge| edge < value),
    }
}

/// Operands: values, and the sorted f32 edges between bins. An edge belongs to the bin above it.
#[derive(Debug)]
pub struct Bucketize;

impl Op for Bucketize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [values, edges] = args.tensors()?;
        let dtype = if values.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        let (values, edges) = (cx.cast(values, dtype)?, cx.cast(edges, dtype)?);
        dispatch!(dtype, float, T => {
            let edges = edges.as_slice::<T>()?;
            let bins = values.as_slice()?.iter().map(|value| search(edges, value, true) as i32);
            Ok(cx.collect(values.shape(), bins)?.into())
        })
    }
}

/// Which values of a [`Bincount`] are counted together.
#[derive(Clone, Copy, Debug)]
pub enum Grouping {
    /// All of them.
    Whole,
    /// Each row of a matrix, or all of a vector.
    Dense,
    /// Those between neighbouring offsets, which operand 3 holds.
    Ragged,
    /// Each row of a sparse matrix, or all of a sparse vector. Operands 3 and 4 are its indices
    /// and its shape.
    Sparse,
}

/// Operands: bin numbers, the number of bins, and a weight for each value, or none for all ones.
/// Bins past the last are left out.
#[derive(Debug)]
pub struct Bincount {
    pub grouping: Grouping,
    /// Whether a bin only tells if it has any value.
    pub binary: bool,
}

impl Bincount {
    /// The number of groups and the group of each value, unless all are counted together.
    fn groups(&self, args: &Args, values: &Tensor) -> OpResult<Option<(usize, Dims)>> {
        let len = values.len();
        let (count, groups): (usize, Dims) = match (self.grouping, values.shape()) {
            (Grouping::Whole, _) | (Grouping::Dense, [] | [_]) => return Ok(None),
            (Grouping::Dense, &[rows, width]) => (rows, (0..len).map(|at| at / width).collect()),
            (Grouping::Dense, shape) => bail!("the shape {shape:?} has more than two axes"),
            (Grouping::Ragged, _) => {
                let splits = args.dims(3)?;
                let covers = splits.first() == Some(&0) && splits.last() == Some(&len);
                ensure!(covers && splits.is_sorted(), "the splits must rise from 0 to {len}");
                let rows = splits.windows(2).enumerate();
                (
                    rows.len(),
                    rows.flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |_| row)).collect(),
                )
            }
            (Grouping::Sparse, _) => {
                let (indices, shape) = (args.dims(3)?, args.dims(4)?);
                ensure!(args.tensor(3)?.shape() == [len, shape.len()], "each value needs an index");
                match shape[..] {
                    [_] => return Ok(None),
                    [rows, _] => (rows, indices.into_iter().step_by(2).collect()),
                    _ => bail!("the shape {shape:?} is not that of a vector or a matrix"),
                }
            }
        };
        ensure!(groups.iter().all(|&group| group < count), "a value lies outside the {count} rows");
        Ok(Some((count, groups)))
    }
}

impl Op for Bincount {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ([values, _, weights], bins) = (args.tensors()?, args.int(1)?);
        ensure!(bins >= 0, "the number of bins is negative");
        let is_weighted = !weights.is_empty();
        ensure!(!is_weighted || weights.shape() == values.shape(), "each value needs a weight");
        let mut places = cx.cast(values, DType::I64)?;
        let groups = self.groups(args, values)?;
        let shape: Dims = groups.iter().map(|groups| groups.0).chain([to_size(bins)?]).collect();
        let result = cx.zeros(weights.dtype(), &shape)?;
        for (index, place) in places.as_mut_slice::<i64>()?.iter_mut().enumerate() {
            ensure!(*place >= 0, "the value {place} is negative");
            let group = groups.as_ref().map_or(0, |groups| groups.1[index]) as i64;
            *place = if *place < bins { group * bins + *place } else { -1 };
        }
        let one = Tensor::scalar(1u8).cast(weights.dtype())?;
        let (combine, amounts) = match self.binary {
            true => (Combine::Replace, &one),
            false => (Combine::Add, if is_weighted { weights } else { &one }),
        };
        let len = result.len();
        let mut flat = result.into_shape(&[len])?;
        let scatter = Scatter { bounds: Bounds::Skip, ..Scatter::rows(combine) };
        scatter.scatter(cx, &mut flat, &places, amounts, 0)?;
        Ok(flat.into_shape(&shape)?.into())
    }
}

/// Operands: values, the two ends of a range, and the number of equal bins to cut it into. Values
/// outside the range count in the nearest bin.
#[derive(Debug)]
pub struct Histogram {
    pub dtype: DType,
}

impl Op for Histogram {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ([values, range], bins) = (args.tensors()?, args.int(2)?);
        ensure!(bins > 0, "the number of bins must be positive");
        expect_rank(range, 1, "the range")?;
        let (low, high) = match *range.cast(DType::F64)?.as_slice::<f64>()? {
            [low, high] if low < high => (low, high),
            ref ends => bail!("{ends:?} is not a rising pair of numbers"),
        };
        let width = (high - low) / bins as f64;
        let mut result = cx.zeros(DType::I64, &[to_size(bins)?])?;
        let counts = result.as_mut_slice::<i64>()?;
        for value in cx.cast(values, DType::F64)?.as_slice::<f64>()? {
            ensure!(!value.is_nan(), "a value is NaN");
            counts[(((value - low) / width) as usize).min(counts.len() - 1)] += 1;
        }
        Ok(narrow_indices(cx, result, self.dtype)?.into())
    }
}
