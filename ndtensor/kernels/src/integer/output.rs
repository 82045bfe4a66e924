//! What becomes of integer sums: they are stored, scaled to floats, or quantised again.

use std::ops::Range;

use super::convert::Rounder;
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::Sums;
use crate::memory::SharedMut;
use crate::simd::{Integers, Vector, dispatch};
use crate::{Cpu, Epilogue};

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
    Floats(Target),
    Bytes { values: SharedMut<'a, u8>, zero_point: u8, signed: bool },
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
            IntegerOutput::Bytes { values, scales, zero_point, signed } => {
                (Form::Bytes { values: SharedMut::new(values), zero_point, signed }, scales)
            }
        };
        assert!([1, columns].contains(&scales.len()), "wrong number of scales");
        assert!(bias.is_none_or(|bias| bias.len() == columns), "one bias for each column");
        Self { form, columns, scales, bias }
    }

    /// # Safety
    /// The block's outputs must exist, and be the caller's to write.
    pub unsafe fn store(&self, cpu: &Cpu, block: &Block) {
        // SAFETY: passed on to the caller.
        unsafe {
            dispatch!(cpu, V => for part in blocks(block.columns.clone(), V::LANES) {
                self.store_vectors::<V>(block, part);
            });
            if let Form::Floats(target) = &self.form
                && target.activation.needs_pass()
            {
                let corner = target.at(block.rows.start, block.columns.start);
                corner.activate(cpu, block.rows.len(), block.columns.len());
            }
        }
    }

    /// Stores up to a vector of columns in each row.
    #[inline(always)]
    unsafe fn store_vectors<V: Integers>(&self, block: &Block, columns: Range<usize>) {
        let sums = Column::<V>::new(block, self.bias, &columns);
        let scale = match self.scales {
            &[scale] => V::splat(scale),
            scales => V::read(&scales[columns.clone()]),
        };
        let (rows, count) = (0..block.rows.len(), columns.len());
        let (first, stride) = (block.rows.start * self.columns + columns.start, self.columns);
        // SAFETY: only the block's own outputs are written.
        unsafe {
            match &self.form {
                Form::Sums(values) => {
                    for row in rows {
                        sums.get(row).store_first(values.at(first + row * stride).cast(), count);
                    }
                }
                Form::Floats(target) => {
                    let target = target.at(block.rows.start, columns.start);
                    for row in rows {
                        let value = sums.get(row).integers_to_floats() * scale;
                        Sums::finish_all([[value]], &target.at(row, 0), count);
                    }
                }
                Form::Bytes { values, zero_point, signed } => {
                    let (rounder, values) =
                        (Rounder::<V>::new(*zero_point, *signed), values.at(first));
                    for row in rows {
                        let target =
                            std::slice::from_raw_parts_mut(values.add(row * stride), count);
                        rounder
                            .round(sums.get(row).integers_to_floats() * scale)
                            .write_bytes(target);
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
        let mut offset = V::read_integers(bias.map_or(&[], |bias| &bias[columns.clone()]));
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

    #[inline(always)]
    fn get(&self, row: usize) -> V {
        let sum = V::read(&self.sums[row * self.stride..]);
        let mut sum =
            if self.are_floats { sum.floats_to_integers() } else { sum }.add_integers(self.offset);
        for (by_row, by_column) in self.corrections {
            if let Some(&factor) = by_row.get(row) {
                sum = sum.add_integers(by_column.mul_integers(V::splat_integer(factor)));
            }
        }
        sum
    }
}
