//! The hash functions by which TensorFlow puts strings in buckets. Models rely on every bit.

use std::hash::Hasher;
use std::num::{NonZero, Wrapping as W};

use ndtensor::{ByteString, DType};
use runtime::{Args, Context, Op, OpResult, Outputs, ensure};

use super::strings;

#[derive(Clone, Copy, Debug)]
pub enum Hash {
    /// MurmurHash64A, with TensorFlow's seed.
    Murmur,
    /// FarmHash's `Fingerprint64`.
    Farm,
    /// SipHash-2-4 with this key.
    Sip([u64; 2]),
}

impl Hash {
    #[inline]
    pub fn of(self, bytes: &[u8]) -> u64 {
        match self {
            Self::Murmur => murmur(bytes),
            Self::Farm => farm(bytes),
            Self::Sip([first, second]) => {
                // Unlike what replaces it, this one is documented to be SipHash-2-4.
                #[allow(deprecated)]
                let mut hasher = std::hash::SipHasher::new_with_keys(first, second);
                hasher.write(bytes);
                hasher.finish()
            }
        }
    }
}

#[derive(Debug)]
pub struct HashToBucket {
    pub hash: Hash,
    pub buckets: NonZero<u64>,
}

impl Op for HashToBucket {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let texts = args.tensor(0)?;
        let bucket = |text: &ByteString| (self.hash.of(text) % self.buckets) as i64;
        Ok(cx.collect(texts.shape(), strings(texts)?.iter().map(bucket))?.into())
    }
}

/// Eight bytes for each row of a tensor of any dtype. Operand 1 names the method.
#[derive(Debug)]
pub struct Fingerprint;

impl Op for Fingerprint {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, method] = args.tensors()?;
        let method = method.to_scalar::<ByteString>()?;
        ensure!(*method == *b"farmhash64", "the method {method:?} is not supported");
        ensure!(data.rank() > 0, "a scalar has no rows");
        let rows = data.shape()[0];
        let print = |bytes: &[u8]| farm(bytes).to_le_bytes();
        let of_strings: Vec<u8>;
        let bytes = if data.dtype() == DType::String {
            of_strings = strings(data)?.iter().flat_map(|text| print(text)).collect();
            if data.len() == rows {
                return Ok(cx.collect(&[rows, 8], of_strings)?.into());
            }
            &of_strings
        } else {
            data.as_bytes()?
        };
        let len = bytes.len() / rows.max(1);
        Ok(cx
            .collect(&[rows, 8], (0..rows).flat_map(|row| print(&bytes[row * len..][..len])))?
            .into())
    }
}

const MURMUR_FACTOR: u64 = 0xc6a4_a793_5bd1_e995;

fn murmur(bytes: &[u8]) -> u64 {
    const SEED: u64 = 0xde_cafc_affe;
    let times = |x: u64| x.wrapping_mul(MURMUR_FACTOR);
    let (words, tail) = bytes.as_chunks();
    let mut hash = words.iter().fold(SEED ^ times(bytes.len() as u64), |hash, word| {
        times(hash ^ times(fold(times(u64::from_le_bytes(*word)))))
    });
    if !tail.is_empty() {
        hash = times(hash ^ tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
    fold(times(fold(hash)))
}

/// The hash of a pair of hashes, as feature crosses take it.
pub fn chain(first: u64, second: u64) -> u64 {
    let times = |x: u64| x.wrapping_mul(MURMUR_FACTOR);
    fold(times(fold(times(first ^ MURMUR_FACTOR ^ times(fold(times(second)))))))
}

#[inline]
fn fold(word: u64) -> u64 {
    word ^ (word >> 47)
}

/// FarmHash's arithmetic wraps throughout.
type Word = W<u64>;

const K0: Word = W(0xc3a5_c85c_97cb_3127);
const K1: Word = W(0xb492_b66f_be98_f273);
const K2: Word = W(0x9ae1_6a3b_2f90_404f);

#[inline]
fn word<const N: usize>(bytes: &[u8], at: usize) -> Word {
    let mut little_endian = [0; 8];
    little_endian[..N].copy_from_slice(&bytes[at..at + N]);
    W(u64::from_le_bytes(little_endian))
}

#[inline]
fn rotate(word: Word, bits: u32) -> Word {
    W(word.0.rotate_right(bits))
}

#[inline]
fn mix(u: Word, v: Word, factor: Word) -> Word {
    let a = W(fold(((u ^ v) * factor).0));
    W(fold(((v ^ a) * factor).0)) * factor
}

#[inline]
fn farm(bytes: &[u8]) -> u64 {
    let (len, at) = (bytes.len(), |at| word::<8>(bytes, at));
    let (size, factor) = (W(len as u64), K2 + W(2 * len as u64));
    // The first and last 16 bytes, which strings of 17 to 64 bytes start with.
    let ends = |k| {
        let (a, b, c, d) = (at(0) * k, at(8), at(len - 8) * factor, at(len - 16) * K2);
        let y = rotate(a + b, 43) + rotate(c, 30) + d;
        (a, y, mix(y, a + rotate(b + K2, 18) + c, factor))
    };
    let hash = match len {
        0 => K2,
        1..4 => {
            let byte = |at| word::<1>(bytes, at);
            let (y, z) = (byte(0) + (byte(len / 2) << 8), size + (byte(len - 1) << 2));
            W(fold(((y * K2) ^ (z * K0)).0)) * K2
        }
        4..8 => mix(size + (word::<4>(bytes, 0) << 3), word::<4>(bytes, len - 4), factor),
        8..=16 => {
            let (a, b) = (at(0) + K2, at(len - 8));
            mix(rotate(b, 37) * factor + a, (rotate(a, 25) + b) * factor, factor)
        }
        17..=32 => ends(K1).2,
        33..=64 => {
            let ((a, y, z), e, f) = (ends(K2), at(16) * factor, at(24));
            let (g, h) = ((y + at(len - 32)) * factor, (z + at(len - 24)) * factor);
            mix(rotate(e + f, 43) + rotate(g, 30) + h, e + rotate(f + a, 18) + g, factor)
        }
        _ => farm_long(bytes),
    };
    hash.0
}

/// The state that takes in long strings, 64 bytes at a time.
#[derive(Default)]
struct Blocks {
    x: Word,
    y: Word,
    z: Word,
    v: [Word; 2],
    w: [Word; 2],
}

impl Blocks {
    fn absorb(&mut self, block: &[u8], factor: Word, weight: Word) {
        let at = |at| word::<8>(block, at);
        let half = |start: usize, a: Word, b: Word| {
            let a = a + at(start);
            let sum = a + at(start + 8) + at(start + 16);
            [sum + at(start + 24), rotate(b + a + at(start + 24), 21) + rotate(sum, 44) + a]
        };
        let Self { x, y, z, v, w } = *self;
        let x = (rotate(x + y + v[0] + at(8), 37) * factor) ^ (w[1] * weight);
        let y = rotate(y + v[1] + at(48), 42) * factor + v[0] * weight + at(40);
        let z = rotate(z + w[0], 33) * factor;
        let (v, w) = (half(0, v[1] * factor, x + w[0]), half(32, z + w[1], y + at(16)));
        *self = Self { x: z, y, z: x, v, w };
    }
}

fn farm_long(bytes: &[u8]) -> Word {
    const SEED: Word = W(81);
    let y = SEED * K1 + W(113);
    let z = W(fold((y * K2 + W(113)).0)) * K2;
    let mut state = Blocks { x: SEED * K2 + word::<8>(bytes, 0), y, z, ..Blocks::default() };
    let last = bytes.len() - 1;
    bytes[..last].chunks_exact(64).for_each(|block| state.absorb(block, K1, W(1)));

    let factor = K1 + ((state.z & W(0xff)) << 1);
    state.w[0] += W(last as u64 % 64);
    state.v[0] += state.w[0];
    state.w[0] += state.v[0];
    state.absorb(&bytes[bytes.len() - 64..], factor, W(9));
    let Blocks { x, y, z, v, w } = state;
    mix(mix(v[0], w[0], factor) + W(fold(y.0)) * K0 + z, mix(v[1], w[1], factor) + x, factor)
}
