//! Resizing that only copies, and so takes any dtype.

use ndtensor::{Element, Tensor};
use runtime::{Context, Dims, OpResult, dispatch};

use super::position::Stretch;

/// Which input is the nearest to a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// A position within `TIE_TOLERANCE` of half way is a tie, and goes down.
    HalfDown,
    /// Such a tie goes up.
    HalfUp,
    /// Only what is exactly half way is a tie, and goes up.
    Round,
    Down,
    Up,
    /// Down if the axis grows, and up if it shrinks.
    ByScale,
}

/// ONNX Runtime's allowance for the rounding error of a position.
const TIE_TOLERANCE: f32 = 1e-6;

impl Rounding {
    fn index(self, position: f32, axis: &Stretch) -> usize {
        let is_tie = (position.fract() - 0.5).abs() <= TIE_TOLERANCE;
        let rounded = match self {
            Self::HalfDown if is_tie => position.floor(),
            Self::HalfUp if is_tie => position.ceil(),
            Self::HalfDown | Self::HalfUp | Self::Round => position.round(),
            Self::ByScale if axis.scale < 1.0 => position.ceil(),
            Self::Down | Self::ByScale => position.floor(),
            Self::Up => position.ceil(),
        };
        (rounded as usize).min(axis.input - 1)
    }
}

/// For each output of an axis, how many elements into the input its source starts.
type Offsets = Vec<Option<usize>>;

pub(super) fn resize(
    cx: &mut Context,
    x: &Tensor,
    axes: &[Stretch],
    rounding: Rounding,
    fill: f32,
) -> OpResult<Tensor> {
    let Some(last) = axes.iter().rposition(Stretch::changes) else { return Ok(x.clone()) };
    let shape: Dims = axes.iter().map(|axis| axis.output).collect();
    let mut result = cx.alloc(x.dtype(), &shape)?;
    let stride = |axis: usize| x.shape()[axis + 1..].iter().product::<usize>();
    let offsets = |(index, axis): (usize, &Stretch)| {
        let stride = stride(index);
        let source = |at| match axis.changes() {
            true => Some(rounding.index(axis.position(at)?, axis) * stride),
            false => Some(at * stride),
        };
        (0..axis.output).map(source).collect()
    };
    let offsets: Vec<Offsets> = axes[..=last].iter().enumerate().map(offsets).collect();
    let fill = match axes.iter().any(Stretch::may_miss) {
        true => Tensor::scalar(fill).cast(x.dtype())?,
        false => Tensor::zeros(x.dtype(), &[])?,
    };
    dispatch!(x.dtype(), width, T => {
        let (fill, output) = (&fill.as_bits::<T>()?[0], result.as_bits_mut()?);
        copy_rows(cx, x.as_bits()?, &offsets, stride(last), fill, output);
    });
    Ok(result)
}

/// A row is the last axis that changes, with the `block` of elements that each of its places has.
fn copy_rows<T: Element>(
    cx: &Context,
    input: &[T],
    offsets: &[Offsets],
    block: usize,
    fill: &T,
    output: &mut [T],
) {
    let Some((columns, outer)) = offsets.split_last() else { return };
    let row_len = columns.len() * block;
    let source_of = |mut row: usize| {
        outer.iter().rev().try_fold(0, |start, offsets| {
            let offset = offsets[row % offsets.len()];
            row /= offsets.len();
            Some(start + offset?)
        })
    };
    cx.cpu.for_each_rows(output, row_len, row_len, |rows, part| {
        let mut previous: Option<(usize, &[T])> = None;
        for (row, target) in rows.zip(part.chunks_exact_mut(row_len)) {
            let Some(start) = source_of(row) else {
                target.fill(fill.clone());
                continue;
            };
            match previous {
                Some((same, copy)) if same == start => target.clone_from_slice(copy),
                _ => copy_row(&input[start..], columns, block, fill, target),
            }
            previous = Some((start, target));
        }
    });
}

fn copy_row<T: Element>(source: &[T], columns: &Offsets, block: usize, fill: &T, row: &mut [T]) {
    if block == 1 {
        for (place, column) in row.iter_mut().zip(columns) {
            place.clone_from(column.map_or(fill, |at| &source[at]));
        }
        return;
    }
    for (place, column) in row.chunks_exact_mut(block).zip(columns) {
        match *column {
            Some(at) => place.clone_from_slice(&source[at..][..block]),
            None => place.fill(fill.clone()),
        }
    }
}
