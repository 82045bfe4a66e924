//! A few queries against keys and values where they lie. That takes as long as reading them, provided
//! that they are asked for well ahead.

use crate::Matrix;
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::simd::{LINE, MAX_LANES, Vector, prefetch, sum_each};

/// How many cache lines ahead they are asked for, at first.
const FETCH_LINES: usize = 64;
/// The values that stay in the first cache while each query passes over them.
const TILE_KEYS: usize = 16;

/// Whether a matrix is contiguous, and its rows are whole vectors.
pub(super) fn suits(matrix: &Matrix, lanes: usize) -> bool {
    [matrix.row_stride, matrix.column_stride] == [matrix.columns, 1]
        && matrix.columns > 0
        && matrix.columns.is_multiple_of(4 * lanes)
}

/// Asks for a matrix and then for the next, line by line. Bursts of requests would stall the arithmetic.
struct Fetcher {
    at: *const f32,
    end: *const f32,
    next: *const f32,
}

impl Fetcher {
    #[inline(always)]
    fn new(matrix: &Matrix, next: &Matrix) -> Self {
        let mut fetcher = Self {
            at: matrix.address(0, 0),
            end: matrix.address(matrix.rows, 0),
            next: next.address(0, 0),
        };
        fetcher.fetch(FETCH_LINES);
        fetcher
    }

    #[inline(always)]
    fn fetch(&mut self, lines: usize) {
        for _ in 0..lines {
            prefetch(self.at);
            self.at = self.at.wrapping_add(LINE);
        }
        if self.at >= self.end {
            (self.at, self.end) = (self.next, std::ptr::without_provenance(usize::MAX));
        }
    }
}

/// Sets the target to `queries * keys^T`.
///
/// # Safety
/// The matrices must [suit](suits) and be equally wide. The target must have a row for each query, as long as the
/// keys rounded up to whole vectors.
#[inline(always)]
pub(super) unsafe fn score<V: Vector>(
    queries: &Matrix,
    [keys, values]: &[Matrix; 2],
    target: &Target,
) {
    let mut fetcher = Fetcher::new(keys, values);
    let lines = (2 * V::LANES * V::LANES).div_ceil(LINE * queries.rows);
    for tile in blocks(0..keys.rows, V::LANES) {
        // The last key stands in for those that are missing.
        let mut starts = [std::ptr::null(); MAX_LANES];
        for key in 0..V::LANES {
            starts[key] = keys.address((tile.start + key).min(tile.end - 1), 0);
        }
        for row in 0..queries.rows {
            let (query, mut sums, mut at) = (queries.address(row, 0), [V::zero(); MAX_LANES], 0);
            // SAFETY: passed on to the caller.
            unsafe {
                while at < keys.columns {
                    fetcher.fetch(lines);
                    for at in [at, at + V::LANES] {
                        let factors = V::load(query.add(at));
                        for key in 0..V::LANES {
                            sums[key] = factors.mul_add(V::load(starts[key].add(at)), sums[key]);
                        }
                    }
                    at += 2 * V::LANES;
                }
                sum_each(sums, V::LANES).store(target.at(row, tile.start).output);
            }
        }
    }
}

/// Sets the target to `weights * values`, or adds that if it accumulates.
///
/// # Safety
/// The values must [suit](suits) and have a row for each column of the weights, whose rows must be contiguous. The
/// target must have the shape of the product.
#[inline(always)]
pub(super) unsafe fn mix<V: Vector>(
    weights: &Matrix,
    [values, next]: &[Matrix; 2],
    target: &Target,
) {
    let mut fetcher = Fetcher::new(values, next);
    for tile in blocks(0..values.rows, TILE_KEYS) {
        let adds = target.accumulate || tile.start > 0;
        for row in 0..weights.rows {
            let mut at = 0;
            fetcher.fetch((tile.len() * values.columns).div_ceil(LINE * weights.rows));
            while at < values.columns {
                let (factors, first) =
                    (weights.address(row, tile.start), values.address(tile.start, at));
                let (output, strip) = (target.at(row, at).output, [tile.len(), values.row_stride]);
                // SAFETY: passed on to the caller.
                at += unsafe {
                    match values.columns - at >= 8 * V::LANES {
                        true => mix_strip::<V, 8>(factors, first, strip, adds, output),
                        false => mix_strip::<V, 4>(factors, first, strip, adds, output),
                    }
                };
            }
        }
    }
}

/// Gives the number of columns that it did.
#[inline(always)]
unsafe fn mix_strip<V: Vector, const N: usize>(
    factors: *const f32,
    values: *const f32,
    [keys, stride]: [usize; 2],
    adds: bool,
    output: *mut f32,
) -> usize {
    let mut sums = [V::zero(); N];
    // SAFETY: passed on to the caller.
    unsafe {
        for v in 0..if adds { N } else { 0 } {
            sums[v] = V::load(output.add(v * V::LANES));
        }
        for key in 0..keys {
            let factor = V::splat(*factors.add(key));
            for v in 0..N {
                sums[v] = factor.mul_add(V::load(values.add(key * stride + v * V::LANES)), sums[v]);
            }
        }
        for v in 0..N {
            sums[v].store(output.add(v * V::LANES));
        }
    }
    N * V::LANES
}
