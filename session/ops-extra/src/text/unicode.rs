//! Strings to code points and back.

use ndtensor::{DType, Tensor};
use ops::util::narrow_indices;
use runtime::{Args, Context, Op, OpResult, Outputs, bail};

use super::{build_strings, map_strings, strings};
use crate::sparse::ragged::row_splits;

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Utf8,
    Utf16 {
        is_big_endian: bool,
    },
    Utf32 {
        is_big_endian: bool,
    },
    /// A byte is its code point, up to this one: ASCII and Latin-1.
    Bytes {
        last: u8,
    },
}

impl Encoding {
    /// Calls `visit` with the offset of each character, and the character unless it is malformed.
    fn decode(
        self,
        text: &[u8],
        visit: &mut dyn FnMut(usize, Option<char>) -> OpResult<()>,
    ) -> OpResult<()> {
        let mut offset = 0;
        let mut take = |len: usize, character| {
            offset += len;
            visit(offset - len, character)
        };
        let unit = |bytes: &[u8], is_big_endian: bool| {
            let push = |unit: u32, &byte: &u8| unit << 8 | u32::from(byte);
            if is_big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
        };
        match self {
            Self::Utf8 => text.utf8_chunks().try_for_each(|chunk| {
                chunk.valid().chars().try_for_each(|valid| take(valid.len_utf8(), Some(valid)))?;
                if chunk.invalid().is_empty() { Ok(()) } else { take(chunk.invalid().len(), None) }
            }),
            Self::Utf16 { is_big_endian } => {
                let units = text.chunks_exact(2).map(|pair| unit(pair, is_big_endian) as u16);
                for character in char::decode_utf16(units).map(Result::ok) {
                    take(2 * character.map_or(1, char::len_utf16), character)?;
                }
                if text.len().is_multiple_of(2) { Ok(()) } else { take(1, None) }
            }
            Self::Utf32 { is_big_endian } => text.chunks(4).try_for_each(|bytes| {
                take(
                    bytes.len(),
                    char::from_u32(unit(bytes, is_big_endian)).filter(|_| bytes.len() == 4),
                )
            }),
            Self::Bytes { last } => {
                text.iter().try_for_each(|&byte| take(1, (byte <= last).then_some(byte.into())))
            }
        }
    }

    /// Only the big-endian forms and UTF-8 are ever asked for.
    fn encode(self, character: char, text: &mut Vec<u8>) {
        match self {
            Self::Utf16 { .. } => text.extend(
                character.encode_utf16(&mut [0; 2]).iter().flat_map(|unit| unit.to_be_bytes()),
            ),
            Self::Utf32 { .. } => text.extend(u32::from(character).to_be_bytes()),
            Self::Utf8 | Self::Bytes { .. } => {
                text.extend(character.encode_utf8(&mut [0; 4]).bytes())
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum OnError {
    Fail,
    Skip,
    Replace(char),
}

#[derive(Clone, Copy, Debug)]
pub struct Errors {
    pub action: OnError,
    /// Whether the control characters below the space count as errors.
    pub include_controls: bool,
}

impl Errors {
    fn mend(self, character: Option<char>) -> OpResult<Option<char>> {
        match (character.filter(|&valid| !self.include_controls || valid >= ' '), self.action) {
            (Some(valid), _) | (None, OnError::Replace(valid)) => Ok(Some(valid)),
            (None, OnError::Skip) => Ok(None),
            (None, OnError::Fail) => bail!("the text holds what is not a valid character"),
        }
    }
}

/// Results: where each string's code points start, the code points, and their offsets in bytes.
#[derive(Debug)]
pub struct DecodeUnicode {
    pub from: Encoding,
    pub errors: Errors,
    pub splits: DType,
}

impl Op for DecodeUnicode {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (mut ends, mut codes, mut offsets) = (vec![0], Vec::new(), Vec::new());
        for text in strings(args.tensor(0)?)? {
            cx.reserve(DType::I64, &[text.len()])?;
            self.from.decode(text, &mut |offset, character| {
                if let Some(character) = self.errors.mend(character)? {
                    codes.push(character as i32);
                    offsets.push(offset as i64);
                }
                Ok(())
            })?;
            ends.push(codes.len() as i64);
        }
        let splits = narrow_indices(cx, Tensor::vector(ends), self.splits)?;
        Ok([splits, Tensor::vector(codes), Tensor::vector(offsets)].into())
    }
}

/// Operands: code points, and where those of each string start.
#[derive(Debug)]
pub struct EncodeUnicode {
    pub to: Encoding,
    pub errors: Errors,
}

impl Op for EncodeUnicode {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let codes = args.tensor(0)?.as_slice::<i32>()?;
        let splits = row_splits(args.tensor(1)?, codes.len())?;
        let texts = build_strings(cx, &[splits.len() - 1], |_, row, text| {
            for &code in &codes[splits[row]..splits[row + 1]] {
                let character = self.errors.mend(char::from_u32(code as u32))?;
                character.into_iter().for_each(|character| self.to.encode(character, text));
            }
            Ok(())
        })?;
        Ok(texts.into())
    }
}

#[derive(Debug)]
pub struct Transcode {
    pub from: Encoding,
    pub to: Encoding,
    pub errors: Errors,
}

impl Op for Transcode {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let texts = map_strings(cx, args.tensor(0)?, |text, result| {
            self.from.decode(text, &mut |_, character| {
                let character = self.errors.mend(character)?;
                character.into_iter().for_each(|character| self.to.encode(character, result));
                Ok(())
            })
        })?;
        Ok(texts.into())
    }
}
