//! The checkpoint's index file: a sorted table of keys and values in LevelDB's layout.
//!
//! A footer points at an index block, whose values point at the data blocks. Every block is
//! followed by a compression byte and a checksum.

use std::borrow::Cow;

use buffa::encoding::encode_varint;

use super::checksum;
use crate::error::Fault;
use crate::proto::{take, varint};

const BLOCK_BYTES: usize = 64 << 10;
const FOOTER_BYTES: usize = 48;
const MAGIC: u64 = 0xdb47_7524_8b80_fb57;
const TRAILER_BYTES: usize = 5;
/// Snappy's longest copy writes 64 bytes for 3 that it reads.
const MAX_SNAPPY_RATIO: usize = 22;
/// Shared prefixes and compression let real indexes grow a few times over when they are read.
const MAX_EXPANSION: usize = 256;

pub(super) type Entry = (Vec<u8>, Vec<u8>);

/// Every key and value of the table, in the file's order.
pub(super) fn read(file: &[u8]) -> Result<Vec<Entry>, Fault> {
    let mut footer = match file.last_chunk::<FOOTER_BYTES>() {
        Some(footer) if footer.ends_with(&MAGIC.to_le_bytes()) => &footer[..],
        _ => return Err("it is cut short, or is no checkpoint index".into()),
    };
    let mut reader = Reader { file, budget: file.len().saturating_mul(MAX_EXPANSION) };
    let _metaindex = (varint(&mut footer)?, varint(&mut footer)?);
    let mut entries = Vec::new();
    for (_, handle) in reader.entries(footer)? {
        entries.extend(reader.entries(&handle)?);
    }
    Ok(entries)
}

/// The file for entries that are sorted by key.
pub(super) fn write(entries: &[Entry]) -> Vec<u8> {
    let (mut file, mut index) = (Vec::new(), Vec::new());
    let (mut first, mut bytes) = (0, 0);
    for (last, (key, value)) in entries.iter().enumerate() {
        bytes += key.len() + value.len();
        if bytes >= BLOCK_BYTES || last + 1 == entries.len() {
            index.push((key.clone(), write_block(&mut file, &entries[first..=last])));
            (first, bytes) = (last + 1, 0);
        }
    }
    let mut footer = [write_block(&mut file, &[]), write_block(&mut file, &index)].concat();
    footer.resize(FOOTER_BYTES - size_of_val(&MAGIC), 0);
    file.extend(footer.into_iter().chain(MAGIC.to_le_bytes()));
    file
}

/// Gives the block's handle. No key shares a prefix, so a search can start at any of them.
fn write_block(file: &mut Vec<u8>, entries: &[Entry]) -> Vec<u8> {
    let start = file.len();
    let mut restarts = if entries.is_empty() { vec![0] } else { Vec::new() };
    for (key, value) in entries {
        restarts.push((file.len() - start) as u32);
        [0, key.len(), value.len()].iter().for_each(|&len| encode_varint(len as u64, file));
        file.extend(key);
        file.extend(value);
    }
    file.extend(restarts.iter().chain(&[restarts.len() as u32]).flat_map(|at| at.to_le_bytes()));
    let mut handle = Vec::new();
    [start, file.len() - start].iter().for_each(|&len| encode_varint(len as u64, &mut handle));
    file.push(0);
    file.extend(checksum(&[&file[start..]]).to_le_bytes());
    handle
}

struct Reader<'a> {
    file: &'a [u8],
    /// How many more bytes we are willing to produce.
    budget: usize,
}

impl<'a> Reader<'a> {
    /// The entries of the block that `handle` (an offset and a size) points at.
    fn entries(&mut self, handle: &[u8]) -> Result<Vec<Entry>, Fault> {
        let block = self.block(handle)?;
        self.spend(block.len())?;
        let mut rest = without_restarts(&block).ok_or("a block is malformed")?;
        let mut entries = Vec::new();
        let mut key = Vec::new();
        while !rest.is_empty() {
            let [shared, fresh, value] =
                [varint(&mut rest)?, varint(&mut rest)?, varint(&mut rest)?];
            if shared > key.len() {
                return Err("a key is malformed".into());
            }
            self.spend(shared + size_of::<Entry>())?;
            key.truncate(shared);
            key.extend_from_slice(take(&mut rest, fresh)?);
            entries.push((key.clone(), take(&mut rest, value)?.to_vec()));
        }
        Ok(entries)
    }

    fn block(&self, mut handle: &[u8]) -> Result<Cow<'a, [u8]>, Fault> {
        let (offset, size) = (varint(&mut handle)?, varint(&mut handle)?);
        let mut rest = self.file;
        take(&mut rest, offset)?;
        let contents = take(&mut rest, size)?;
        let (compression, stored) = take(&mut rest, TRAILER_BYTES)?.split_at(1);
        if stored != checksum(&[contents, compression]).to_le_bytes() {
            return Err("a block fails its checksum".into());
        }
        match compression[0] {
            0 => Ok(Cow::Borrowed(contents)),
            1 => decompress(contents).map(Cow::Owned),
            other => Err(format!("a block uses the unknown compression {other}").into()),
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        self.budget = self.budget.checked_sub(bytes).ok_or("it expands beyond all reason")?;
        Ok(())
    }
}

fn decompress(contents: &[u8]) -> Result<Vec<u8>, Fault> {
    let malformed = |error: snap::Error| Fault::from(error.to_string());
    if snap::raw::decompress_len(contents).map_err(malformed)? / MAX_SNAPPY_RATIO > contents.len() {
        return Err("a compressed block claims an impossible size".into());
    }
    snap::raw::Decoder::new().decompress_vec(contents).map_err(malformed)
}

/// A block ends in a list of offsets for searching, and their count. We read it from the start.
fn without_restarts(block: &[u8]) -> Option<&[u8]> {
    let (rest, count) = block.split_last_chunk()?;
    let restarts = (u32::from_le_bytes(*count) as usize).checked_mul(size_of::<u32>())?;
    rest.get(..rest.len().checked_sub(restarts)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Appends a block with one restart point, and returns its handle.
    fn append_block(file: &mut Vec<u8>, entries: &[u8], snappy: bool) -> [u8; 2] {
        let mut contents = [entries, &[0, 0, 0, 0, 1, 0, 0, 0]].concat();
        if snappy {
            contents = snap::raw::Encoder::new().compress_vec(&contents).unwrap();
        }
        let handle = [file.len() as u8, contents.len() as u8];
        contents.push(snappy.into());
        file.extend(&contents);
        file.extend(checksum(&[&contents]).to_le_bytes());
        handle
    }

    fn table(entries: &[u8], snappy: bool) -> Vec<u8> {
        let mut file = Vec::new();
        let [offset, size] = append_block(&mut file, entries, snappy);
        let [offset, size] = append_block(&mut file, &[0, 1, 2, b'z', offset, size], false);
        let mut footer = vec![0, 0, offset, size];
        footer.resize(40, 0);
        [file, footer, MAGIC.to_le_bytes().to_vec()].concat()
    }

    #[test]
    fn keys_share_prefixes_in_plain_and_compressed_blocks() {
        for snappy in [false, true] {
            let entries = read(&table(b"\0\x04\x01biasA\x02\x01\x01nB", snappy)).unwrap();
            assert_eq!(entries, [(b"bias".into(), b"A".into()), (b"bin".into(), b"B".into())]);
        }
    }

    #[test]
    fn a_key_cannot_share_more_than_its_predecessor_has() {
        let fault = read(&table(b"\x03\x01\x01aA", false)).unwrap_err();
        assert_eq!(fault.to_string(), "a key is malformed");
    }
}
