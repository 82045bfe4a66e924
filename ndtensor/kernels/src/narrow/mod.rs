//! Products with weights that stay as narrow as in their file: integers of 2, 4 or 8 bits with a
//! scale for each block, and floats of 16 bits or fewer.
//!
//! Each lane of a vector is a column, and holds a 32-bit word of that column's fields. A panel of
//! columns is one stream: for each block its scales, its zero points if there are any, and its words.

#![allow(unsafe_code)]

mod number;
mod pack;
mod rounded;
mod widened;

use std::ops::Range;

pub use number::{Minifloat, Narrow};
pub use pack::NarrowSource;

use crate::epilogue::Target;
use crate::matrix::Sums;
use crate::memory::Aligned;
use crate::simd::Vector;
use crate::{Cpu, Epilogue, Level, Matrix, MatrixMut};

/// How far ahead a kernel that reads each weight once asks for them, in words.
const FETCH_DISTANCE: usize = 512;

/// The right operand of [`narrow_matmul`], packed for one vector level.
#[derive(Debug)]
pub struct NarrowMatrix {
    layout: Layout,
    data: Aligned,
}

#[derive(Clone, Copy, Debug)]
struct Layout {
    /// The level that it was packed for.
    level: Level,
    /// The level of the kernel that rounds the left operand to bytes, if that one multiplies it.
    /// Integers are then stored unsigned, and otherwise signed.
    rounding: Option<Level>,
    number: Narrow,
    rows: usize,
    columns: usize,
    /// The rows of a block, which fill whole words. The last block is filled up with zeros.
    block: usize,
    has_zero_points: bool,
    /// Whether scales are held as bf16, those of two vectors in the halves of one. That is exact for a
    /// model that was trained in it, and saves a tenth of what 4-bit weights take.
    has_short_scales: bool,
}

/// Sets `output` to `epilogue(left * right)`.
///
/// # Panics
/// If the shapes disagree, `left`'s rows are not contiguous, or `right` was packed for another level.
pub fn narrow_matmul(
    cpu: &Cpu,
    left: Matrix,
    right: &NarrowMatrix,
    epilogue: &Epilogue,
    output: MatrixMut,
) {
    let layout = &right.layout;
    assert_eq!((left.columns, left.column_stride), (layout.rows, 1), "wrong left operand");
    assert_eq!((output.rows, output.columns), (left.rows, layout.columns), "wrong output shape");
    assert_eq!(layout.level, cpu.level(), "the weights were packed for another vector level");
    let target = Target::new(output, epilogue);
    // SAFETY: the shapes agree, and packing chose a level that has products of bytes.
    unsafe {
        match (layout.rounding, left.rows) {
            (_, 0) => {}
            (Some(level), _) => {
                rounded::multiply(&cpu.clone().with_level(level), &left, right, &target)
            }
            (None, 1) => widened::gemv(cpu, &left.data[..left.columns], right, &target),
            (None, _) => widened::gemm(cpu, &left, right, &target),
        }
    }
}

impl NarrowMatrix {
    /// The number of rows, which the left operand has as columns.
    pub fn rows(&self) -> usize {
        self.layout.rows
    }

    /// The columns of a panel, and its stream.
    #[inline(always)]
    fn panel(&self, index: usize) -> (Range<usize>, &[f32]) {
        let len = self.layout.panel_len();
        (self.layout.columns_of(index), &self.data[index * len..][..len])
    }
}

impl Layout {
    /// The columns of a panel. The last is filled up with zeros.
    #[inline(always)]
    fn width(&self) -> usize {
        let level = self.rounding.unwrap_or(self.level);
        level.tile_vectors() * level.lanes()
    }

    #[inline(always)]
    fn columns_of(&self, panel: usize) -> Range<usize> {
        panel * self.width()..self.columns.min((panel + 1) * self.width())
    }

    fn panels(&self) -> usize {
        self.columns.div_ceil(self.width())
    }

    /// The words that come before the fields, in each block.
    #[inline(always)]
    fn header_len(&self) -> usize {
        (self.width() << usize::from(self.has_zero_points)) >> usize::from(self.has_short_scales)
    }

    #[inline(always)]
    fn block_len(&self) -> usize {
        self.header_len() + self.block * self.number.bits() as usize / 32 * self.width()
    }

    #[inline(always)]
    fn panel_len(&self) -> usize {
        self.rows.div_ceil(self.block) * self.block_len()
    }
}

/// The lowest bit of a word's `index`th field. Four neighbours that are shorter than a byte lie in
/// different bytes, so that a shift and a mask turn them into the operand of a dot product.
#[inline(always)]
const fn position(index: u32, bits: u32) -> u32 {
    if bits < 8 { index % 4 * 8 + index / 4 * bits } else { index * bits }
}

/// Evaluates an expression with `WIDTH` as the vectors across a panel of the vector type `V`.
macro_rules! with_width {
    ($V:ident, $WIDTH:ident => $body:expr) => {
        if const { $V::LEVEL.tile_vectors() == 2 } {
            const $WIDTH: usize = 2;
            $body
        } else {
            const $WIDTH: usize = 4;
            $body
        }
    };
}
use with_width;

/// Takes a tile's sums through the epilogue, but for an activation that needs a pass of its own.
///
/// # Safety
/// The target must have `ROWS` rows of `columns` outputs, at most a panel's.
#[inline(always)]
unsafe fn finish<V: Vector, const ROWS: usize, const WIDTH: usize>(
    sums: &[[V; WIDTH]; ROWS],
    target: &Target,
    columns: usize,
) {
    for v in 0..WIDTH.min(columns.div_ceil(V::LANES)) {
        let (mut strip, first) = ([V::zero(); ROWS], v * V::LANES);
        for r in 0..ROWS {
            strip[r] = sums[r][v];
        }
        let lanes = V::LANES.min(columns - first);
        // SAFETY: passed on to the caller.
        unsafe { Sums::finish_pixels(strip, &target.at(0, first), ROWS, lanes) }
    }
}
