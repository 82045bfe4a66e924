//! Decompression that gives up on a small file of endless content.

use std::io::{self, Read, Take};

use flate2::read::MultiGzDecoder;

pub(super) const MAGIC: &[u8] = b"\x1f\x8b";

/// Edge lists shrink to a tenth or so; only one line over and over shrinks to a hundredth.
const DEFAULT_EXPANSION: u64 = 100;
/// Content up to this size may expand by any factor.
const FREE_TEXT_BYTES: u64 = 32 << 20;
/// A row of sorted ids does shrink that far, and an array is quicker to read.
const FREE_ARRAY_BYTES: u64 = 256 << 20;

pub(super) struct Decompressed<R> {
    /// The `Take` counts the compressed bytes.
    decoder: MultiGzDecoder<Take<R>>,
    produced: u64,
    free_bytes: u64,
    max_expansion: u64,
}

impl<R: Read> Decompressed<R> {
    pub fn new(input: R, max_expansion: Option<u64>) -> Self {
        let max_expansion = max_expansion.unwrap_or(DEFAULT_EXPANSION);
        let decoder = MultiGzDecoder::new(input.take(u64::MAX));
        Self { decoder, produced: 0, free_bytes: FREE_TEXT_BYTES, max_expansion }
    }
}

impl<R: Read> Read for Decompressed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        if self.produced == 0 && buffer[..count].first() == super::array::MAGIC.first() {
            self.free_bytes = FREE_ARRAY_BYTES;
        }
        self.produced += count as u64;
        let consumed = u64::MAX - self.decoder.get_ref().limit();
        let factor = self.max_expansion;
        if self.produced > consumed.saturating_mul(factor).max(self.free_bytes) {
            let problem = format!(
                "the file expands past the limit of {factor} times its size; \
                 if it is sound, decompress it first"
            );
            return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
        }
        Ok(count)
    }
}
