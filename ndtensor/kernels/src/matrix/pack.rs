//! Copies part of a strided matrix into contiguous rows, as the inner kernels want them.

#![allow(unsafe_code)]

use crate::cpu::blocks;
use crate::simd::{MAX_LANES, Vector, dispatch, transpose_square};
use crate::{Cpu, Matrix};

/// Writes `source`, with each column times its `scale`, to rows of `width` floats.
///
/// Columns are padded with zeros to a whole vector, as far as `width` allows. With `taps` above
/// one, source rows ordered by (channel, tap) are written in the order (tap, channel).
pub(crate) fn pack_panel(
    cpu: &Cpu,
    source: &Matrix,
    scale: Option<&[f32]>,
    taps: usize,
    target: &mut [f32],
    width: usize,
) {
    let order = RowOrder { taps, channels: source.rows / taps, tap: 0, channel: 0 };
    dispatch!(cpu, V => if source.column_stride != 1 && source.row_stride == 1 {
        pack_by_columns::<V>(source, scale, order, target, width);
    } else {
        pack_by_rows::<V>(source, scale, order, target, width);
    })
}

/// Yields the target row of each source row in turn.
#[derive(Clone, Copy)]
struct RowOrder {
    taps: usize,
    channels: usize,
    tap: usize,
    channel: usize,
}

impl RowOrder {
    #[inline(always)]
    fn advance(&mut self) -> usize {
        let row = self.tap * self.channels + self.channel;
        self.tap += 1;
        if self.tap == self.taps {
            (self.tap, self.channel) = (0, self.channel + 1);
        }
        row
    }
}

#[inline(always)]
fn pack_by_rows<V: Vector>(
    source: &Matrix,
    scale: Option<&[f32]>,
    mut order: RowOrder,
    target: &mut [f32],
    width: usize,
) {
    let whole = if source.column_stride == 1 { source.columns / V::LANES * V::LANES } else { 0 };
    assert!(whole <= width && scale.is_none_or(|scale| whole <= scale.len()));
    for row in 0..source.rows {
        let target = &mut target[order.advance() * width..][..width];
        let first = source.address(row, 0);
        for at in (0..whole).step_by(V::LANES) {
            // SAFETY: the row is contiguous, and the scale and the target are as long.
            unsafe {
                let factors = match scale {
                    Some(scale) => V::load(scale.as_ptr().add(at)),
                    None => V::splat(1.0),
                };
                (V::load(first.add(at)) * factors).store(target.as_mut_ptr().add(at));
            }
        }
        for columns in blocks(whole..source.columns, V::LANES) {
            let vector = if source.column_stride == 1 {
                V::read(&source.data[row * source.row_stride..][columns.clone()])
            } else {
                let mut lanes = [0.0; MAX_LANES];
                for (lane, column) in lanes.iter_mut().zip(columns.clone()) {
                    *lane = source.get(row, column);
                }
                V::read(&lanes)
            };
            (vector * factors(scale, columns.start)).write(&mut target[columns.start..]);
        }
    }
}

#[inline(always)]
fn pack_by_columns<V: Vector>(
    source: &Matrix,
    scale: Option<&[f32]>,
    start: RowOrder,
    target: &mut [f32],
    width: usize,
) {
    for columns in blocks(0..source.columns, V::LANES) {
        let (factors, mut order) = (factors::<V>(scale, columns.start), start);
        let is_plain = order.taps == 1 && columns.len() == V::LANES;
        let whole = if is_plain { source.rows / V::LANES * V::LANES } else { 0 };
        for row in (0..whole).step_by(V::LANES) {
            let place =
                &mut target[row * width + columns.start..][..(V::LANES - 1) * width + V::LANES];
            let mut square = [V::zero(); MAX_LANES];
            for i in 0..V::LANES {
                // SAFETY: these rows of this column are contiguous and inside the matrix.
                square[i] = unsafe { V::load(source.address(row, columns.start + i)) };
            }
            let square = transpose_square(square);
            for i in 0..V::LANES {
                // SAFETY: the place reaches to the end of the last vector.
                unsafe { (square[i] * factors).store(place.as_mut_ptr().add(i * width)) };
            }
        }
        order.channel += whole;
        for rows in blocks(whole..source.rows, V::LANES) {
            let mut square = [V::zero(); MAX_LANES];
            for i in 0..V::LANES {
                if i < columns.len() {
                    let first = source.address(rows.start, columns.start + i);
                    // SAFETY: these rows of this column are contiguous and inside the matrix.
                    square[i] = unsafe { V::load_first(first, rows.len()) };
                }
            }
            for &vector in &transpose_square(square)[..rows.len()] {
                let row = &mut target[order.advance() * width..][..width];
                (vector * factors).write(&mut row[columns.start..]);
            }
        }
    }
}

#[inline(always)]
fn factors<V: Vector>(scale: Option<&[f32]>, column: usize) -> V {
    match scale {
        Some(scale) => V::read(&scale[column..]),
        None => V::splat(1.0),
    }
}
