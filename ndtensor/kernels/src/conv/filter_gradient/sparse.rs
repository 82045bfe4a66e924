//! The same sum over the cotangent's nonzeros alone. Behind a ReLU and a max pool, that is about a tenth.

use crate::cpu::blocks;
use crate::memory::Scratch;
use crate::simd::Vector;

/// A block's windows stay in the first cache.
const BLOCK_PIXELS: usize = 128;
/// With more than one in this many, the dense tiles are faster.
const MIN_SPARSITY: usize = 3;

/// Returns `false`, with nothing added, if the operands do not suit.
///
/// # Safety
/// Every window must lie in `images`, and the lengths must agree.
#[inline(always)]
pub(super) unsafe fn try_add<V: Vector>(
    images: &[f32],
    [origins, offsets]: [&[usize]; 2],
    cotangent: &[f32],
    sums: &mut [f32],
) -> bool {
    let comes_in_runs = |vectors: &usize| {
        let is_run = |run: &[usize]| run.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        offsets.len().is_multiple_of(vectors * V::LANES)
            && offsets.chunks(vectors * V::LANES).all(is_run)
    };
    let Some(vectors) = [12, 8, 6].into_iter().find(comes_in_runs) else { return false };
    let nonzeros = cotangent.iter().filter(|&&slope| slope != 0.0).count();
    // Zero times an infinity is NaN, so it cannot be skipped.
    let first = origins.iter().copied().min().unwrap_or(0);
    let end = [origins, offsets].map(|all| all.iter().copied().max().unwrap_or(0)).iter().sum();
    let is_finite = || images[first..=end].iter().fold(true, |all, x| all & x.is_finite());
    if nonzeros * MIN_SPARSITY > cotangent.len() || !is_finite() {
        return false;
    }

    let (rows, columns) = (offsets.len(), sums.len() / offsets.len());
    let mut by_column = Scratch::new(sums.len());
    by_column.fill(0.0);
    for pixels in blocks(0..origins.len(), BLOCK_PIXELS) {
        let (origins, slopes) = (&origins[pixels.clone()], &cotangent[pixels.start * columns..]);
        for (column, totals) in by_column.chunks_exact_mut(rows).enumerate() {
            let (mut terms, mut count) = ([(0, 0.0); BLOCK_PIXELS], 0);
            for (pixel, &origin) in origins.iter().enumerate() {
                let slope = slopes[pixel * columns + column];
                terms[count % BLOCK_PIXELS] = (origin, slope);
                count += usize::from(slope != 0.0);
            }
            let (terms, len) = (&terms[..count], vectors * V::LANES);
            for (totals, run) in totals.chunks_exact_mut(len).zip(offsets.chunks_exact(len)) {
                let start = images[run[0]..].as_ptr();
                // SAFETY: the run is part of each window.
                unsafe {
                    match vectors {
                        12 => add_run::<V, 12>(start, terms, totals),
                        8 => add_run::<V, 8>(start, terms, totals),
                        _ => add_run::<V, 6>(start, terms, totals),
                    }
                }
            }
        }
    }
    for (row, sums) in sums.chunks_exact_mut(columns.max(1)).enumerate() {
        sums.iter_mut()
            .enumerate()
            .for_each(|(column, sum)| *sum += by_column[column * rows + row]);
    }
    true
}

/// Each term is a window's origin, and the factor of its `N` vectors from `start` on.
#[inline(always)]
unsafe fn add_run<V: Vector, const N: usize>(
    start: *const f32,
    terms: &[(usize, f32)],
    totals: &mut [f32],
) {
    let (totals, mut sums) = (&mut totals[..N * V::LANES], [V::zero(); N]);
    for v in 0..N {
        sums[v] = V::read(&totals[v * V::LANES..]);
    }
    for &(origin, slope) in terms {
        for v in 0..N {
            // SAFETY: passed on to the caller.
            let values = unsafe { V::load(start.add(origin + v * V::LANES)) };
            sums[v] = values.mul_add(V::splat(slope), sums[v]);
        }
    }
    for v in 0..N {
        sums[v].write(&mut totals[v * V::LANES..]);
    }
}
