//! The most common reduction, a sparse matrix times a dense one: the sum of whole rows, each
//! perhaps scaled by one value.

#![allow(unsafe_code)]

use std::ops::Range;

use super::lanes::Lanes;
use super::reduce::Segments;
use super::{Messages, Reduction};

/// `messages` copies its left rows whole or, if `SCALED`, multiplies them by a single value.
#[inline(always)]
pub(super) fn reduce<L: Lanes, const SCALED: bool>(
    messages: &Messages<L::Scalar>,
    segments: Segments<L::Scalar>,
    how: Reduction,
) {
    for (entries, row) in segments {
        let mut column = 0;
        while column < row.len() {
            let (entries, out) = (entries.clone(), &mut row[column..]);
            column += match out.len().div_ceil(L::COUNT) {
                1 => tile::<L, SCALED, 1>(messages, entries, how, column, out),
                2 => tile::<L, SCALED, 2>(messages, entries, how, column, out),
                3 => tile::<L, SCALED, 3>(messages, entries, how, column, out),
                4..8 => tile::<L, SCALED, 4>(messages, entries, how, column, out),
                _ => tile::<L, SCALED, 8>(messages, entries, how, column, out),
            };
        }
    }
}

/// Sums `N` vectors of columns from `column` on, of which the last may be cut short by the end of
/// `out`, which is the end of the row. Returns the number of columns.
#[inline(always)]
fn tile<L: Lanes, const SCALED: bool, const N: usize>(
    messages: &Messages<L::Scalar>,
    entries: Range<usize>,
    how: Reduction,
    column: usize,
    out: &mut [L::Scalar],
) -> usize {
    let [rows, scales] = messages.sides;
    let last_count = (out.len() - (N - 1) * L::COUNT).min(L::COUNT);
    let len = (N - 1) * L::COUNT + last_count;
    let mut totals = [L::constant(how.identity()); N];
    for entry in entries.clone() {
        rows.prefetch(entry, column, len);
        let mut scale = L::constant(1.0);
        if SCALED {
            scales.prefetch(entry, 0, 0);
            // SAFETY: a right row has one value.
            scale = L::splat(unsafe { scales.row(entry).read() });
        }
        let row = rows.row(entry);
        for i in 0..N {
            let count = if i + 1 < N { L::COUNT } else { last_count };
            // SAFETY: a left row is as wide as a row of output, within which these columns lie.
            let values = unsafe { L::load(row.add(column + i * L::COUNT), count) };
            totals[i] = if SCALED { values.mul_add(scale, totals[i]) } else { totals[i] + values };
        }
    }
    for i in 0..N {
        how.finish_lanes(totals[i], entries.len()).write(&mut out[i * L::COUNT..]);
    }
    len
}
