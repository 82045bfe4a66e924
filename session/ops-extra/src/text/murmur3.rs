//! The 32-bit MurmurHash3, by which scikit-learn hashes features.

use ndtensor::DType;
use runtime::{Args, Context, Op, OpResult, Outputs};

use super::strings;

/// Hashes each string, or the bytes of each number.
#[derive(Debug)]
pub struct Murmur3 {
    pub seed: u32,
    /// Whether it gives i32, and not u32.
    pub is_signed: bool,
}

impl Op for Murmur3 {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let keys = args.tensor(0)?;
        let mut hashes =
            cx.alloc(if self.is_signed { DType::I32 } else { DType::U32 }, keys.shape())?;
        let places = hashes.as_bits_mut::<u32>()?.iter_mut();
        match keys.dtype() {
            DType::String => places.zip(strings(keys)?).for_each(|(to, key)| *to = self.hash(key)),
            dtype => {
                let keys = keys.as_bytes()?.chunks_exact(dtype.size());
                places.zip(keys).for_each(|(to, key)| *to = self.hash(key));
            }
        }
        Ok(hashes.into())
    }
}

impl Murmur3 {
    fn hash(&self, key: &[u8]) -> u32 {
        let scramble =
            |word: u32| word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        let (words, rest) = key.as_chunks::<4>();
        let hash = words.iter().fold(self.seed, |hash, &word| {
            let mixed = (hash ^ scramble(u32::from_le_bytes(word))).rotate_left(13);
            mixed.wrapping_mul(5).wrapping_add(0xe654_6b64)
        });
        let last = rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        let hash = hash ^ scramble(last) ^ key.len() as u32;
        let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
        let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
        hash ^ hash >> 16
    }
}
