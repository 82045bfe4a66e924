//! Measuring, cutting and recasing one string at a time.

use ndtensor::{DType, Tensor};
use ops::movement::broadcast_to;
use ops::util::{broadcast_shapes, index_tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

use super::{append, build_strings, is_continuation, map_strings, strings, trim};

/// What positions and lengths count.
#[derive(Clone, Copy, Debug)]
pub enum Unit {
    Byte,
    Utf8Char,
}

impl Unit {
    fn count(self, text: &[u8]) -> usize {
        match self {
            Self::Byte => text.len(),
            Self::Utf8Char => text.iter().filter(|&&byte| !is_continuation(byte)).count(),
        }
    }

    /// The number of bytes in the first `count` units, or in all if there are fewer.
    fn bytes_in(self, text: &[u8], count: usize) -> usize {
        let mut starts = (0..text.len()).filter(|&at| at == 0 || !is_continuation(text[at]));
        match self {
            Self::Byte => count.min(text.len()),
            Self::Utf8Char => starts.nth(count).unwrap_or(text.len()),
        }
    }
}

#[derive(Debug)]
pub struct StringLength(pub Unit);

impl Op for StringLength {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let texts = args.tensor(0)?;
        let lengths = strings(texts)?.iter().map(|text| self.0.count(text) as i64);
        Ok(index_tensor(cx, DType::I32, texts.shape(), lengths)?.into())
    }
}

/// Operands, which broadcast: strings, positions and lengths. A negative position counts from the
/// end.
#[derive(Debug)]
pub struct Substring(pub Unit);

impl Op for Substring {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [texts, positions, lengths] = args.tensors()?;
        let fits = positions.shape() == lengths.shape();
        ensure!(fits, "the positions and the lengths differ in shape");
        ensure!(positions.dtype().is_integer(), "positions cannot be {}", positions.dtype());
        let shape = broadcast_shapes(texts.shape(), positions.shape())?;
        let texts = broadcast_to(cx, texts, &shape)?;
        let mut spread = |numbers: &Tensor| broadcast_to(cx, &numbers.cast(DType::I64)?, &shape);
        let (positions, lengths) = (spread(positions)?, spread(lengths)?);
        let (texts, positions, lengths) =
            (strings(&texts)?, positions.as_slice()?, lengths.as_slice()?);
        let parts = build_strings(cx, &shape, |cx, at, part| {
            append(cx, part, self.cut(&texts[at], positions[at], lengths[at])?)
        })?;
        Ok(parts.into())
    }
}

impl Substring {
    fn cut<'a>(&self, text: &'a [u8], position: i64, len: i64) -> OpResult<&'a [u8]> {
        let count = self.0.count(text);
        let start = if position < 0 { position + count as i64 } else { position };
        let Some(start) = usize::try_from(start).ok().filter(|&start| start <= count) else {
            bail!("the position {position} is out of range for a string of length {count}");
        };
        let rest = &text[self.0.bytes_in(text, start)..];
        // TensorFlow takes a negative number of bytes for all the rest.
        let if_negative = if matches!(self.0, Unit::Byte) { usize::MAX } else { 0 };
        Ok(&rest[..self.0.bytes_in(rest, usize::try_from(len).unwrap_or(if_negative))])
    }
}

/// Drops the blanks at either end.
#[derive(Debug)]
pub struct Strip;

impl Op for Strip {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let stripped = map_strings(cx, args.tensor(0)?, |text, result| {
            result.extend_from_slice(trim(text));
            Ok(())
        })?;
        Ok(stripped.into())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Recase {
    pub upper: bool,
    /// If not, only ASCII letters change.
    pub is_utf8: bool,
}

impl Op for Recase {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let recased = map_strings(cx, args.tensor(0)?, |text, result| {
            self.write(text, result);
            Ok(())
        })?;
        Ok(recased.into())
    }
}

impl Recase {
    pub fn write(self, text: &[u8], result: &mut Vec<u8>) {
        if self.is_utf8 && !text.is_ascii() {
            let text = String::from_utf8_lossy(text);
            result
                .extend(if self.upper { text.to_uppercase() } else { text.to_lowercase() }.bytes());
        } else if self.upper {
            result.extend(text.iter().map(u8::to_ascii_uppercase));
        } else {
            result.extend(text.iter().map(u8::to_ascii_lowercase));
        }
    }
}
