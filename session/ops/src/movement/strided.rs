//! Regular patterns of elements in a tensor. Slices, transposes, broadcasts, tiles and reversals
//! all describe one, and share the code that copies it.

use ndtensor::{Element, Tensor};
use runtime::{Context, Dims, OpResult, dispatch};
use smallvec::{SmallVec, smallvec};
use tensorill_kernels::Cpu;

use crate::util::{copy_cost, copy_runs};

/// A result of up to this size is stored inline, which is cheaper than sharing a buffer.
const TINY_BYTES: usize = 32;
/// The side of the squares in which a transposed view is copied.
const TILE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub len: usize,
    /// Zero repeats an element, and a negative stride walks backwards.
    pub stride: isize,
}

impl Axis {
    const UNIT: Self = Self { len: 1, stride: 1 };

    pub fn repeat(len: usize) -> Self {
        Self { len, stride: 0 }
    }
}

type Axes = SmallVec<[Axis; 6]>;

/// Unless it is empty, a view must lie inside the tensor that it is used on.
#[derive(Clone, Debug)]
pub struct Strided {
    pub offset: usize,
    pub axes: Axes,
}

impl Strided {
    /// All of a tensor of this shape.
    #[inline]
    pub fn whole(shape: &[usize]) -> Self {
        let mut axes: Axes = smallvec![Axis::UNIT; shape.len()];
        let mut stride = 1;
        for (axis, &len) in axes.iter_mut().zip(shape).rev() {
            *axis = Axis { len, stride };
            stride *= len as isize;
        }
        Self { offset: 0, axes }
    }

    /// Keeps `len` places of an axis, `step` apart from `start` on. All must exist.
    #[inline]
    pub fn narrow(&mut self, axis: usize, start: usize, len: usize, step: isize) {
        let stride = self.axes[axis].stride;
        if len > 0 {
            self.offset = self.offset.wrapping_add_signed(start as isize * stride);
        }
        self.axes[axis] = Axis { len, stride: if len > 1 { stride * step } else { stride } };
    }

    pub fn shape(&self) -> Dims {
        self.axes.iter().map(|axis| axis.len).collect()
    }

    /// The view's elements, in its own shape.
    #[inline]
    pub fn read(&self, cx: &mut Context, source: &Tensor) -> OpResult<Tensor> {
        self.read_as(cx, source, &self.shape())
    }

    /// The view's elements, in a shape that has as many. Consecutive ones are not copied.
    pub fn read_as(&self, cx: &mut Context, source: &Tensor, shape: &[usize]) -> OpResult<Tensor> {
        if shape.contains(&0) {
            return cx.alloc(source.dtype(), shape);
        }
        let axes = self.coalesced();
        if let [Axis { len, stride: 1 }] = axes[..]
            && len * source.dtype().size() > TINY_BYTES
        {
            let flat = source.reshape(&[source.len()])?;
            return Ok(flat.rows(self.offset..self.offset + len)?.into_shape(shape)?);
        }
        let mut result = cx.alloc(source.dtype(), shape)?;
        if let Some(matrices) = as_transposed_matrices(&axes)
            && let Ok(words) = source.as_bits::<u32>()
        {
            let words = &words[self.offset..][..result.len()];
            tensorill_kernels::transpose(cx.cpu, matrices, words, result.as_bits_mut()?);
            return Ok(result);
        }
        dispatch!(source.dtype(), width, T => {
            read::<T>(cx.cpu, result.as_bits_mut()?, source.as_bits()?, self.offset, &axes)
        });
        Ok(result)
    }

    /// Overwrites the view's elements of `target` with those of `source`, which has as many.
    pub fn write(&self, target: &mut Tensor, source: &Tensor) -> OpResult<()> {
        if !source.is_empty() {
            dispatch!(source.dtype(), width, T => {
                write::<T>(target.as_bits_mut()?, source.as_bits()?, self.offset, &self.coalesced())
            });
        }
        Ok(())
    }

    /// The same elements through as few axes as can be, and at least one.
    fn coalesced(&self) -> Axes {
        let mut axes = Axes::new();
        for &axis in self.axes.iter().filter(|axis| axis.len != 1) {
            match axes.last_mut() {
                Some(outer) if axis.stride.checked_mul(axis.len as isize) == Some(outer.stride) => {
                    *outer = Axis { len: outer.len.saturating_mul(axis.len), stride: axis.stride };
                }
                _ => axes.push(axis),
            }
        }
        if axes.is_empty() {
            axes.push(Axis::UNIT);
        }
        axes
    }
}

/// The batch, rows and columns of consecutive matrices, if the axes read each by columns.
fn as_transposed_matrices(axes: &[Axis]) -> Option<[usize; 3]> {
    let [ref batch @ .., columns, rows] = *axes else { return None };
    let count = match *batch {
        [] => 1,
        [Axis { len, stride }] if stride == (rows.len * columns.len) as isize => len,
        _ => return None,
    };
    let by_columns = columns.stride == 1 && rows.stride == columns.len as isize;
    by_columns.then_some([count, rows.len, columns.len])
}

/// Where the element is that comes `index`th in row-major order.
#[inline]
fn locate(mut offset: usize, axes: &[Axis], mut index: usize) -> usize {
    let Some((first, rest)) = axes.split_first() else { return offset };
    for axis in rest.iter().rev() {
        offset = offset.wrapping_add_signed((index % axis.len) as isize * axis.stride);
        index /= axis.len;
    }
    offset.wrapping_add_signed(index as isize * first.stride)
}

fn read<T: Element>(cpu: &Cpu, target: &mut [T], source: &[T], offset: usize, axes: &[Axis]) {
    match *axes {
        [ref outer @ .., down, across] => {
            cpu.for_each_rows(target, across.len, copy_cost(across.len), |rows, mut target| {
                let mut row = rows.start;
                while row < rows.end {
                    let (matrix, first) = (row / down.len, row % down.len);
                    let count = (down.len - first).min(rows.end - row);
                    let start = locate(locate(offset, outer, matrix), &[down], first);
                    let (part, rest) = target.split_at_mut(count * across.len);
                    read_rows(part, source, start, down.stride, across);
                    (row, target) = (row + count, rest);
                }
            });
        }
        _ => cpu.for_each_rows(target, 1, 1, |places, target| {
            read_row(target, source, locate(offset, axes, places.start), axes[0].stride);
        }),
    }
}

fn read_rows<T: Clone>(target: &mut [T], source: &[T], start: usize, down: isize, across: Axis) {
    if let (Ok(down), 1) = (usize::try_from(down), across.stride) {
        let count = target.len() / across.len;
        return copy_runs((target, across.len), (&source[start..], down), count, across.len);
    }
    // Where rows lie closer together than their elements, squares keep the source in the cache.
    let is_transposed = across.stride.unsigned_abs() > down.unsigned_abs().max(1);
    let width = if is_transposed { TILE } else { across.len };
    let axes = [Axis { len: target.len() / across.len, stride: down }];
    for (band, first) in target.chunks_mut(TILE * across.len).zip((0..).step_by(TILE)) {
        for column in (0..across.len).step_by(width) {
            let (corner, end) = (locate(start, &[across], column), across.len.min(column + width));
            for (index, row) in (first..).zip(band.chunks_exact_mut(across.len)) {
                let start = locate(corner, &axes, index);
                read_row(&mut row[column..end], source, start, across.stride);
            }
        }
    }
}

#[inline]
fn read_row<T: Clone>(row: &mut [T], source: &[T], start: usize, stride: isize) {
    let len = row.len();
    match stride {
        0 => row.fill(source[start].clone()),
        1 => row.clone_from_slice(&source[start..][..len]),
        -1 => {
            let backwards = source[start + 1 - len..=start].iter().rev();
            row.iter_mut().zip(backwards).for_each(|(place, value)| place.clone_from(value));
        }
        _ => {
            for (index, place) in row.iter_mut().enumerate() {
                place.clone_from(&source[start.wrapping_add_signed(index as isize * stride)]);
            }
        }
    }
}

fn write<T: Clone>(target: &mut [T], source: &[T], offset: usize, axes: &[Axis]) {
    let Some((across, outer)) = axes.split_last() else { return };
    for (index, row) in source.chunks_exact(across.len).enumerate() {
        let start = locate(offset, outer, index);
        if across.stride == 1 {
            target[start..][..row.len()].clone_from_slice(row);
        } else {
            for (column, value) in row.iter().enumerate() {
                target[locate(start, &[*across], column)].clone_from(value);
            }
        }
    }
}
