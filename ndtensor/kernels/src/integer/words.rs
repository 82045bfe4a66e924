//! Bytes grouped into the 32-bit words that one lane of an integer product consumes.
//!
//! Words are kept as the bits of floats, so that they pass through the float kernels' tables.

use super::Encoding;
use super::spills::Spills;
use crate::simd::dispatch;
use crate::{Cpu, Filter, Level};

/// What a word holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Words {
    /// Four bytes, unsigned on the left and signed on the right. The sums are corrected for the
    /// zero points afterwards.
    Bytes,
    /// Two `i16`, with the zero points already subtracted.
    Halves,
}

impl Words {
    /// The processor at the level that multiplies words.
    pub fn multiplier(cpu: &Cpu) -> Cpu {
        let lacks_vnni = cpu.level() == Level::Avx512 && !Level::Avx512.has_byte_products();
        if lacks_vnni { cpu.clone().with_level(Level::Avx2) } else { cpu.clone() }
    }

    /// The faster kind for these weights, at the level of a [multiplier](Self::multiplier).
    pub fn for_filter(level: Level, filter: &Filter<u8>, encoding: &Encoding) -> Self {
        match level {
            Level::Avx512 => Self::Bytes,
            Level::Avx2 if !Spills::are_frequent(filter, encoding) => Self::Bytes,
            _ => Self::Halves,
        }
    }

    /// The values in a word.
    pub fn values(self) -> usize {
        if self == Self::Bytes { 4 } else { 2 }
    }

    /// The word of the left operand that stands for zeros.
    pub fn zeros(self, encoding: &Encoding) -> f32 {
        f32::from_ne_bytes([if self == Self::Bytes { encoding.zero_point(0) } else { 0 }; 4])
    }

    /// Converts rows of `len` bytes of the left operand, from row `first` on, to whole words.
    /// What fills up a row's last word stands for zero.
    pub fn convert(
        self,
        cpu: &Cpu,
        bytes: &[u8],
        encoding: &Encoding,
        [first, len]: [usize; 2],
        words: &mut [f32],
    ) {
        let flip = encoding.flip();
        if (len, encoding.zero_points.len()) == (3, 1) {
            // The pixels of an image are too short for the loops below.
            let (pixels, zero) = (bytes.as_chunks().0.iter(), encoding.zero_point(0));
            let half = |byte: u8| i16::from(byte ^ flip) - i16::from(zero);
            match self {
                Self::Bytes => pixels.zip(words).for_each(|(&[r, g, b], word)| {
                    *word = f32::from_ne_bytes([r ^ flip, g ^ flip, b ^ flip, zero]);
                }),
                Self::Halves => {
                    pixels.zip(words.as_chunks_mut::<2>().0).for_each(|(&[r, g, b], pair)| {
                        *pair = bytemuck::cast([half(r), half(g), half(b), 0]);
                    })
                }
            }
            return;
        }
        let is_one_run = len.is_multiple_of(self.values()) && encoding.zero_points.len() == 1;
        let len = if is_one_run { bytes.len() } else { len };
        let rows = bytes.chunks_exact(len).zip(words.chunks_exact_mut(len.div_ceil(self.values())));
        dispatch!(cpu, V => for (index, (bytes, words)) in rows.enumerate() {
            let zero = encoding.zero_point(first + index);
            let last = words.len() - 1;
            if self == Self::Bytes {
                words[last] = f32::from_ne_bytes([zero; 4]);
                for (to, &from) in bytemuck::cast_slice_mut::<_, u8>(words).iter_mut().zip(bytes) {
                    *to = from ^ flip;
                }
            } else {
                words[last] = 0.0;
                for (to, &from) in bytemuck::cast_slice_mut::<_, i16>(words).iter_mut().zip(bytes) {
                    *to = i16::from(from ^ flip) - i16::from(zero);
                }
            }
        });
    }
}
