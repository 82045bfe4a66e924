//! The part of the epilogue that runs in registers.

#![allow(unsafe_code)]

use crate::epilogue::Target;
use crate::simd::Vector;
use crate::{Activation, math};

/// A tile of outputs in registers, on their way to memory.
pub(crate) struct Sums<V, const ROWS: usize, const WIDTH: usize> {
    vectors: [[V; WIDTH]; ROWS],
    /// The rows that are outputs.
    rows: usize,
    /// The lanes of each row's last vector that are outputs.
    last_lanes: usize,
}

impl<V: Vector, const ROWS: usize, const WIDTH: usize> Sums<V, ROWS, WIDTH> {
    /// Takes sums through the epilogue, and stores them. An activation that
    /// [needs a pass](Activation::needs_pass) is left undone.
    ///
    /// # Safety
    /// The target must have `ROWS` rows of `columns` outputs, which take `WIDTH` vectors.
    #[inline(always)]
    pub unsafe fn finish_all(vectors: [[V; WIDTH]; ROWS], target: &Target, columns: usize) {
        // SAFETY: passed on to the caller.
        unsafe {
            Self { vectors, rows: ROWS, last_lanes: columns - (WIDTH - 1) * V::LANES }
                .finish(target)
        }
    }

    #[inline(always)]
    unsafe fn finish(mut self, target: &Target) {
        let Target { output, stride, .. } = *target;
        // SAFETY: the bias and the residual are as large as the output, which the caller vouches for.
        unsafe {
            if !target.bias.is_null() {
                self.add(target.bias, 0, ROWS);
            }
            if target.accumulate {
                self.add(output, stride, self.rows);
            }
            if !target.residual.is_null() {
                self.add(target.residual, target.residual_stride, self.rows);
            }
            if let Activation::Clamp { min, max } = target.activation {
                for r in 0..ROWS {
                    for v in 0..WIDTH {
                        self.vectors[r][v] = math::clamp(self.vectors[r][v], min, max);
                    }
                }
            }
            if self.last_lanes == V::LANES {
                self.store(output, stride, None);
            } else {
                self.store(output, stride, Some(self.last_lanes));
            }
        }
    }

    #[inline(always)]
    unsafe fn add(&mut self, addend: *const f32, stride: usize, rows: usize) {
        for r in 0..ROWS {
            for v in 0..if r < rows { WIDTH } else { 0 } {
                let lanes = (v + 1 == WIDTH).then_some(self.last_lanes);
                // SAFETY: the addend has the tile's shape.
                let vector = unsafe { V::load_some(addend.add(r * stride + v * V::LANES), lanes) };
                self.vectors[r][v] = self.vectors[r][v] + vector;
            }
        }
    }

    #[inline(always)]
    unsafe fn store(&self, output: *mut f32, stride: usize, last_lanes: Option<usize>) {
        for r in 0..ROWS {
            for v in 0..if r < self.rows { WIDTH } else { 0 } {
                // SAFETY: the output has the tile's shape.
                unsafe {
                    let at = output.add(r * stride + v * V::LANES);
                    match last_lanes {
                        Some(lanes) if v + 1 == WIDTH => self.vectors[r][v].store_first(at, lanes),
                        _ => self.vectors[r][v].store(at),
                    }
                }
            }
        }
    }
}

impl<V: Vector, const ROWS: usize> Sums<V, ROWS, 1> {
    /// Like [`Self::finish_all`] for one vector in each of the first `rows` rows.
    ///
    /// # Safety
    /// The target must have that many rows of `columns` outputs.
    #[inline(always)]
    pub unsafe fn finish_pixels(sums: [V; ROWS], target: &Target, rows: usize, columns: usize) {
        let mut vectors = [[V::zero()]; ROWS];
        vectors.as_flattened_mut().copy_from_slice(&sums);
        // SAFETY: passed on to the caller.
        unsafe { Self { vectors, rows, last_lanes: columns }.finish(target) }
    }
}
