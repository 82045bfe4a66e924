//! Ragged tensors: flat values, and for each ragged axis the places where its rows start.

use ndtensor::{DType, Tensor};
use ops::movement::{Range, broadcast_to, concat};
use ops::state::list::Pattern;
use ops::util::{broadcast_shapes, expect_rank, expect_same_dtype, index_tensor, volume};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure, ints};

use super::{pick, place, sizes};

/// The bounds of rows that divide at most `len` values among them.
pub(crate) fn row_splits(splits: &Tensor, len: usize) -> OpResult<Vec<usize>> {
    expect_rank(splits, 1, "the row splits")?;
    let splits = ints(splits)?;
    let are_valid = splits.first() == Some(&0)
        && splits.is_sorted()
        && splits[splits.len() - 1] as u64 <= len as u64;
    ensure!(are_valid, "the row splits must rise from 0 to at most {len}");
    Ok(splits.iter().map(|&split| split as usize).collect())
}

/// The first `levels` operands as row splits, outermost first, and the values after them.
fn nested<'a>(args: &'a Args, levels: usize) -> OpResult<(Vec<Vec<usize>>, &'a Tensor)> {
    let values = args.tensor(levels)?;
    ensure!(levels > 0 && values.rank() > 0, "the operands do not make a ragged tensor");
    let (mut splits, mut len) = (vec![Vec::new(); levels], values.shape()[0]);
    for level in (0..levels).rev() {
        splits[level] = row_splits(args.tensor(level)?, len)?;
        len = splits[level].len() - 1;
    }
    Ok((splits, values))
}

/// Operands: starts, limits and steps, each a vector or a scalar. Results: row splits of this
/// dtype, and the values.
#[derive(Debug)]
pub struct RaggedRange(pub DType);

impl Op for RaggedRange {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let operands: [&Tensor; 3] = args.tensors()?;
        let mut shape = Dims::from_slice(&[1]);
        for operand in operands {
            expect_same_dtype(operands[0], operand)?;
            shape = broadcast_shapes(&shape, operand.shape())?;
        }
        let [rows] = shape[..] else { bail!("the operands must be scalars or vectors") };
        let (mut parts, mut ends) = (vec![cx.zeros(operands[0].dtype(), &[0])?], vec![0]);
        for row in 0..rows {
            let at = |operand: &Tensor| match operand.len() {
                1 => operand.reshape(&[]),
                _ => operand.rows(row..row + 1)?.into_shape(&[]),
            };
            let (start, limit, step) = (at(operands[0])?, at(operands[1])?, at(operands[2])?);
            let range = Range { accumulates: true, ..Range::default() };
            let part = cx.apply(&range, &[&start, &limit, &step])?;
            ends.push(ends[row] + part.len() as i64);
            parts.push(part);
        }
        let values = concat(cx, &parts.iter().collect::<Vec<_>>(), 0)?;
        Ok([index_tensor(cx, self.0, &[ends.len()], ends)?, values].into())
    }
}

/// Operands: so many row splits, values, and indices of rows. Results: row splits and values.
#[derive(Debug)]
pub struct RaggedGather(pub usize);

impl Op for RaggedGather {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ((levels, values), indices) = (nested(args, self.0)?, args.tensor(self.0 + 1)?);
        let (dtype, mut outputs) = (args.tensor(0)?.dtype(), Outputs::none());
        // The axes of the indices become rows of equal length.
        for axis in 1..indices.rank() {
            let (rows, len) = (volume(&indices.shape()[..axis]), indices.shape()[axis] as i64);
            outputs.push(index_tensor(cx, dtype, &[rows + 1], (0..).map(|row| row * len))?);
        }
        let mut rows = args.dims(self.0 + 1)?.into_vec();
        for (level, splits) in levels.iter().enumerate() {
            let (mut inner, mut ends) = (Vec::new(), vec![0]);
            for row in rows {
                let fits = row < splits.len() - 1;
                ensure!(fits, "the index {row} is out of range for {} rows", splits.len() - 1);
                cx.reserve(DType::I64, &[splits[row + 1] - splits[row]])?;
                inner.extend(splits[row]..splits[row + 1]);
                ends.push(inner.len() as i64);
            }
            if level > 0 || indices.rank() > 0 {
                outputs.push(index_tensor(cx, dtype, &[ends.len()], ends)?);
            }
            rows = inner;
        }
        outputs.push(pick(cx, values, &rows)?);
        Ok(outputs)
    }
}

/// Operands: so many row splits, and values.
#[derive(Debug)]
pub struct RaggedToSparse(pub usize);

impl Op for RaggedToSparse {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (mut levels, values) = nested(args, self.0)?;
        let lengths =
            |splits: &[usize]| splits.windows(2).map(|bounds| bounds[1] - bounds[0]).max();
        let mut shape = vec![levels[0].len() - 1];
        shape.extend(levels.iter().map(|splits| lengths(splits).unwrap_or(0)));
        for axis in 1..values.rank() {
            let (rows, len) = (volume(&values.shape()[..axis]), values.shape()[axis]);
            cx.reserve(DType::I64, &[rows])?;
            levels.push((0..=rows).map(|row| row * len).collect());
            shape.push(len);
        }
        let mut points: Vec<i64> = (0..shape[0] as i64).collect();
        for (rank, splits) in (1..).zip(&levels) {
            ensure!(points.len() == (splits.len() - 1) * rank, "the row splits leave rows out");
            cx.reserve(DType::I64, &[splits[splits.len() - 1], rank + 1])?;
            let mut longer = Vec::new();
            for (point, bounds) in points.chunks_exact(rank).zip(splits.windows(2)) {
                for at in 0..(bounds[1] - bounds[0]) as i64 {
                    longer.extend(point.iter().copied().chain([at]));
                }
            }
            points = longer;
        }
        let coordinates = Tensor::from_vec(&[values.len(), shape.len()], points)?;
        Ok([coordinates, values.reshape(&[values.len()])?, sizes(cx, &shape)?].into())
    }
}

/// How an operand divides values into rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    /// It only says how many rows the next one has.
    Count,
    Splits,
    Ids,
}

/// Operands: the shape as far as it is given, values, the default, then these partitions.
#[derive(Debug)]
pub struct RaggedToDense(pub Vec<Partition>);

impl Op for RaggedToDense {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ([_, values, default], (outermost, levels)) = (args.tensors()?, self.rows(args, cx)?);
        let fits = !levels.is_empty() && values.rank() > 0;
        ensure!(fits, "the operands do not make a ragged tensor");
        let inner = &values.shape()[1..];
        let widest = |rows: &Dims| rows.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0);
        let mut shape: Dims = [outermost].into_iter().chain(levels.iter().map(widest)).collect();
        let given = Pattern::operand(args, 0)?;
        for (axis, size) in shape.iter_mut().enumerate() {
            *size = given.size(axis).unwrap_or(*size);
        }
        let whole = [&shape[..], inner].concat();
        ensure!(given.allows(&whole), "rows of {inner:?} do not fit the shape {given}");
        ensure!(default.rank() <= inner.len(), "the default has more axes than a value");
        let dense = broadcast_to(cx, default, &whole)?;
        if dense.is_empty() {
            return Ok(dense.into());
        }
        // For each entry of a level, its number in the padded level, unless it is cut off.
        let mut numbers: Option<Vec<Option<usize>>> = None;
        for (rows, &width) in levels.iter().zip(&shape[1..]) {
            let mut next = Vec::with_capacity(rows.len());
            for run in rows.chunk_by(|a, b| a == b) {
                let parent = match &numbers {
                    None if run[0] < outermost => Some(run[0]).filter(|&row| row < shape[0]),
                    Some(numbers) if run[0] < numbers.len() => numbers[run[0]],
                    _ => bail!("there is no row {}", run[0]),
                };
                next.extend(
                    (0..run.len()).map(|at| Some(parent.filter(|_| at < width)? * width + at)),
                );
            }
            numbers = Some(next);
        }
        let numbered = numbers.into_iter().flatten().enumerate();
        let (kept, places): (Vec<_>, Vec<_>) =
            numbered.filter_map(|(entry, number)| Some((entry, number?))).unzip();
        let (rows, values) =
            (dense.into_shape(&[&[volume(&shape)], inner].concat())?, pick(cx, values, &kept)?);
        Ok(place(cx, rows, &places, &values)?.into_shape(&whole)?.into())
    }
}

impl RaggedToDense {
    /// The number of outermost rows, and for each ragged axis the row of each of its entries.
    fn rows(&self, args: &Args, cx: &mut Context) -> OpResult<(usize, Vec<Dims>)> {
        let (mut outermost, mut levels) = (None, Vec::new());
        for (index, partition) in (3..).zip(&self.0) {
            match (partition, outermost) {
                (Partition::Count, None) => outermost = args.dims(index)?.first().copied(),
                (Partition::Ids, Some(_)) => levels.push(args.dims(index)?),
                (Partition::Splits, _) => {
                    let splits = row_splits(args.tensor(index)?, usize::MAX)?;
                    cx.reserve(DType::I64, &splits[splits.len() - 1..])?;
                    outermost = outermost.or(Some(splits.len() - 1));
                    let ids = |(row, bounds): (usize, &[usize])| {
                        std::iter::repeat_n(row, bounds[1] - bounds[0])
                    };
                    levels.push(splits.windows(2).enumerate().flat_map(ids).collect());
                }
                _ => bail!("its partitions are in an order that makes no ragged tensor"),
            }
        }
        Ok((outermost.unwrap_or(0), levels))
    }
}
