//! Copying a message without its large fields, at the level of the wire format.

use std::io::{self, BufReader, Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use buffa::bytes::{Buf, Bytes};
use ndtensor::{MappedFile, Result};

use crate::Source;

/// The decoder refuses deeper nesting anyway.
const MAX_DEPTH: usize = 128;
/// A varint may be padded, so a length can be filled in once its message has been written.
const LENGTH_BYTES: usize = 5;

/// The fields of a message that lead to payloads, by number.
pub struct Schema(pub &'static [(u64, Field)]);

/// What to do with a large field.
pub enum Field {
    /// Leave it in the file.
    Payload,
    /// Look inside.
    Message(&'static Schema),
}

/// An encoded message, for a decoder to read.
#[derive(Clone)]
pub struct Skimmed {
    rest: Bytes,
    /// Set for a copy, which no decoded field should keep alive.
    copy: Option<(Payloads, usize)>,
}

/// The fields that were left in the file. The decoded message has a marker in place of each.
#[derive(Clone, Default)]
pub struct Payloads {
    /// One byte for each payload, which is known by its address.
    markers: Bytes,
    /// Where the stand-in is in the copy, and the real bytes.
    places: Arc<[(usize, Source)]>,
}

impl Source {
    /// The message that these bytes hold. Whoever decodes it must pass every field that `schema`
    /// calls a payload through [`Payloads::get`].
    pub fn skim(&self, schema: &Schema) -> Result<(Skimmed, Payloads)> {
        let whole = |rest| (Skimmed { rest, copy: None }, Payloads::default());
        let Self::InFile(file, range) = self else { return self.read().map(whole) };
        let mut skimmer = Skimmer {
            input: BufReader::new(file.reader()),
            position: 0,
            copy: Vec::new(),
            payloads: Vec::new(),
        };
        if skimmer.skip(range.start).and_then(|()| skimmer.message(schema, range.end, 0)).is_err() {
            // It may be text. If it is broken, the decoder has the better message.
            drop(skimmer);
            return self.read().map(whole);
        }
        let Skimmer { copy, payloads, .. } = skimmer;
        let in_file = |(at, range)| (at, Self::InFile(file.clone(), range));
        let payloads = Payloads {
            markers: vec![0; payloads.len()].into(),
            places: payloads.into_iter().map(in_file).collect(),
        };
        Ok((Skimmed { copy: Some((payloads.clone(), copy.len())), rest: copy.into() }, payloads))
    }
}

impl Payloads {
    /// What a decoded field stands for: its payload if it is a marker, and otherwise itself.
    pub fn get(&self, field: Bytes) -> Source {
        let index = field.as_ptr().addr().wrapping_sub(self.markers.as_ptr().addr());
        match self.places.get(index) {
            Some((_, payload)) if !field.is_empty() => payload.clone(),
            _ => Source::InMemory(field),
        }
    }

    /// Puts its payload in a marker's place, in a message that is to be encoded again.
    pub fn restore(&self, field: &mut Bytes) -> Result<()> {
        *field = self.get(field.clone()).read()?;
        Ok(())
    }
}

impl From<Bytes> for Skimmed {
    fn from(rest: Bytes) -> Self {
        Self { rest, copy: None }
    }
}

impl Buf for Skimmed {
    #[inline]
    fn remaining(&self) -> usize {
        self.rest.len()
    }

    #[inline]
    fn chunk(&self) -> &[u8] {
        &self.rest
    }

    #[inline]
    fn advance(&mut self, count: usize) {
        self.rest.advance(count);
    }

    fn copy_to_bytes(&mut self, len: usize) -> Bytes {
        let before = self.rest.len();
        let field = self.rest.split_to(len);
        let Some((payloads, total)) = &self.copy else { return field };
        match payloads.places.binary_search_by_key(&(total - before), |&(at, _)| at) {
            Ok(index) => payloads.markers.slice(index..=index),
            Err(_) => Bytes::copy_from_slice(&field),
        }
    }
}

struct Skimmer<R> {
    input: BufReader<R>,
    position: usize,
    copy: Vec<u8>,
    payloads: Vec<(usize, Range<usize>)>,
}

impl<R: Read + Seek> Skimmer<R> {
    fn message(&mut self, schema: &Schema, end: usize, depth: usize) -> io::Result<()> {
        while self.position < end {
            let tag = self.varint()?;
            match tag & 7 {
                0 => self.varint().map(drop)?,
                1 => self.keep(8)?,
                5 => self.keep(4)?,
                2 => {
                    let field = schema.0.iter().find(|(number, _)| *number == tag >> 3);
                    self.delimited(field.map(|(_, field)| field), end, depth)?;
                }
                _ => return Err(malformed()),
            }
        }
        if self.position == end { Ok(()) } else { Err(malformed()) }
    }

    fn delimited(&mut self, field: Option<&Field>, limit: usize, depth: usize) -> io::Result<()> {
        let length_at = self.copy.len();
        let len = usize::try_from(self.varint()?).map_err(|_| malformed())?;
        let end =
            self.position.checked_add(len).filter(|&end| end <= limit).ok_or_else(malformed)?;
        let Some(field) = field.filter(|_| len >= MappedFile::MIN_LAZY_BYTES && depth < MAX_DEPTH)
        else {
            return self.keep(len);
        };
        let start = length_at + LENGTH_BYTES;
        self.copy.resize(start, 0);
        match field {
            Field::Message(schema) => self.message(schema, end, depth + 1)?,
            Field::Payload => {
                self.payloads.push((start, self.position..end));
                self.copy.push(0);
                self.skip(len)?;
            }
        }
        let len = u32::try_from(self.copy.len() - start).map_err(|_| malformed())?;
        for (index, byte) in self.copy[length_at..start].iter_mut().enumerate() {
            *byte = (len >> (7 * index)) as u8 & 0x7f | u8::from(index + 1 < LENGTH_BYTES) << 7;
        }
        Ok(())
    }

    /// Copies a varint, and gives its value.
    fn varint(&mut self) -> io::Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            self.keep(1)?;
            let byte = self.copy[self.copy.len() - 1];
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(malformed())
    }

    #[inline]
    fn keep(&mut self, len: usize) -> io::Result<()> {
        let start = self.copy.len();
        self.copy.try_reserve(len)?;
        self.copy.resize(start + len, 0);
        self.position += len;
        self.input.read_exact(&mut self.copy[start..])
    }

    fn skip(&mut self, len: usize) -> io::Result<()> {
        self.position += len;
        self.input.seek_relative(i64::try_from(len).map_err(|_| malformed())?)
    }
}

fn malformed() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

#[cfg(test)]
mod tests {
    use buffa::encoding::{decode_varint, encode_varint};

    use super::*;

    static TREE: Schema = Schema(&[(1, Field::Message(&TREE)), (2, Field::Payload)]);

    fn field(number: u64, contents: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode_varint(number << 3 | 2, &mut bytes);
        encode_varint(contents.len() as u64, &mut bytes);
        [&bytes, contents].concat()
    }

    fn skim(bytes: &[u8]) -> (Skimmed, Payloads) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Source::open(file.path(), true).unwrap().skim(&TREE).unwrap()
    }

    /// Decodes `len` bytes of a `TREE`, and encodes them again with their payloads.
    fn rebuild(input: &mut Skimmed, len: usize, payloads: &Payloads) -> Vec<u8> {
        let (left, mut bytes) = (input.remaining() - len, Vec::new());
        while input.remaining() > left {
            let number = decode_varint(input).unwrap() >> 3;
            let len = decode_varint(input).unwrap() as usize;
            let contents = match number {
                1 => rebuild(input, len, payloads),
                _ => payloads.get(input.copy_to_bytes(len)).read().unwrap().into(),
            };
            bytes.extend(field(number, &contents));
        }
        bytes
    }

    #[test]
    fn only_large_payloads_stay_in_the_file() {
        let large = |seed: u8| (0..20_000).map(|at| at as u8 ^ seed).collect::<Vec<_>>();
        let inner = [field(2, &large(1)), field(2, &[0]), field(3, &large(2))].concat();
        let message = [field(2, &[]), field(1, &field(1, &inner)), field(2, &large(3))].concat();
        let (mut skimmed, payloads) = skim(&message);
        let len = skimmed.remaining();
        assert!((20_000..20_100).contains(&len), "{len}");
        assert!(rebuild(&mut skimmed, len, &payloads) == message);
    }

    #[test]
    fn what_is_no_message_is_passed_on_whole() {
        let message = field(1, &field(2, &[7; 20_000]));
        for bytes in [&message[..19_000], b"node { name: 'x' }", &[0xff; 20]] {
            assert!(skim(bytes).0.chunk() == bytes);
        }
    }
}
