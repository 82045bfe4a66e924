//! Transposes matrices of four-byte elements.

#![allow(unsafe_code)]

use std::ops::Range;

use crate::Cpu;
use crate::cpu::blocks;
use crate::memory::SharedMut;
use crate::simd::{MAX_LANES, Vector, dispatch, transpose_square};
use crate::window::volume;

/// Tasks take bands of this many elements along a matrix's longer side.
const BAND: usize = 64;

/// Turns `[batch, rows, columns]` into `[batch, columns, rows]`. Bits are moved unchanged, so cast
/// any other four-byte type to `u32`.
///
/// # Panics
/// If a length disagrees with the shape.
pub fn transpose(cpu: &Cpu, shape: [usize; 3], input: &[u32], output: &mut [u32]) {
    let [batch, rows, columns] = shape;
    assert!(input.len() == volume(&shape) && output.len() == input.len(), "wrong length");
    if rows <= 1 || columns <= 1 || batch == 0 {
        return output.copy_from_slice(input);
    }
    let bands = rows.max(columns).div_ceil(BAND);
    let output = SharedMut::new(output);
    cpu.for_each_range(batch * bands, input.len() / (batch * bands) * 2, |indices| {
        dispatch!(cpu, V => for index in indices {
            let (start, first) = (index / bands * rows * columns, index % bands * BAND);
            let band = first..rows.max(columns).min(first + BAND);
            let matrix = Transposition { source: input[start..].as_ptr(), target: output.at(start), rows, columns };
            // SAFETY: the band lies in one matrix, and no other task has it.
            unsafe { matrix.band::<V>(band) }
        });
    });
}

#[derive(Clone, Copy)]
struct Transposition {
    source: *const u32,
    target: *mut u32,
    rows: usize,
    columns: usize,
}

impl Transposition {
    #[inline(always)]
    unsafe fn band<V: Vector>(self, band: Range<usize>) {
        // SAFETY: passed on to the caller.
        unsafe {
            match (self.rows, self.columns) {
                // The planes of a colour image would waste most of each square.
                (3, 3..) => Self { rows: 3, ..self }.elements(0..3, band),
                (4.., 3) => Self { columns: 3, ..self }.elements(band, 0..3),
                (rows, columns) if rows > columns => self.squares::<V>(band, 0..columns),
                (rows, _) => self.squares::<V>(0..rows, band),
            }
        }
    }

    #[inline(always)]
    unsafe fn elements(self, rows: Range<usize>, columns: Range<usize>) {
        for row in rows {
            for column in columns.clone() {
                // SAFETY: the element lies in the matrix.
                unsafe {
                    *self.target.add(column * self.rows + row) =
                        *self.source.add(row * self.columns + column);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn squares<V: Vector>(self, rows: Range<usize>, columns: Range<usize>) {
        for rows in blocks(rows, V::LANES) {
            for columns in blocks(columns.clone(), V::LANES) {
                let mut square = [V::zero(); MAX_LANES];
                // SAFETY: only the square's own rows and columns are touched.
                unsafe {
                    let source = self.source.add(rows.start * self.columns + columns.start);
                    let target = self.target.add(columns.start * self.rows + rows.start);
                    for i in 0..V::LANES {
                        if i < rows.len() {
                            square[i] =
                                V::load_first(source.add(i * self.columns).cast(), columns.len());
                        }
                    }
                    let square = transpose_square(square);
                    for i in 0..V::LANES {
                        if i < columns.len() {
                            square[i].store_first(target.add(i * self.rows).cast(), rows.len());
                        }
                    }
                }
            }
        }
    }
}
