//! Integer arithmetic on the bits of a vector, for quantised kernels.
//!
//! The defaults are loops over the lanes, which the compiler turns into vector instructions.

#![allow(unsafe_code)]

use super::{MAX_LANES, Vector};

/// A vector whose lanes are taken as `i32`. Arithmetic wraps.
pub(crate) trait Integers: Vector {
    #[inline(always)]
    fn splat_integer(value: i32) -> Self {
        Self::from_bits(value as u32)
    }

    /// Loads the start of a slice. Lanes past its end are zero.
    #[inline(always)]
    fn read_integers(source: &[i32]) -> Self {
        Self::read(bytemuck::cast_slice(source))
    }

    /// Converts floats with whole values that fit.
    #[inline(always)]
    fn floats_to_integers(self) -> Self {
        lanewise(self, self, |lane, _| f32::from_bits(lane as u32) as i32)
    }

    #[inline(always)]
    fn add_integers(self, other: Self) -> Self {
        lanewise(self, other, i32::wrapping_add)
    }

    #[inline(always)]
    fn mul_integers(self, other: Self) -> Self {
        lanewise(self, other, i32::wrapping_mul)
    }

    #[inline(always)]
    fn integers_to_floats(self) -> Self {
        lanewise(self, self, |lane, _| (lane as f32).to_bits() as i32)
    }

    /// Adds to each lane the dot product of the same lane's parts in `left` and `right`: four
    /// unsigned by four signed bytes on x86-64, and two by two `i16` at the other levels. With AVX2,
    /// the sum of the first two products, and that of the last two, saturates as an `i16`.
    ///
    /// # Safety
    /// With AVX-512, the processor must have VNNI.
    #[inline(always)]
    unsafe fn add_dot_products(self, left: Self, right: Self) -> Self {
        self.add_half_products(left, right)
    }

    /// Adds to each lane the dot product of two by two `i16`.
    #[inline(always)]
    fn add_half_products(self, left: Self, right: Self) -> Self {
        let dot =
            |a: i32, b: i32| i32::from(a as i16) * i32::from(b as i16) + (a >> 16) * (b >> 16);
        self.add_integers(lanewise(left, right, dot))
    }

    /// The same vector, hidden from the compiler. It would regroup sums of integers until they fit no
    /// register.
    #[inline(always)]
    fn opaque(self) -> Self {
        self
    }

    /// `bits` is below 32, as it is for [`Self::shift_right`].
    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        lanewise(self, self, |lane, _| lane << bits)
    }

    /// Keeps the sign.
    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        lanewise(self, self, |lane, _| lane >> bits)
    }

    /// Adds to each lane the dot product of four small unsigned bytes and four signed ones. The sums
    /// are in the level's own form until [`Self::total_small_products`]: with AVX2 that is two `i16`,
    /// which hold eight such products of 4-bit numbers. Only AVX-512 takes bytes above 127.
    ///
    /// # Safety
    /// The level must [have dot products of bytes](super::Level::has_byte_products).
    #[inline(always)]
    unsafe fn add_small_products(self, unsigned: Self, signed: Self) -> Self {
        let dot = |a: i32, b: i32| {
            let pairs = a.to_ne_bytes().into_iter().zip(b.to_ne_bytes());
            pairs.map(|(a, b)| i32::from(a) * i32::from(b as i8)).sum()
        };
        self.add_integers(lanewise(unsigned, signed, dot))
    }

    #[inline(always)]
    fn total_small_products(self) -> Self {
        self
    }

    /// Widens the unsigned bytes at the start of a slice. Lanes past its end are zero.
    #[inline(always)]
    fn read_bytes(source: &[u8]) -> Self {
        let mut bytes = [0; MAX_LANES];
        match source.get(..Self::LANES) {
            Some(whole) => bytes[..Self::LANES].copy_from_slice(whole),
            None => bytes[..source.len()].copy_from_slice(source),
        }
        let mut lanes = [0.0; MAX_LANES];
        for i in 0..Self::LANES {
            lanes[i] = f32::from_bits(bytes[i].into());
        }
        Self::read(&lanes)
    }

    /// Each lane's low byte, and then anything.
    #[inline(always)]
    fn low_bytes(self) -> [u8; MAX_LANES] {
        let (lanes, mut bytes) = (self.to_array(), [0; MAX_LANES]);
        for i in 0..Self::LANES {
            bytes[i] = lanes[i].to_bits() as u8;
        }
        bytes
    }

    /// Stores each lane's low byte to the start of a slice. Lanes past its end are dropped.
    #[inline(always)]
    fn write_bytes(self, target: &mut [u8]) {
        let bytes = self.low_bytes();
        match target.get_mut(..Self::LANES) {
            Some(whole) => whole.copy_from_slice(&bytes[..Self::LANES]),
            None => target.copy_from_slice(&bytes[..target.len()]),
        }
    }
}

#[inline(always)]
fn lanewise<V: Vector>(a: V, b: V, function: impl Fn(i32, i32) -> i32) -> V {
    let (mut a, b) = (a.to_array(), b.to_array());
    for i in 0..V::LANES {
        a[i] = f32::from_bits(function(a[i].to_bits() as i32, b[i].to_bits() as i32) as u32);
    }
    V::read(&a)
}
