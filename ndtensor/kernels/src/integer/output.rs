//! What becomes of integer sums: they are stored, scaled to floats, or quantised again.

#![allow(unsafe_code)]

use std::ops::Range;

use super::convert::Rounder;
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::Sums;
use crate::memory::SharedMut;
use crate::simd::{Integers, Vector, dispatch};
use crate::{Cpu, Epilogue};

/// The rows that are stored side by side.
const ROWS: usize = 8;

/// Where an integer product or convolution puts its sums, row-major, and in what form.
#[derive(Debug)]
pub enum IntegerOutput<'a> {
    /// The sums themselves.
    Sums(&'a mut [i32]),
    /// `epilogue(sum * scale)`.
    Floats {
        /// The results.
        values: &'a mut [f32],
        /// One for all, or one for each column.
        scales: &'a [f32],
        /// Applied to the scaled sums.
        epilogue: Epilogue<'a>,
    },
    /// `round(sum * scale) + zero_point`, with ties to even and saturation.
    Bytes {
        /// The results.
        values: &'a mut [u8],
        /// One for all, or one for each column.
        scales: &'a [f32],
        /// The byte that stands for zero.
        zero_point: u8,
        /// Whether the bytes, the zero point too, are `i8` and not `u8`.
        signed: bool,
    },
}

impl IntegerOutput<'_> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Sums(values) => values.len(),
            Self::Floats { values, .. } => values.len(),
            Self::Bytes { values, .. } => values.len(),
        }
    }
}

/// An output that tasks share.
pub(super) struct Sink<'a> {
    form: Form<'a>,
    columns: usize,
    scales: &'a [f32],
    bias: Option<&'a [i32]>,
}

enum Form<'a> {
    Sums(SharedMut<'a, i32>),
    Floats(Target<'a>),
    /// A byte for the zero point would be broadcast with the padding beside it, which misleads
    /// memory checkers.
    Bytes {
        values: SharedMut<'a, u8>,
        zero_point: u32,
        signed: bool,
    },
}

/// A block of sums, and where in the output it belongs.
pub(super) struct Block<'a> {
    /// The bits of `i32`, or floats with whole values if `are_floats`.
    pub sums: &'a [f32],
    pub are_floats: bool,
    pub stride: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// Outer products still to be added: a factor for each of the block's rows, or one for them
    /// all, and one for each of the output's columns.
    pub corrections: [Option<(&'a [i32], &'a [i32])>; 2],
}

impl<'a> Sink<'a> {
    pub fn new(output: IntegerOutput<'a>, columns: usize, bias: Option<&'a [i32]>) -> Self {
        let (form, scales) = match output {
            IntegerOutput::Sums(values) => (Form::Sums(SharedMut::new(values)), &[1.0][..]),
            IntegerOutput::Floats { values, scales, epilogue } => {
                (Form::Floats(Target::of_pixels(values, columns, &epilogue)), scales)
            }
            IntegerOutput::Bytes { values, scales, zero_point, signed } => (
                Form::Bytes {
                    values: SharedMut::new(values),
                    zero_point: zero_point.into(),
                    signed,
                },
                scales,
            ),
        };
        assert!([1, columns].contains(&scales.len()), "wrong number of scales");
        assert!(bias.is_none_or(|bias| bias.len() == columns), "one bias for each column");
        Self { form, columns, scales, bias }
    }

    /// Asks for the floats that a block will be stored to, while its sums are computed.
    pub fn prefetch(&self, rows: Range<usize>, columns: &Range<usize>) {
        if let Form::Floats(target) = &self.form {
            target.at(rows.start, columns.start).prefetch(rows.len(), columns.len());
        }
    }

    /// # Safety
    /// The block's outputs must exist, and be the caller's to write.
    pub unsafe fn store(&self, cpu: &Cpu, block: &Block) {
        // SAFETY: passed on to the caller.
        unsafe {
            dispatch!(cpu, V => for part in blocks(block.columns.clone(), V::LANES) {
                let sums = Column::<V>::new(block, self.bias, &part);
                let (rows, whole) = (block.rows.len(), block.rows.len() / ROWS * ROWS);
                if part.len() == V::LANES {
                    self.store_vectors::<V, ROWS>(&sums, block.rows.start, 0..whole, part.start..part.start + V::LANES);
                    self.store_vectors::<V, 1>(&sums, block.rows.start, whole..rows, part);
                } else {
                    self.store_vectors::<V, 1>(&sums, block.rows.start, 0..rows, part);
                }
            });
            if let Form::Floats(target) = &self.form
                && target.activation.needs_pass()
            {
                let corner = target.at(block.rows.start, block.columns.start);
                corner.activate(cpu, block.rows.len(), block.columns.len());
            }
        }
    }

    /// Stores up to a vector of columns in some of a block's rows, `N` at a time.
    #[inline(always)]
    unsafe fn store_vectors<V: Integers, const N: usize>(
        &self,
        sums: &Column<V>,
        first_row: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) {
        let scale = match self.scales {
            &[scale] => V::splat(scale),
            scales => V::read(&scales[columns.clone()]),
        };
        let (count, stride) = (if N == 1 { columns.len() } else { V::LANES }, self.columns);
        let first = first_row * stride + columns.start;
        // SAFETY: only the block's own outputs are written.
        unsafe {
            match &self.form {
                Form::Sums(values) => {
                    let values = values.at(first);
                    for row in rows.step_by(N) {
                        let sums = sums.get::<N>(row);
                        for r in 0..N {
                            sums[r].store_first(values.add((row + r) * stride).cast(), count);
                        }
                    }
                }
                Form::Floats(target) => {
                    let target = target.at(first_row, columns.start);
                    for row in rows.step_by(N) {
                        let mut values = sums.get::<N>(row);
                        for r in 0..N {
                            values[r] = values[r].integers_to_floats() * scale;
                        }
                        Sums::finish_pixels(values, &target.at(row, 0), N, count);
                    }
                }
                Form::Bytes { values, zero_point, signed } => {
                    let (rounder, values) =
                        (Rounder::<V>::new(*zero_point as u8, *signed), values.at(first));
                    for row in rows.step_by(N) {
                        let sums = sums.get::<N>(row);
                        for r in 0..N {
                            let target = values.add((row + r) * stride);
                            let bytes = rounder.round(sums[r].integers_to_floats() * scale);
                            bytes.write_bytes(std::slice::from_raw_parts_mut(target, count));
                        }
                    }
                }
            }
        }
    }
}

/// One vector's worth of a block's columns, with all that is the same in each row worked out.
struct Column<'a, V> {
    sums: &'a [f32],
    are_floats: bool,
    stride: usize,
    offset: V,
    corrections: [(&'a [i32], V); 2],
}

impl<'a, V: Integers> Column<'a, V> {
    #[inline(always)]
    fn new(block: &Block<'a>, bias: Option<&[i32]>, columns: &Range<usize>) -> Self {
        // A masked load from an empty slice's address would take hundreds of cycles.
        let mut offset = V::zero();
        if let Some(bias) = bias {
            offset = V::read_integers(&bias[columns.clone()]);
        }
        let mut corrections = [(&[][..], V::zero()); 2];
        for i in 0..2 {
            let Some((by_row, by_column)) = block.corrections[i] else { continue };
            let by_column = V::read_integers(&by_column[columns.clone()]);
            match by_row {
                &[factor] => {
                    offset = offset.add_integers(by_column.mul_integers(V::splat_integer(factor)))
                }
                _ => corrections[i] = (by_row, by_column),
            }
        }
        let sums = &block.sums[columns.start - block.columns.start..];
        Self { sums, are_floats: block.are_floats, stride: block.stride, offset, corrections }
    }

    /// The finished sums of `N` rows.
    #[inline(always)]
    fn get<const N: usize>(&self, row: usize) -> [V; N] {
        let mut sums = [V::zero(); N];
        if N == 1 {
            sums[0] = V::read(&self.sums[row * self.stride..]);
        } else {
            let source = &self.sums[row * self.stride..][..(N - 1) * self.stride + V::LANES];
            for r in 0..N {
                // SAFETY: the source reaches to the end of the last vector.
                sums[r] = unsafe { V::load(source.as_ptr().add(r * self.stride)) };
            }
        }
        if self.are_floats {
            for r in 0..N {
                sums[r] = sums[r].floats_to_integers();
            }
        }
        for r in 0..N {
            sums[r] = sums[r].add_integers(self.offset);
        }
        for (by_row, by_column) in self.corrections {
            if let Some(factors) = by_row.get(row..row + N) {
                for r in 0..N {
                    let correction = by_column.mul_integers(V::splat_integer(factors[r]));
                    sums[r] = sums[r].add_integers(correction);
                }
            }
        }
        sums
    }
}
