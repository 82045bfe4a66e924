//! Axes, strides and sizes: the arithmetic of shapes that every family needs.

use ndtensor::{DType, Tensor};
use runtime::{Context, Dims, OpResult, bail, ensure};
use smallvec::{SmallVec, smallvec};

/// One flag for each axis of a tensor.
pub type AxisFlags = SmallVec<[bool; 16]>;

/// An axis of a tensor of this rank. A negative one counts from the end.
#[inline]
pub fn resolve_axis(axis: i64, rank: usize) -> OpResult<usize> {
    match from_either_end(axis, rank) {
        Some(axis) => Ok(axis),
        None => bail!("the axis {axis} is out of range for rank {rank}"),
    }
}

/// A place among `len`, if `index` names one. A negative index counts from the end.
#[inline]
pub fn from_either_end(index: i64, len: usize) -> Option<usize> {
    let index = if index < 0 { index + len as i64 } else { index };
    usize::try_from(index).ok().filter(|&index| index < len)
}

/// Several axes, in the given order. None may come twice.
pub fn resolve_axes(axes: &[i64], rank: usize) -> OpResult<Dims> {
    axis_flags(axes, rank)?;
    axes.iter().map(|&axis| resolve_axis(axis, rank)).collect()
}

/// Which axes are among `axes`. None may come twice.
pub(crate) fn axis_flags(axes: &[i64], rank: usize) -> OpResult<AxisFlags> {
    let mut flags: AxisFlags = smallvec![false; rank];
    for &axis in axes {
        let flag = &mut flags[resolve_axis(axis, rank)?];
        ensure!(!*flag, "the axes {axes:?} name one axis twice");
        *flag = true;
    }
    Ok(flags)
}

/// The distance in elements between neighbours along each axis of a row-major tensor.
#[inline]
pub fn strides(shape: &[usize]) -> Dims {
    let mut strides: Dims = smallvec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

/// The product of some sizes of one tensor, which cannot overflow.
#[inline]
pub fn volume(sizes: &[usize]) -> usize {
    sizes.iter().product()
}

/// A tensor's shape as three axes: all before `axis`, that axis, and all after it.
#[inline]
pub fn around(shape: &[usize], axis: usize) -> (usize, usize, usize) {
    (volume(&shape[..axis]), shape[axis], volume(&shape[axis + 1..]))
}

/// The shape that NumPy's broadcasting makes of two.
pub fn broadcast_shapes(left: &[usize], right: &[usize]) -> OpResult<Dims> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = Dims::from_slice(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        }
        ensure!(other == *size || other == 1, "the shapes {left:?} and {right:?} do not broadcast");
    }
    Ok(shape)
}

/// A tensor of sizes or positions in an integer dtype, which must be able to hold them.
#[inline]
pub fn index_tensor(
    cx: &mut Context,
    dtype: DType,
    shape: &[usize],
    values: impl IntoIterator<Item = i64>,
) -> OpResult<Tensor> {
    let wide = cx.collect(shape, values)?;
    narrow_indices(cx, wide, dtype)
}

/// A tensor of i64 in another integer dtype, which must be able to hold its values.
pub fn narrow_indices(cx: &mut Context, wide: Tensor, dtype: DType) -> OpResult<Tensor> {
    if dtype == DType::I64 {
        return Ok(wide);
    }
    ensure!(dtype.is_integer(), "sizes and positions cannot be given as {dtype}");
    let bits = 8 * dtype.size() as u32 - u32::from(dtype.is_signed());
    let largest = i64::MAX >> 63u32.saturating_sub(bits);
    if let Some(value) = wide.as_slice::<i64>()?.iter().find(|&&value| value > largest) {
        bail!("{value} does not fit in {dtype}");
    }
    let narrow = cx.cast(&wide, dtype)?;
    cx.recycle(wide);
    Ok(narrow)
}

/// Fails unless an operand, which `what` names, has this rank.
#[inline]
pub fn expect_rank(tensor: &Tensor, rank: usize, what: &str) -> OpResult<()> {
    let shape = tensor.shape();
    ensure!(shape.len() == rank, "{what} must have rank {rank}, not the shape {shape:?}");
    Ok(())
}

/// Fails unless two operands have one dtype, and gives it.
#[inline]
pub fn expect_same_dtype(first: &Tensor, second: &Tensor) -> OpResult<DType> {
    let (first, second) = (first.dtype(), second.dtype());
    ensure!(first == second, "the dtypes {first} and {second} differ");
    Ok(first)
}

/// A vector of i64.
pub fn sizes(cx: &mut Context, sizes: &[usize]) -> OpResult<Tensor> {
    cx.collect(&[sizes.len()], sizes.iter().map(|&size| size as i64))
}

pub fn is_byte(dtype: DType) -> bool {
    matches!(dtype, DType::U8 | DType::I8)
}
