//! Conversions between masks, positions and coordinates.

use ndtensor::{ByteString, DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, dispatch, ensure, to_size};

use crate::movement::fill;
use crate::util::{around, expect_rank, expect_same_dtype, index_tensor, resolve_axis, strides};

/// The coordinates of the elements that are not zero, false or empty, as `[count, rank]`.
#[derive(Debug)]
pub struct NonZero;

impl Op for NonZero {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let mask = match data.dtype() {
            DType::String => cx.collect(
                data.shape(),
                data.as_slice::<ByteString>()?.iter().map(|x| !x.is_empty()),
            ),
            _ => cx.cast(data, DType::Bool),
        }?;
        let (flags, rank) = (mask.as_slice::<bool>()?, data.rank());
        let count = flags.iter().filter(|&&flag| flag).count();
        let mut result = cx.alloc(DType::I64, &[count, rank])?;
        if !result.is_empty() {
            write_coordinates(result.as_mut_slice()?, flags, data.shape());
        }
        cx.recycle(mask);
        Ok(result.into())
    }
}

/// Every element's coordinates are written, and kept only if it is set: a branch on the flag would
/// be mispredicted too often.
fn write_coordinates(result: &mut [i64], flags: &[bool], shape: &[usize]) {
    let (rank, last) = (shape.len(), shape.len() - 1);
    let mut outer: Dims = smallvec::smallvec![0; last];
    let mut next = 0;
    for row in flags.chunks_exact(shape[last]) {
        let first = next;
        for (column, &flag) in row.iter().enumerate() {
            if let Some(place) = result.get_mut(next + last) {
                *place = column as i64;
            }
            next += usize::from(flag) * rank;
        }
        for (axis, &coordinate) in outer.iter().enumerate() {
            (first..next).step_by(rank).for_each(|entry| result[entry + axis] = coordinate as i64);
        }
        for (coordinate, &size) in outer.iter_mut().zip(shape).rev() {
            *coordinate += 1;
            if *coordinate < size {
                break;
            }
            *coordinate = 0;
        }
    }
}

/// Operands: indices, the length of the new axis, the value at each index, and the value
/// elsewhere. An index that is out of range marks nothing.
#[derive(Debug)]
pub struct OneHot {
    pub axis: i64,
    /// Whether a negative index counts from the end.
    pub wraps: bool,
}

impl Op for OneHot {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [indices, _, on, off] = args.tensors()?;
        let depth = args.scalar::<i64>(1)?;
        ensure!(depth >= 0, "the depth {depth} is negative");
        expect_same_dtype(on, off)?;
        ensure!(on.len() == 1, "the value must be a scalar, not of shape {:?}", on.shape());
        let axis = resolve_axis(self.axis, indices.rank() + 1)?;
        let mut shape = Dims::from_slice(indices.shape());
        shape.insert(axis, to_size(depth)?);
        let mut result = fill(cx, &shape, off)?;
        if result.is_empty() {
            return Ok(result.into());
        }
        let (_, size, inner) = around(&shape, axis);
        let indices = cx.cast(indices, DType::I64)?;
        let rows = indices.as_slice::<i64>()?.chunks_exact(inner).enumerate();
        let marked = rows.flat_map(|(row, indices)| {
            indices.iter().enumerate().filter_map(move |(column, &index)| {
                let index = if self.wraps && index < 0 { index + depth } else { index };
                (0..depth).contains(&index).then(|| (row * size + index as usize) * inner + column)
            })
        });
        dispatch!(on.dtype(), width, T => {
            let (places, on) = (result.as_bits_mut::<T>()?, &on.as_bits::<T>()?[0]);
            marked.for_each(|place| places[place].clone_from(on));
        });
        Ok(result.into())
    }
}

/// Operands: positions in a flattened tensor, and its shape. The result has a row of coordinates
/// for each axis.
#[derive(Debug)]
pub struct Unravel;

impl Op for Unravel {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (given, positions, sizes) = (args.tensor(0)?, args.dims(0)?, args.dims(1)?);
        ensure!(given.rank() <= 1, "the indices must be a scalar or a vector");
        let len = sizes.iter().try_fold(1usize, |len, &size| len.checked_mul(size));
        let Some(len @ 1..) = len else { bail!("the shape {sizes:?} is empty or too large") };
        if let Some(position) = positions.iter().find(|&&position| position >= len) {
            bail!("the index {position} is out of range for the shape {sizes:?}");
        }
        let shape: Dims = [sizes.len()].iter().chain(given.shape()).copied().collect();
        let coordinates = sizes.iter().zip(strides(&sizes)).flat_map(|(size, stride)| {
            positions.iter().map(move |position| (position / stride % size) as i64)
        });
        Ok(index_tensor(cx, given.dtype(), &shape, coordinates)?.into())
    }
}

#[derive(Debug)]
pub struct InvertPermutation;

impl Op for InvertPermutation {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        const UNSET: i64 = -1;
        let given = args.tensor(0)?;
        expect_rank(given, 1, "a permutation")?;
        let mut inverse = fill(cx, given.shape(), &Tensor::scalar(UNSET))?;
        let places = inverse.as_mut_slice::<i64>()?;
        for (position, &index) in args.dims(0)?.iter().enumerate() {
            match places.get_mut(index) {
                Some(place @ &mut UNSET) => *place = position as i64,
                _ => bail!("{index} is out of range, or comes twice in the permutation"),
            }
        }
        Ok(cx.cast(&inverse, given.dtype())?.into())
    }
}
