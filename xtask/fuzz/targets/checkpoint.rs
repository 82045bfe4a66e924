//! Checkpoints. The input is the length of the index in two bytes, the index, and the one shard.

#![no_main]

use std::fs;
use std::ops::Range;

use tensorill_tensorflow::Reader;

const FOOTER_BYTES: usize = 48;
/// A block is followed by its kind of compression, and a checksum.
const TRAILER_BYTES: usize = 5;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&len, rest)) = bytes.split_first_chunk() else { return };
    let (index, shard) = rest.split_at(rest.len().min(u16::from_le_bytes(len).into()));
    let mut index = index.to_vec();
    mend_checksums(&mut index);

    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("variables");
    fs::write(prefix.with_extension("index"), index).unwrap();
    fs::write(prefix.with_extension("data-00000-of-00001"), shard).unwrap();
    let reader = Reader::new().max_expansion(tensorill_fuzz::MAX_BYTES);
    if let Ok(checkpoint) = reader.checkpoint(prefix) {
        for name in checkpoint.names() {
            _ = (checkpoint.describe(name), checkpoint.tensor(name));
        }
    }
});

/// Without this, hardly a changed index would get past its checksums. A small index has one block
/// of data, which ends where the footer's first block starts.
fn mend_checksums(index: &mut [u8]) -> Option<()> {
    let mut footer = index.last_chunk::<FOOTER_BYTES>()?.iter();
    let mut varint = || {
        let len = footer.as_slice().iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
        let groups = footer.by_ref().take(len).enumerate();
        Some(groups.map(|(at, byte)| usize::from(byte & 0x7f) << (7 * at)).sum::<usize>())
    };
    let [after_data, _, start, len] = [varint()?, varint()?, varint()?, varint()?];
    mend(index, 0..after_data.checked_sub(TRAILER_BYTES)?)?;
    mend(index, start..start + len)
}

fn mend(index: &mut [u8], block: Range<usize>) -> Option<()> {
    let checksum = crc32c::crc32c(index.get(block.start..=block.end)?);
    let masked = checksum.rotate_right(15).wrapping_add(0xa282_ead8);
    index.get_mut(block.end + 1..block.end + TRAILER_BYTES)?.copy_from_slice(&masked.to_le_bytes());
    Some(())
}
