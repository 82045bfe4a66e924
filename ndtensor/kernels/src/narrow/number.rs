//! The formats of numbers that take fewer bits than an `f32`.

use crate::simd::Integers;

/// What a field of 2, 4, 8 or 16 bits stands for. Fields fill each byte from its lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Narrow {
    /// An integer of up to 8 bits.
    Unsigned(u32),
    /// The same in two's complement.
    Signed(u32),
    /// An unsigned one, less the middle of its range.
    Centered(u32),
    /// A sign, an exponent and a mantissa.
    Float(Minifloat),
    /// The upper half of an `f32`.
    BF16,
}

/// A floating-point format whose exponent is shorter than an `f32`'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Minifloat {
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: u32,
    specials: Specials,
}

/// Which fields are no finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Specials {
    None,
    /// Those with the highest exponent, as in IEEE 754.
    HighestExponent,
    AllOnes,
    NegativeZero,
}

#[allow(missing_docs, reason = "these are the formats' usual names")]
impl Narrow {
    pub const F16: Self = Self::float(5, 10, 15, Specials::HighestExponent);
    pub const F8_E4M3FN: Self = Self::float(4, 3, 7, Specials::AllOnes);
    pub const F8_E4M3FNUZ: Self = Self::float(4, 3, 8, Specials::NegativeZero);
    pub const F8_E5M2: Self = Self::float(5, 2, 15, Specials::HighestExponent);
    pub const F8_E5M2FNUZ: Self = Self::float(5, 2, 16, Specials::NegativeZero);
    pub const F4_E2M1: Self = Self::float(2, 1, 1, Specials::None);
}

impl Narrow {
    const fn float(exponent_bits: u32, mantissa_bits: u32, bias: u32, specials: Specials) -> Self {
        Self::Float(Minifloat { exponent_bits, mantissa_bits, bias, specials })
    }

    /// The size of a field.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Centered(bits) => bits,
            Self::Float(format) => 1 + format.exponent_bits + format.mantissa_bits,
            Self::BF16 => 16,
        }
    }

    /// The number in the field of this index.
    #[inline]
    pub fn read(self, bytes: &[u8], index: usize) -> f32 {
        let (field, half) = (field(bytes, index, self.bits()), 1 << (self.bits() - 1));
        match self {
            Self::Unsigned(_) => field as f32,
            Self::Signed(_) => (field ^ half) as f32 - half as f32,
            Self::Centered(_) => field as f32 - half as f32,
            Self::BF16 => f32::from_bits(field << 16),
            Self::Float(format) => format.value(field, half),
        }
    }
}

#[inline(always)]
pub(super) fn field(bytes: &[u8], index: usize, bits: u32) -> u32 {
    if bits == 16 {
        return u16::from_le_bytes(bytes.as_chunks().0[index]).into();
    }
    let bit = index * bits as usize;
    u32::from(bytes[bit / 8]) >> (bit % 8) & ((1 << bits) - 1)
}

impl Minifloat {
    /// `sign` is the field's highest bit.
    #[inline]
    pub(super) fn is_finite(self, field: u32, sign: u32) -> bool {
        match self.specials {
            Specials::None => true,
            Specials::HighestExponent => field % sign < sign - (1 << self.mantissa_bits),
            Specials::AllOnes => field % sign != sign - 1,
            Specials::NegativeZero => field != sign,
        }
    }

    fn value(self, field: u32, sign: u32) -> f32 {
        let one = 1 << self.mantissa_bits;
        let (exponent, mantissa) = (field % sign / one, field % one);
        let magnitude = if self.is_finite(field, sign) {
            let step =
                f32::from_bits((127 + exponent.max(1) - self.bias - self.mantissa_bits) << 23);
            (exponent.min(1) * one + mantissa) as f32 * step
        } else if self.specials == Specials::HighestExponent && mantissa == 0 {
            f32::INFINITY
        } else {
            f32::NAN
        };
        if field >= sign { -magnitude } else { magnitude }
    }

    /// Widens the finite number in the highest `bits` bits of each lane.
    #[inline(always)]
    pub(super) fn widen<V: Integers>(self, lanes: V, bits: u32) -> V {
        let mask = ((1 << (bits - 1)) - 1) << (23 - self.mantissa_bits);
        let magnitude = lanes.shift_right(8 - self.exponent_bits) & V::from_bits(mask);
        let normal = magnitude.add_integers(V::from_bits((127 - self.bias) << 23));
        // A subnormal number lacks the leading one, and only for it is this the smaller.
        let least_normal = f32::from_bits((128 - self.bias) << 23);
        let subnormal = normal.mul_add(V::splat(2.0), V::splat(-least_normal));
        normal.at_most(subnormal) ^ lanes.sign_bit()
    }
}
