//! Packs fields from a file's order into panels of words.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::number::field;
use super::rounded::GROUP;
use super::{Layout, Narrow, NarrowMatrix, position};
use crate::matrix::assert_fits;
use crate::memory::Aligned;
use crate::{Cpu, Level, Matrix, OutOfMemory};

/// A matrix whose elements are `(number - zero point) * scale`.
#[derive(Clone, Copy, Debug)]
pub struct NarrowSource<'a> {
    /// What a field stands for.
    pub number: Narrow,
    /// The fields.
    pub bytes: &'a [u8],
    /// Rows and columns, of which there must be some.
    pub shape: [usize; 2],
    /// Element `(i, j)` is the field of index `i * strides[0] + j * strides[1]`.
    pub strides: [usize; 2],
    /// How many rows share a scale and a zero point: all, or a number that fills 32-bit words.
    pub block: usize,
    /// One row for each block.
    pub scales: Option<Matrix<'a>>,
    /// The same, and only for integers.
    pub zero_points: Option<Matrix<'a>>,
}

impl<'a> NarrowSource<'a> {
    /// The matrix as bf16, if that holds each of its floats exactly, as when they were trained in it.
    pub fn of_floats(matrix: Matrix<'a>) -> Option<Self> {
        let lower_halves = |part: &[f32]| part.iter().fold(0, |all, x| all | x.to_bits()) as u16;
        let is_exact = matrix.data.chunks(1024).all(|part| lower_halves(part) == 0);
        let bytes = bytemuck::cast_slice(matrix.data).get(2..)?;
        (is_exact && cfg!(target_endian = "little")).then_some(Self {
            number: Narrow::BF16,
            bytes,
            shape: [matrix.rows, matrix.columns],
            strides: [2 * matrix.row_stride, 2 * matrix.column_stride],
            block: matrix.rows,
            scales: None,
            zero_points: None,
        })
    }

    /// The zero point of a block's column, for fields that are stored signed.
    fn signed_zero_point(&self, block: usize, column: usize) -> f32 {
        let given = self.zero_points.map_or(0.0, |all| all.get(block, column));
        given
            - if let Narrow::Unsigned(bits) = self.number { (1 << (bits - 1)) as f32 } else { 0.0 }
    }

    /// Writes one word for each column from the rows from `first` on, and says if all are finite.
    fn pack_words<const BITS: u32>(&self, [first, column]: [usize; 2], words: &mut [u32]) -> bool {
        let ([by_row, by_column], fields) = (self.strides, 32 / BITS as usize);
        let (start, count) =
            (first * by_row + column * by_column, fields.min(self.shape[0] - first));
        let are_whole_bytes = ((start | by_column) * BITS as usize).is_multiple_of(8);
        if by_row == 1 && count == fields && are_whole_bytes {
            for (index, word) in words.iter_mut().enumerate() {
                let bytes = &self.bytes[(start + index * by_column) * BITS as usize / 8..][..4];
                *word = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
            }
        } else {
            for row in 0..count {
                for (index, word) in words.iter_mut().enumerate() {
                    let at = start + row * by_row + index * by_column;
                    *word |= field(self.bytes, at, BITS) << (row as u32 * BITS);
                }
            }
        }
        let nth = |word: u32, index: u32| word >> (index * BITS) & ((1 << BITS) - 1);
        let mut is_finite = true;
        if let Narrow::Float(format) = self.number {
            let holds = |&word: &u32, index| format.is_finite(nth(word, index), 1 << (BITS - 1));
            is_finite = words.iter().all(|word| (0..32 / BITS).all(|index| holds(word, index)));
        }
        for word in words {
            *word = (0..32 / BITS).fold(0, |all, at| all | nth(*word, at) << position(at, BITS));
        }
        is_finite
    }
}

impl NarrowMatrix {
    /// Packs a matrix, with each column multiplied by its entry in `column_scale`. There is none if
    /// a [`Minifloat`](super::Minifloat) is not finite.
    ///
    /// With `may_round`, products may round each 32 values of the left operand to 8 bits.
    ///
    /// # Panics
    /// If a part of the source does not fit its slice, or has the wrong shape.
    pub fn new(
        cpu: &Cpu,
        source: &NarrowSource,
        column_scale: Option<&[f32]>,
        may_round: bool,
    ) -> Result<Option<Self>, OutOfMemory> {
        let layout = Layout::of(cpu, source, column_scale.is_some(), may_round);
        let (width, len) = (layout.width(), layout.panel_len());
        let mut data = Aligned::for_weights(cpu, layout.panels().saturating_mul(len))?;
        let is_finite = AtomicBool::new(true);
        cpu.for_each_rows(&mut data, len, 4 * layout.rows * width, |panels, data| {
            for (index, panel) in panels.zip(data.chunks_exact_mut(len)) {
                is_finite.fetch_and(layout.pack(source, column_scale, index, panel), Relaxed);
            }
        });
        Ok(is_finite.into_inner().then_some(Self { layout, data }))
    }
}

impl Layout {
    fn of(cpu: &Cpu, source: &NarrowSource, is_rescaled: bool, may_round: bool) -> Self {
        let NarrowSource { number, shape: [rows, columns], .. } = *source;
        let (bits, level) = (number.bits() as usize, cpu.level());
        let is_integer = !matches!(number, Narrow::Float(_) | Narrow::BF16);
        assert!(rows > 0 && columns > 0 && (!is_integer || [2, 4, 8].contains(&bits)));
        assert_fits(source.bytes.len() * 8 / bits, &source.shape, &source.strides);
        let block =
            if source.block < rows { source.block } else { rows.next_multiple_of(32 / bits) };
        assert!(block > 0 && (block * bits).is_multiple_of(32), "a block must fill whole words");
        let blocks = rows.div_ceil(block);
        for matrix in source.scales.iter().chain(&source.zero_points) {
            assert_eq!(
                (matrix.rows, matrix.columns),
                (blocks, columns),
                "one value for each block"
            );
        }
        assert!(is_integer || source.zero_points.is_none(), "floats have no zero points");

        let is_off_center =
            |column| (0..blocks).any(|at| source.signed_zero_point(at, column) != 0.0);
        let may_be_off = source.zero_points.is_some() || matches!(number, Narrow::Unsigned(_));
        let has_zero_points = may_be_off && (0..columns).any(is_off_center);
        let rounding = [level, Level::Avx2].into_iter().find(|&lower| {
            lower <= level && lower.has_byte_products() && (bits < 8 || lower == Level::Avx512)
        });
        let rounding = rounding.filter(|_| may_round && is_integer && block.is_multiple_of(GROUP));
        let are_short = |scales: Matrix| NarrowSource::of_floats(scales).is_some();
        let has_short_scales = rounding.is_some()
            && !has_zero_points
            && !is_rescaled
            && source.scales.is_some_and(are_short);
        Self { level, rounding, number, rows, columns, block, has_zero_points, has_short_scales }
    }

    /// Fills a zeroed panel, and says if all its numbers are finite.
    fn pack(
        &self,
        source: &NarrowSource,
        factors: Option<&[f32]>,
        index: usize,
        panel: &mut [f32],
    ) -> bool {
        let (columns, width, bits) = (self.columns_of(index), self.width(), self.number.bits());
        let signs = (u32::MAX / ((1 << bits) - 1)) << (bits - 1);
        let flip = match (self.number, self.rounding) {
            (Narrow::Signed(_), Some(_)) | (Narrow::Unsigned(_) | Narrow::Centered(_), None) => {
                signs
            }
            _ => 0,
        };
        let pack_words = match bits {
            2 => NarrowSource::pack_words::<2>,
            4 => NarrowSource::pack_words::<4>,
            8 => NarrowSource::pack_words::<8>,
            _ => NarrowSource::pack_words::<16>,
        };
        let mut is_finite = true;
        for (block, data) in panel.chunks_exact_mut(self.block_len()).enumerate() {
            for (place, column) in columns.clone().enumerate() {
                let scale = source.scales.map_or(1.0, |scales| scales.get(block, column));
                if self.has_short_scales {
                    let lanes = self.rounding.map_or(1, Level::lanes);
                    let (vector, lane) = (place / lanes, place % lanes);
                    let word = &mut data[vector / 2 * lanes + lane];
                    *word =
                        f32::from_bits(word.to_bits() | scale.to_bits() >> (16 - vector % 2 * 16));
                    continue;
                }
                data[place] = scale * factors.map_or(1.0, |factors| factors[column]);
                if self.has_zero_points {
                    data[width + place] = source.signed_zero_point(block, column);
                }
            }
            let words = bytemuck::cast_slice_mut(&mut data[self.header_len()..]);
            let firsts = (block * self.block..self.rows).step_by(32 / bits as usize);
            for (first, words) in firsts.zip(words.chunks_exact_mut(width)) {
                let words = &mut words[..columns.len()];
                is_finite &= pack_words(source, [first, columns.start], words);
                words.iter_mut().for_each(|word| *word ^= flip);
            }
        }
        is_finite
    }
}
