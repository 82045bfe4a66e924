//! Conversions between floats and quantised bytes.

use std::ops::Range;

use crate::memory::Scratch;
use crate::simd::{Integers, ROUNDER, Vector, dispatch};
use crate::{Cpu, Reduction, reduce};

/// The meaning of quantised bytes: each stands for `(byte - zero_point) * scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    /// The value of one step.
    pub scale: f32,
    /// The byte that stands for zero.
    pub zero_point: u8,
    /// Whether the bytes, the zero point too, are `i8` and not `u8`.
    pub signed: bool,
}

/// Sets each byte to `round(input / scale) + zero_point`, with ties to even and saturation.
/// NaN becomes the lowest value.
pub fn quantize(cpu: &Cpu, quantization: Quantization, input: &[f32], output: &mut [u8]) {
    assert_eq!(input.len(), output.len(), "the input and the output differ in length");
    cpu.for_each_rows(output, 1, 1, |range, output| {
        let input = &input[range];
        dispatch!(cpu, V => {
            let rounder = Rounder::<V>::new(quantization.zero_point, quantization.signed);
            let scale = V::splat(quantization.scale);
            for_each_vector::<V>(input.len(), #[inline(always)] |part| {
                rounder.round(V::read(&input[part.clone()]) / scale).write_bytes(&mut output[part]);
            });
        });
    });
}

/// Sets each float to `(input - zero_point) * scale`.
pub fn dequantize(cpu: &Cpu, quantization: Quantization, input: &[u8], output: &mut [f32]) {
    assert_eq!(input.len(), output.len(), "the input and the output differ in length");
    let flip = if quantization.signed { 0x80 } else { 0 };
    cpu.for_each_rows(output, 1, 1, |range, output| {
        let input = &input[range];
        dispatch!(cpu, V => {
            // XOR puts the unsigned byte into the low bits of a float that counts in ones.
            let carrier = V::from_bits(ROUNDER.to_bits() | u32::from(flip));
            let zero = V::splat(ROUNDER + f32::from(quantization.zero_point ^ flip));
            let scale = V::splat(quantization.scale);
            for_each_vector::<V>(input.len(), #[inline(always)] |part| {
                let steps = (V::read_bytes(&input[part.clone()]) ^ carrier) - zero;
                (steps * scale).write(&mut output[part]);
            });
        });
    });
}

/// Adds two arrays of bytes, and quantises the sums with ties to even and saturation.
///
/// # Panics
/// If the lengths differ.
pub fn add_quantized(
    cpu: &Cpu,
    addends: [(Quantization, &[u8]); 2],
    result: Quantization,
    output: &mut [u8],
) {
    assert!(addends.iter().all(|(_, bytes)| bytes.len() == output.len()), "the lengths differ");
    let flip = |meaning: Quantization| if meaning.signed { 0x80 } else { 0 };
    let zero = |meaning: Quantization| f32::from(meaning.zero_point ^ flip(meaning));
    // All in unsigned bytes, and in ONNX Runtime's order of operations, which decides near ties.
    let [(a, a_bytes), (b, b_bytes)] = addends;
    let ratios = [a.scale / result.scale, b.scale / result.scale];
    let offset = zero(result) - (ratios[0] * zero(a) + ratios[1] * zero(b));
    cpu.for_each_rows(output, 1, 1, |range, output| {
        let (a_bytes, b_bytes) = (&a_bytes[range.clone()], &b_bytes[range]);
        dispatch!(cpu, V => {
            let rounder = Rounder::<V>::new(0, false);
            let (a_flip, b_flip) = (V::from_bits(flip(a).into()), V::from_bits(flip(b).into()));
            for_each_vector::<V>(output.len(), #[inline(always)] |part| {
                let a = (V::read_bytes(&a_bytes[part.clone()]) ^ a_flip).integers_to_floats();
                let b = (V::read_bytes(&b_bytes[part.clone()]) ^ b_flip).integers_to_floats();
                let steps = a.mul_add(V::splat(ratios[0]), b.mul_add(V::splat(ratios[1]), V::splat(offset)));
                (rounder.round(steps) ^ V::from_bits(flip(result).into())).write_bytes(&mut output[part]);
            });
        });
    });
}

/// The smallest and the largest value, as [`Reduction::Min`] and [`Reduction::Max`] find them.
pub fn min_max(cpu: &Cpu, values: &[f32]) -> [f32; 2] {
    /// A block is still in the cache when it is read for the second time.
    const BLOCK_LEN: usize = 4096;
    let find = |cpu: &Cpu, reduction, values: &[f32]| {
        let mut result = [0.0];
        reduce(cpu, reduction, [1, values.len(), 1], values, &mut result);
        result[0]
    };
    let both = |cpu: &Cpu, values| [Reduction::Min, Reduction::Max].map(|x| find(cpu, x, values));
    if values.len() <= BLOCK_LEN {
        return both(cpu, values);
    }
    let mut extremes = Scratch::new(2 * values.len().div_ceil(BLOCK_LEN));
    cpu.for_each_rows(&mut extremes, 2, BLOCK_LEN, |indices, extremes| {
        let parts = values[indices.start * BLOCK_LEN..].chunks(BLOCK_LEN);
        for (pair, part) in extremes.as_chunks_mut().0.iter_mut().zip(parts) {
            *pair = both(&cpu.serial(), part);
        }
    });
    [Reduction::Min, Reduction::Max].map(|reduction| find(cpu, reduction, &extremes))
}

/// Visits the elements of each vector. The compiler sees that all but the last are whole.
#[inline(always)]
fn for_each_vector<V: Vector>(len: usize, mut visit: impl FnMut(Range<usize>)) {
    for index in 0..len / V::LANES {
        visit(index * V::LANES..(index + 1) * V::LANES);
    }
    if !len.is_multiple_of(V::LANES) {
        visit(len - len % V::LANES..len);
    }
}

/// Rounds numbers of steps to bytes, which it leaves in the low bits of each lane.
#[derive(Clone, Copy)]
pub(super) struct Rounder<V> {
    lowest: V,
    highest: V,
    zero_point: V,
}

impl<V: Integers> Rounder<V> {
    #[inline(always)]
    pub fn new(zero_point: u8, signed: bool) -> Self {
        let lowest = -f32::from(zero_point ^ if signed { 0x80 } else { 0 });
        let zero_point = V::splat_integer(zero_point.into());
        Self { lowest: V::splat(lowest), highest: V::splat(lowest + 255.0), zero_point }
    }

    #[inline(always)]
    pub fn round(&self, steps: V) -> V {
        (self.lowest.at_least(steps).at_most(self.highest) + V::splat(ROUNDER))
            .add_integers(self.zero_point)
    }
}
