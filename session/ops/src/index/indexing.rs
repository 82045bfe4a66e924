//! From a tensor of indices to the runs of elements that they name. Gather and scatter share this.

use ndtensor::{DType, Tensor};
use runtime::{Context, Dims, OpResult, bail, ensure};

use crate::util::{resolve_axis, strides, volume};

/// How indices name parts of the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    /// Each index names all that lies at one place of an axis. The first `batch_dims` axes are
    /// common to the data and the indices; a negative number counts from the indices' end.
    Axis { batch_dims: i64 },
    /// The last axis of the indices holds coordinates on the axes that follow the common ones.
    Tuples { batch_dims: usize },
    /// Each index names one element: it stands in for its own coordinate on one axis.
    Elements,
}

/// What an index outside `0..size` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// It is an error.
    Strict,
    /// A negative one counts from the end, and any other is an error.
    FromEnd,
    /// It names nothing: a gather gives zeros, and a scatter does nothing.
    Skip,
    /// A negative one counts from the end, and any other names nothing.
    FromEndOrSkip,
}

impl Bounds {
    /// The offset of `index` on an axis, which is negative if it is to be skipped.
    #[inline]
    fn offset(self, index: i64, size: usize, stride: usize) -> OpResult<i64> {
        let size = size as i64;
        let wraps = index < 0 && matches!(self, Self::FromEnd | Self::FromEndOrSkip);
        let at = if wraps { index + size } else { index };
        match self {
            _ if (0..size).contains(&at) => Ok(at * stride as i64),
            Self::Skip | Self::FromEndOrSkip => Ok(SKIPPED),
            _ => bail!("the index {index} is out of range for an axis of size {size}"),
        }
    }
}

/// Stays negative when offsets are added to it.
const SKIPPED: i64 = i64::MIN;

/// The data is a series of blocks, and `count` runs are picked from each.
pub struct Picks {
    /// Where in its block each run starts, `count` for each batch. A negative one is skipped.
    pub offsets: Tensor,
    pub count: usize,
    pub run_len: usize,
    pub block_len: usize,
    pub blocks_per_batch: usize,
    /// The shape of all the runs together.
    pub shape: Dims,
}

impl Picks {
    /// Checks every index. `axis` means nothing to [`Indexing::Tuples`].
    pub fn new(
        cx: &mut Context,
        data: &[usize],
        indices: &Tensor,
        (indexing, axis): (Indexing, i64),
        bounds: Bounds,
    ) -> OpResult<Self> {
        ensure!(indices.dtype().is_integer(), "indices must be integers, not {}", indices.dtype());
        let wide = cx.cast(indices, DType::I64)?;
        let picks = match indexing {
            Indexing::Axis { batch_dims } => {
                let axis = resolve_axis(axis, data.len())?;
                Self::along_axis(cx, data, &wide, axis, batch_dims, bounds)
            }
            Indexing::Tuples { batch_dims } => Self::by_tuples(cx, data, &wide, batch_dims, bounds),
            Indexing::Elements => {
                Self::of_elements(cx, data, &wide, resolve_axis(axis, data.len())?, bounds)
            }
        };
        cx.recycle(wide);
        picks
    }

    fn along_axis(
        cx: &mut Context,
        data: &[usize],
        indices: &Tensor,
        axis: usize,
        batch_dims: i64,
        bounds: Bounds,
    ) -> OpResult<Self> {
        let common = if batch_dims < 0 { batch_dims + indices.rank() as i64 } else { batch_dims };
        ensure!((0..=axis as i64).contains(&common), "batch_dims must not pass the axis {axis}");
        let common = common as usize;
        let own = without_batch(data, indices.shape(), common)?;
        let (size, run_len) = (data[axis], volume(&data[axis + 1..]));
        let mut offsets = cx.alloc(DType::I64, &[indices.len()])?;
        for (offset, &index) in offsets.as_mut_slice()?.iter_mut().zip(indices.as_slice()?) {
            *offset = bounds.offset(index, size, run_len)?;
        }
        Ok(Self {
            offsets,
            count: volume(own),
            run_len,
            block_len: size * run_len,
            blocks_per_batch: volume(&data[common..axis]),
            shape: data[..axis].iter().chain(own).chain(&data[axis + 1..]).copied().collect(),
        })
    }

    fn by_tuples(
        cx: &mut Context,
        data: &[usize],
        indices: &Tensor,
        common: usize,
        bounds: Bounds,
    ) -> OpResult<Self> {
        let Some((&depth, tuples)) = indices.shape().split_last() else {
            bail!("the indices must have at least one axis");
        };
        let own = without_batch(data, tuples, common)?;
        let block = &data[common..];
        let Some((sizes, run)) = block.split_at_checked(depth) else {
            bail!("{depth} coordinates are too many for the shape {block:?}");
        };
        let (strides, indices) = (strides(block), indices.as_slice::<i64>()?);
        let mut offsets = cx.zeros(DType::I64, tuples)?;
        let each = offsets.as_mut_slice::<i64>()?.iter_mut();
        for (offset, tuple) in each.zip(indices.chunks_exact(depth.max(1))) {
            for ((&index, &size), &stride) in tuple.iter().zip(sizes).zip(&strides) {
                *offset = offset.saturating_add(bounds.offset(index, size, stride)?);
            }
        }
        Ok(Self {
            offsets,
            count: volume(own),
            run_len: volume(run),
            block_len: volume(block),
            blocks_per_batch: 1,
            shape: tuples.iter().chain(run).copied().collect(),
        })
    }

    fn of_elements(
        cx: &mut Context,
        data: &[usize],
        indices: &Tensor,
        axis: usize,
        bounds: Bounds,
    ) -> OpResult<Self> {
        let shape = indices.shape();
        let fits = shape.len() == data.len()
            && (0..data.len()).all(|at| at == axis || shape[at] <= data[at]);
        ensure!(fits, "indices of shape {shape:?} do not fit in data of shape {data:?}");
        let mut strides = strides(data);
        let indexed_stride = std::mem::take(&mut strides[axis]);
        let last = shape.len() - 1;
        let mut offsets = cx.alloc(DType::I64, shape)?;
        let rows = offsets.as_mut_slice::<i64>()?.chunks_exact_mut(shape[last].max(1));
        let index_rows = indices.as_slice::<i64>()?.chunks_exact(shape[last].max(1));
        for (mut row, (offsets, indices)) in rows.zip(index_rows).enumerate() {
            let mut start = 0;
            for (size, stride) in shape[..last].iter().zip(&strides).rev() {
                start += row % size * stride;
                row /= size;
            }
            for (column, (offset, &index)) in offsets.iter_mut().zip(indices).enumerate() {
                let own = (start + column * strides[last]) as i64;
                *offset = own + bounds.offset(index, data[axis], indexed_stride)?;
            }
        }
        let (count, block_len, shape) = (indices.len(), volume(data), shape.into());
        Ok(Self { offsets, count, run_len: 1, block_len, blocks_per_batch: 1, shape })
    }
}

/// The axes of the indices that follow those which they have in common with the data.
fn without_batch<'a>(data: &[usize], indices: &'a [usize], common: usize) -> OpResult<&'a [usize]> {
    match indices.split_at_checked(common) {
        Some((batch, own)) if data.starts_with(batch) => Ok(own),
        _ => bail!("the data {data:?} and the indices {indices:?} lack {common} common batch axes"),
    }
}
