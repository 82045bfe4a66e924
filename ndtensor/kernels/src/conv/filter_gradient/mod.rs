//! The gradient of a convolution's filter: a sum over pixels of the outer product of a pixel's window
//! and its cotangent. Windows are read where they lie, so there is no im2col.

#![allow(unsafe_code)]

mod sparse;

use crate::Cpu;
use crate::cpu::blocks;
use crate::memory::Scratch;
use crate::simd::{Vector, dispatch};

/// The pixels of a block, whose windows and cotangents stay in the first cache.
const BLOCK_PIXELS: usize = 128;
const TILE_ROWS: usize = 6;
const TILE_VECTORS: usize = 2;

/// Adds `images[origins[p] + offsets[r]] * cotangent[p][c]` to `sums[r][c]` for each pixel `p`, on
/// one thread. `origins` are where the pixels' windows start, and `offsets` where weights lie in one.
///
/// # Panics
/// If a window leaves the images, or the lengths disagree.
pub fn add_filter_gradient(
    cpu: &Cpu,
    images: &[f32],
    [origins, offsets]: [&[usize]; 2],
    cotangent: &[f32],
    sums: &mut [f32],
) {
    let (Some(origin), Some(offset)) = (origins.iter().max(), offsets.iter().max()) else { return };
    assert!(origin.saturating_add(*offset) < images.len(), "a window leaves the images");
    let columns = sums.len() / offsets.len();
    assert_eq!(
        [offsets.len(), origins.len()].map(|rows| rows * columns),
        [sums.len(), cotangent.len()]
    );
    // SAFETY: both have just been checked.
    if dispatch!(cpu, V => unsafe { sparse::try_add::<V>(images, [origins, offsets], cotangent, sums) })
    {
        return;
    }
    let width = TILE_VECTORS * cpu.level().lanes();
    let mut panel = Scratch::new(BLOCK_PIXELS * width);
    dispatch!(cpu, V => for pixels in blocks(0..origins.len(), BLOCK_PIXELS) {
        for part in blocks(0..columns, width) {
            for (pixel, row) in pixels.clone().zip(panel.chunks_exact_mut(width)) {
                let values = &cotangent[pixel * columns..][part.clone()];
                for first in (0..width).step_by(V::LANES) {
                    V::read(&values[first.min(values.len())..]).write(&mut row[first..]);
                }
            }
            let block = Block { images, origins: &origins[pixels.clone()], panel: &panel, columns };
            for rows in blocks(0..offsets.len(), TILE_ROWS) {
                let (sums, offsets) = (&mut sums[rows.start * columns + part.start..], &offsets[rows]);
                // SAFETY: each window lies in the images, and the panel has a row for each pixel.
                unsafe {
                    match offsets.len() {
                        ..=3 => block.add::<V, 3>(offsets, part.len(), sums),
                        _ => block.add::<V, TILE_ROWS>(offsets, part.len(), sums),
                    }
                }
            }
        }
    });
}

struct Block<'a> {
    images: &'a [f32],
    origins: &'a [usize],
    /// Some columns of the pixels' cotangents, padded to a tile's width.
    panel: &'a [f32],
    columns: usize,
}

impl Block<'_> {
    /// With fewer offsets than `ROWS`, the spare rows repeat the last and are not stored.
    #[inline(always)]
    unsafe fn add<V: Vector, const ROWS: usize>(
        &self,
        offsets: &[usize],
        len: usize,
        sums: &mut [f32],
    ) {
        let start = |row: usize| self.images[offsets[row.min(offsets.len() - 1)]..].as_ptr();
        let starts: [_; ROWS] = std::array::from_fn(start);
        let (mut tile, mut right) = ([[V::zero(); TILE_VECTORS]; ROWS], self.panel.as_ptr());
        for &origin in self.origins {
            // SAFETY: passed on to the caller.
            unsafe {
                let slopes = [V::load(right), V::load(right.add(V::LANES))];
                for row in 0..ROWS {
                    let value = V::splat(*starts[row].add(origin));
                    for v in 0..TILE_VECTORS {
                        tile[row][v] = value.mul_add(slopes[v], tile[row][v]);
                    }
                }
                right = right.add(TILE_VECTORS * V::LANES);
            }
        }
        for row in 0..ROWS {
            for v in 0..TILE_VECTORS {
                if row < offsets.len() && v * V::LANES < len {
                    let sums = &mut sums[row * self.columns..][v * V::LANES..len];
                    (V::read(sums) + tile[row][v]).write(sums);
                }
            }
        }
    }
}
