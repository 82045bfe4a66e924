//! Sparse and ragged tensors, which travel as several dense ones.
//!
//! These ops work out positions, and leave it to gathers and scatters to move values of any dtype.

pub mod arithmetic;
pub mod boxed;
pub mod groups;
pub mod ragged;
pub mod rearrange;

use ndtensor::Tensor;
use ops::index::{Combine, Gather, Scatter};
use runtime::{Args, Context, Dims, OpResult, Outputs, ensure};

pub use ops::util::sizes;

/// Coordinates as `[count, rank]`, a value for each, and the shape that they lie in.
pub(crate) struct Sparse<'a> {
    pub(crate) coordinates: &'a [i64],
    pub(crate) values: &'a Tensor,
    pub(crate) shape: Dims,
}

impl<'a> Sparse<'a> {
    /// The three operands from `first` on.
    pub(crate) fn operands(args: &'a Args, first: usize) -> OpResult<Self> {
        let (coordinates, values, shape) =
            (args.tensor(first)?, args.tensor(first + 1)?, args.dims(first + 2)?);
        let fits = values.rank() == 1 && coordinates.shape() == [values.len(), shape.len()];
        ensure!(fits, "the indices, the values and the shape do not make a sparse tensor");
        Ok(Self { coordinates: coordinates.as_slice()?, values, shape })
    }

    fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    fn point(&self, entry: usize) -> &'a [i64] {
        &self.coordinates[entry * self.shape.len()..][..self.shape.len()]
    }

    fn check_bounds(&self) -> OpResult<()> {
        (0..self.len()).try_for_each(|entry| check_point(self.point(entry), &self.shape))
    }

    /// The entries, in the order of their coordinates.
    fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by_key(|&entry| self.point(entry));
        order
    }

    /// A sparse tensor of some of the entries, with their coordinates moved by `shift`.
    fn select(
        &self,
        cx: &mut Context,
        entries: &[usize],
        shift: &[i64],
        shape: &[usize],
    ) -> OpResult<Outputs> {
        let moved = |&entry: &usize| self.point(entry).iter().zip(shift).map(|(at, by)| at + by);
        let coordinates =
            cx.collect(&[entries.len(), shape.len()], entries.iter().flat_map(moved))?;
        Ok([coordinates, pick(cx, self.values, entries)?, sizes(cx, shape)?].into())
    }
}

#[inline]
fn check_point(point: &[i64], shape: &[usize]) -> OpResult<()> {
    let is_inside = point.iter().zip(shape).all(|(&at, &size)| (at as u64) < size as u64);
    ensure!(is_inside, "the index {point:?} is out of bounds for the shape {shape:?}");
    Ok(())
}

fn pick(cx: &mut Context, values: &Tensor, rows: &[usize]) -> OpResult<Tensor> {
    let rows = sizes(cx, rows)?;
    Gather::STRICT.gather(cx, values, &rows, 0)
}

/// Writes each of `values` to its row of `target`.
pub fn place(
    cx: &mut Context,
    mut target: Tensor,
    rows: &[usize],
    values: &Tensor,
) -> OpResult<Tensor> {
    let rows = sizes(cx, rows)?;
    Scatter::rows(Combine::Replace).scatter(cx, &mut target, &rows, values, 0)?;
    Ok(target)
}
