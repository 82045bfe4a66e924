//! The part of the epilogue that runs in registers.

use crate::epilogue::Target;
use crate::simd::{Vector, prefetch};
use crate::{Activation, math};

/// A tile of outputs in registers, with the epilogue that takes it to memory.
pub(crate) struct Sums<V, const ROWS: usize, const WIDTH: usize> {
    pub vectors: [[V; WIDTH]; ROWS],
    /// The lanes of each row's last vector that are outputs.
    last_lanes: usize,
}

impl<V: Vector, const ROWS: usize, const WIDTH: usize> Sums<V, ROWS, WIDTH> {
    /// # Safety
    /// The target must have `ROWS` rows of `columns` outputs, which take `WIDTH` vectors.
    #[inline(always)]
    pub unsafe fn start(target: &Target, columns: usize) -> Self {
        let last_lanes = columns - (WIDTH - 1) * V::LANES;
        let mut sums = Self { vectors: [[V::zero(); WIDTH]; ROWS], last_lanes };
        if target.accumulate {
            // SAFETY: passed on to the caller.
            unsafe { sums.add(target.output, target.stride) };
        }
        if !target.residual.is_null() {
            for r in 0..ROWS {
                for v in 0..WIDTH {
                    prefetch(
                        target.residual.wrapping_add(r * target.residual_stride + v * V::LANES),
                    );
                }
            }
        }
        sums
    }

    /// Takes sums that started from zero through the epilogue, as [`Self::finish`] does.
    ///
    /// # Safety
    /// As for [`Self::start`].
    #[inline(always)]
    pub unsafe fn finish_all(vectors: [[V; WIDTH]; ROWS], target: &Target, columns: usize) {
        let mut sums = Self { vectors, last_lanes: columns - (WIDTH - 1) * V::LANES };
        // SAFETY: passed on to the caller.
        unsafe {
            if target.accumulate {
                sums.add(target.output, target.stride);
            }
            sums.finish(target);
        }
    }

    /// Stores the tile. An activation that [needs a pass](Activation::needs_pass) is left undone.
    ///
    /// # Safety
    /// As for [`Self::start`].
    #[inline(always)]
    pub unsafe fn finish(mut self, target: &Target) {
        let Target { output, stride, .. } = *target;
        // SAFETY: the bias and the residual are as large as the output, which the caller vouches for.
        unsafe {
            if !target.bias.is_null() {
                self.add(target.bias, 0);
            }
            if !target.residual.is_null() {
                self.add(target.residual, target.residual_stride);
            }
            if let Activation::Clamp { min, max } = target.activation {
                for r in 0..ROWS {
                    for v in 0..WIDTH {
                        self.vectors[r][v] = math::clamp(self.vectors[r][v], min, max);
                    }
                }
            }
            for r in 0..ROWS {
                for v in 0..WIDTH - 1 {
                    self.vectors[r][v].store(output.add(r * stride + v * V::LANES));
                }
            }
            let last = output.add((WIDTH - 1) * V::LANES);
            if self.last_lanes == V::LANES {
                for r in 0..ROWS {
                    self.vectors[r][WIDTH - 1].store(last.add(r * stride));
                }
            } else {
                for r in 0..ROWS {
                    self.vectors[r][WIDTH - 1].store_first(last.add(r * stride), self.last_lanes);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn add(&mut self, addend: *const f32, stride: usize) {
        for r in 0..ROWS {
            for v in 0..WIDTH {
                // SAFETY: the addend has the tile's shape.
                let vector = unsafe {
                    let at = addend.add(r * stride + v * V::LANES);
                    if v + 1 < WIDTH { V::load(at) } else { V::load_first(at, self.last_lanes) }
                };
                self.vectors[r][v] = self.vectors[r][v] + vector;
            }
        }
    }
}

impl<V: Vector> Sums<V, 1, 1> {
    /// Like [`Self::finish_all`] for one vector in each of any number of rows.
    ///
    /// # Safety
    /// The target must have that many rows of `columns` outputs.
    #[inline(always)]
    pub unsafe fn finish_pixels(vectors: &[V], target: &Target, columns: usize) {
        for (row, &vector) in vectors.iter().enumerate() {
            // SAFETY: passed on to the caller.
            unsafe { Self::finish_all([[vector]], &target.at(row, 0), columns) }
        }
    }
}
