//! Moving the entries of sparse tensors about.

use ndtensor::{DType, Tensor};
use ops::movement::{concat, fill};
use ops::util::{resolve_axis, strides};
use runtime::{Args, Context, Dims, Ints, Op, OpResult, Outputs, bail, ensure, to_size};

use super::{Sparse, check_point, place, sizes};

/// Operands: coordinates, the shape, the values or one for all, and the default.
#[derive(Debug)]
pub struct ToDense {
    /// Whether the coordinates must rise.
    pub checks_order: bool,
}

impl Op for ToDense {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ([coordinates, _, values, default], shape) = (args.tensors()?, args.dims(1)?);
        let (count, rank) = match *coordinates.shape() {
            [] => (1, 1),
            [count] => (count, 1),
            [count, rank] => (count, rank),
            _ => bail!("the indices must be at most a matrix"),
        };
        ensure!(rank == shape.len(), "the indices have {rank} axes, but the shape is {shape:?}");
        let dense = fill(cx, &shape, default)?;
        let (coordinates, strides) = (args.ints(0)?, strides(&shape));
        cx.reserve(DType::I64, &[count])?;
        let mut offsets = Vec::with_capacity(count);
        for point in (0..count).map(|entry| &coordinates[entry * rank..][..rank]) {
            check_point(point, &shape)?;
            let offset = offset_of(point, &strides);
            let rises = offsets.last().is_none_or(|&last| last < offset);
            ensure!(rises || !self.checks_order, "the index {point:?} is repeated or out of order");
            offsets.push(offset);
        }
        let len = dense.len();
        Ok(place(cx, dense.into_shape(&[len])?, &offsets, values)?.into_shape(&shape)?.into())
    }
}

/// Operands: coordinates, their shape, and the new shape. Results: coordinates and their shape.
#[derive(Debug)]
pub struct SparseReshape;

impl Op for SparseReshape {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (coordinates, old, wanted) = (args.tensor(0)?, args.dims(1)?, args.ints(2)?);
        let count = match *coordinates.shape() {
            [count, rank] if rank == old.len() => count,
            _ => bail!("the indices do not fit the shape {old:?}"),
        };
        let total = checked_volume(old.iter().copied())?;
        let given = wanted.iter().filter(|&&size| size >= 0).map(|&size| to_size(size));
        let known = checked_volume(given.collect::<OpResult<Dims>>()?)?;
        let open = wanted.iter().filter(|&&size| size < 0);
        let is_plain =
            open.clone().all(|&size| size == -1) && open.count() <= usize::from(known > 0);
        let filled =
            wanted.iter().map(|&size| usize::try_from(size).unwrap_or(total / known.max(1)));
        let new: Dims = filled.collect();
        let fits = is_plain && checked_volume(new.iter().copied())? == total;
        ensure!(fits, "the shape {old:?} cannot become {wanted:?}");
        if new == old {
            return Ok([coordinates.clone(), sizes(cx, &new)?].into());
        }
        let mut moved = cx.alloc(DType::I64, &[count, new.len()])?;
        let (from, to) = (strides(&old), strides(&new));
        let places = moved.as_mut_slice::<i64>()?.chunks_exact_mut(new.len().max(1));
        for (entry, place) in places.enumerate() {
            let point = &coordinates.as_slice()?[entry * old.len()..][..old.len()];
            check_point(point, &old)?;
            let mut offset = offset_of(point, &from);
            for (at, stride) in place.iter_mut().zip(&to) {
                (*at, offset) = ((offset / stride) as i64, offset % stride);
            }
        }
        Ok([moved, sizes(cx, &new)?].into())
    }
}

/// Gives each row that has no entry one, at its start. Operands: a sparse tensor, or row numbers,
/// values and a number of rows; then the value to fill in. Results: coordinates or row numbers,
/// values, which rows were empty, and where each entry went.
#[derive(Debug)]
pub struct FillEmptyRows;

impl Op for FillEmptyRows {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ([coordinates, values, _, default], shape) = (args.tensors()?, args.dims(2)?);
        let (count, rank) = (values.len(), shape.len());
        let are_rows = rank == 1 && coordinates.shape() == [count];
        let fits = are_rows || rank > 0 && coordinates.shape() == [count, rank];
        ensure!(fits && values.rank() == 1, "the indices, the values and the shape do not fit");
        let (points, rows) = (coordinates.as_slice::<i64>()?.chunks_exact(rank), shape[0]);
        cx.reserve(DType::I64, &[rows])?;
        // First how many entries each row has, and then where its next one goes.
        let mut next = vec![0; rows];
        for point in points.clone() {
            check_point(&point[..1], &[rows])?;
            next[point[0] as usize] += 1;
        }
        let is_empty = cx.collect(&[rows], next.iter().map(|&len| len == 0))?;
        let total = count + next.iter().filter(|&&len| len == 0).count();
        if total == count && points.clone().is_sorted_by_key(|point| point[0]) {
            let places = cx.collect(&[count], 0i64..)?;
            return Ok([coordinates.clone(), values.clone(), is_empty, places].into());
        }
        let mut filled = cx.zeros(DType::I64, &[&[total], &coordinates.shape()[1..]].concat())?;
        let (new_points, mut start) = (filled.as_mut_slice::<i64>()?, 0);
        for (row, next) in (0..).zip(&mut next) {
            new_points[start * rank] = row;
            (*next, start) = (start, start + (*next).max(1));
        }
        let mut places = Vec::with_capacity(count);
        for point in points {
            let next = &mut next[point[0] as usize];
            new_points[*next * rank..][..rank].copy_from_slice(point);
            places.push(*next);
            *next += 1;
        }
        let defaults = fill(cx, &[total], default)?;
        Ok([filled, place(cx, defaults, &places, values)?, is_empty, sizes(cx, &places)?].into())
    }
}

/// Sorts the entries by their coordinates.
#[derive(Debug)]
pub struct Reorder;

impl Op for Reorder {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let sparse = Sparse::operands(args, 0)?;
        sparse.select(cx, &sparse.order(), &vec![0; sparse.shape.len()], &sparse.shape)
    }
}

/// Operands: a sparse tensor, where the slice starts, and its shape.
#[derive(Debug)]
pub struct SparseSlice;

impl Op for SparseSlice {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Sparse::operands(args, 0)?.slice(cx, &args.dims(3)?, &args.dims(4)?)
    }
}

/// Operands: a sparse tensor and an axis. Results: so many sparse tensors, one after the other.
#[derive(Debug)]
pub struct SparseSplit(pub usize);

impl Op for SparseSplit {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (sparse, parts) = (Sparse::operands(args, 0)?, self.0);
        let axis = resolve_axis(args.int(3)?, sparse.shape.len())?;
        let size = sparse.shape[axis];
        ensure!((1..=size).contains(&parts), "an axis of size {size} has no {parts} parts");
        let (mut starts, mut lengths) = (vec![0; sparse.shape.len()], sparse.shape.clone());
        let mut outputs = Outputs::none();
        for part in 0..parts {
            lengths[axis] = size / parts + usize::from(part < size % parts);
            outputs.0.extend(sparse.slice(cx, &starts, &lengths)?.0);
            starts[axis] += lengths[axis];
        }
        Ok(outputs)
    }
}

/// Joins sparse tensors, given one after the other, along this axis.
#[derive(Debug)]
pub struct SparseConcat(pub i64);

impl Op for SparseConcat {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut shape = args.dims(2)?;
        let axis = resolve_axis(self.0, shape.len())?;
        shape[axis] = 0;
        let (mut coordinates, mut values) = (Vec::new(), Vec::<&Tensor>::new());
        for first in (0..args.len()).step_by(3) {
            let part = Sparse::operands(args, first)?;
            let fits = part.shape.len() == shape.len()
                && (0..shape.len()).all(|at| at == axis || part.shape[at] == shape[at]);
            ensure!(fits, "the shapes differ along an axis other than {axis}");
            part.check_bounds()?;
            let (start, before) = (shape[axis] as i64, coordinates.len());
            let Some(end) = start.checked_add(part.shape[axis] as i64) else {
                bail!("the shape is too large")
            };
            coordinates.extend_from_slice(part.coordinates);
            let along = coordinates[before..].iter_mut().skip(axis).step_by(shape.len());
            along.for_each(|at| *at += start);
            values.push(part.values);
            shape[axis] = to_size(end)?;
        }
        let joined = Sparse { coordinates: &coordinates, values: &concat(cx, &values, 0)?, shape };
        joined.select(cx, &joined.order(), &vec![0; joined.shape.len()], &joined.shape)
    }
}

impl Sparse<'_> {
    fn slice(&self, cx: &mut Context, starts: &[usize], lengths: &[usize]) -> OpResult<Outputs> {
        let rank = self.shape.len();
        ensure!([starts.len(), lengths.len()] == [rank; 2], "the slice must have {rank} axes");
        let len = |axis: usize| lengths[axis].min(self.shape[axis].saturating_sub(starts[axis]));
        let shape: Dims = (0..rank).map(len).collect();
        let covers = |axis: usize, at: i64| {
            at >= starts[axis] as i64 && at - (starts[axis] as i64) < shape[axis] as i64
        };
        let is_inside =
            |&entry: &usize| (0..).zip(self.point(entry)).all(|(axis, &at)| covers(axis, at));
        let entries: Vec<usize> = (0..self.len()).filter(is_inside).collect();
        let shifts: Ints = starts.iter().map(|&start| -(start as i64)).collect();
        self.select(cx, &entries, &shifts, &shape)
    }
}

/// The number of elements in a shape that no tensor need have.
fn checked_volume(shape: impl IntoIterator<Item = usize>) -> OpResult<usize> {
    let mut nonzero = 1i64;
    let mut is_empty = false;
    for size in shape {
        let Some(product) = nonzero.checked_mul(size.max(1) as i64) else {
            bail!("the shape is too large")
        };
        (nonzero, is_empty) = (product, is_empty || size == 0);
    }
    to_size(if is_empty { 0 } else { nonzero })
}

#[inline]
fn offset_of(point: &[i64], strides: &[usize]) -> usize {
    point.iter().zip(strides).map(|(&at, stride)| at as usize * stride).sum()
}
