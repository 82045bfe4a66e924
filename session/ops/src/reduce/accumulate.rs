//! Combines the elements along one axis: the loops under reductions, scans and segments.
//!
//! A long axis is folded in blocks, and then the blocks' results are. That keeps sums accurate, and
//! gives threads pieces that do not depend on how many of them there are.

use ndtensor::{DType, Element, Tensor};
use runtime::{Context, OpResult};

use crate::elementwise::next_run;
use crate::util::{Number, Ordered};

/// How many running results a row is spread over, so that its loop vectorises.
const LANES: usize = 16;
/// The most elements that go into one running result.
const MAX_STEPS: usize = 128;
/// Rows shorter than this are folded several at a time.
const WIDE_ROW: usize = 64;
/// How many columns' running results are kept at once.
const COLUMN_BLOCK: usize = 2048;

/// An associative way to combine elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Prod,
    Max,
    Min,
}

/// The loops of one [`Fold`] for one type.
#[derive(Clone, Copy)]
pub struct Reducer<T> {
    pub identity: T,
    /// Combines a row into as many running results.
    pub accumulate: fn(&mut [T], &[T]),
    /// Folds each of as many rows as there are results.
    fold_rows: fn(&[T], &mut [T]),
}

macro_rules! folder {
    ($identity:expr, $combine:expr) => {
        Reducer {
            identity: $identity,
            accumulate: |results, row| accumulate(results, row, $combine),
            fold_rows: |rows, results| fold_rows(rows, results, $identity, $combine),
        }
    };
}

impl Fold {
    pub fn arithmetic<T: Number>(self) -> Reducer<T> {
        if self == Self::Sum { folder!(T::ZERO, T::plus) } else { folder!(T::ONE, T::times) }
    }

    pub(crate) fn extreme<T: Ordered>(self) -> Reducer<T> {
        if self == Self::Max {
            folder!(T::LOWEST, T::larger)
        } else {
            folder!(T::HIGHEST, T::smaller)
        }
    }

    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Sum | Self::Prod)
    }
}

/// Evaluates `$body` with `$folder` set to the [`Reducer`] of `$fold` for `$dtype`.
macro_rules! with_reducer {
    ($fold:expr, $dtype:expr, $folder:ident => $body:expr) => {
        match ($fold, $dtype) {
            (fold, dtype) if fold.is_arithmetic() => runtime::dispatch!(dtype, number, T => {
                let $folder = fold.arithmetic::<T>();
                $body
            }),
            (fold, ndtensor::DType::Bool) => {
                let $folder = fold.extreme::<bool>();
                $body
            }
            (fold, dtype) => runtime::dispatch!(dtype, real, T => {
                let $folder = fold.extreme::<T>();
                $body
            }),
        }
    };
}

pub(crate) use with_reducer;

/// Folds the middle axis of `x`, seen as `[outer, len, inner]`, into `[outer, inner]`.
pub fn fold_axis(cx: &mut Context, fold: Fold, x: &Tensor, sizes: [usize; 3]) -> OpResult<Tensor> {
    let dtype: DType = x.dtype();
    with_reducer!(fold, dtype, folder => folder.fold_axis(cx, x.as_slice()?, sizes))
}

impl<T: Element + Copy> Reducer<T> {
    fn fold_axis(
        &self,
        cx: &mut Context,
        data: &[T],
        [outer, len, inner]: [usize; 3],
    ) -> OpResult<Tensor> {
        if data.is_empty() {
            return cx.collect(&[outer, inner], std::iter::repeat(self.identity));
        }
        let side_by_side = if inner == 1 { LANES } else { (WIDE_ROW / inner).max(1) };
        let block_len = len.min(MAX_STEPS * side_by_side);
        let blocks = len.div_ceil(block_len);
        let block = |index: usize| {
            let (matrix, first) = (index / blocks, index % blocks * block_len);
            &data[(matrix * len + first) * inner..][..block_len.min(len - first) * inner]
        };

        let mut output = cx.alloc(T::DTYPE, &[outer * blocks, inner])?;
        let results = output.as_mut_slice::<T>()?;
        if inner == 1 && blocks == 1 {
            cx.cpu.for_each_rows(results, 1, len, |rows, results| {
                (self.fold_rows)(&data[rows.start * len..rows.end * len], results);
            });
        } else if side_by_side > 1 {
            cx.cpu.for_each_rows(results, inner, block_len * inner, |indices, results| {
                for (index, results) in indices.zip(results.chunks_mut(inner)) {
                    self.fold_narrow(block(index), results);
                }
            });
        } else {
            cx.cpu.for_each_rows(results, 1, block_len, |places, mut rest| {
                let mut at = places.start;
                while let Some(run) = next_run(&mut rest, COLUMN_BLOCK.min(inner - at % inner)) {
                    self.fold_columns(&block(at / inner)[at % inner..], inner, run);
                    at += run.len();
                }
            });
        }
        if blocks == 1 {
            return Ok(output);
        }
        let total = self.fold_axis(cx, output.as_slice()?, [outer, blocks, inner]);
        cx.recycle(output);
        total
    }

    /// Folds the leading columns of rows that start `stride` apart.
    fn fold_columns(&self, rows: &[T], stride: usize, results: &mut [T]) {
        results.copy_from_slice(&rows[..results.len()]);
        rows.chunks(stride).skip(1).for_each(|row| (self.accumulate)(results, row));
    }

    /// Folds short rows, by laying several side by side.
    fn fold_narrow(&self, rows: &[T], results: &mut [T]) {
        let inner = results.len();
        if inner == 1 {
            return (self.fold_rows)(rows, results);
        }
        if rows.len() <= WIDE_ROW {
            return self.fold_columns(rows, inner, results);
        }
        let wide = &mut [self.identity; WIDE_ROW][..WIDE_ROW - WIDE_ROW % inner];
        self.fold_columns(rows, wide.len(), wide);
        self.fold_columns(wide, inner, results);
    }
}

#[inline(always)]
fn accumulate<T: Copy>(results: &mut [T], row: &[T], combine: impl Fn(T, T) -> T) {
    for (result, &x) in results.iter_mut().zip(row) {
        *result = combine(*result, x);
    }
}

#[inline(always)]
fn fold_rows<T: Copy>(rows: &[T], results: &mut [T], identity: T, combine: impl Fn(T, T) -> T) {
    let len = rows.len() / results.len();
    for (result, row) in results.iter_mut().zip(rows.chunks_exact(len)) {
        let (vectors, rest) = row.as_chunks::<LANES>();
        *result = rest.iter().copied().fold(identity, &combine);
        if let Some((&(mut lanes), others)) = vectors.split_first() {
            others.iter().for_each(|vector| accumulate(&mut lanes, vector, &combine));
            for width in [LANES / 2, LANES / 4] {
                let (low, high) = lanes.split_at_mut(width);
                accumulate(low, high, &combine);
            }
            *result = lanes[..LANES / 4].iter().copied().fold(*result, &combine);
        }
    }
}
