//! Splitting strings into tokens.

use ndtensor::{ByteString, DType, Tensor};
use ops::util::expect_rank;
use runtime::{Args, Context, Op, OpResult, Outputs};

use super::{is_blank, strings, trim_start};

/// How a separator cuts a string.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// At each of its bytes, or between all bytes if it has none. An empty string has no tokens.
    AnyByte { skips_empty: bool },
    /// Where all of it stands, or at each run of blanks if it is empty, at most so many times.
    Whole {
        most: usize,
        /// Whether an empty string is a token, and so an empty rest after the last cut at blanks.
        keeps_empty_rest: bool,
    },
}

impl Cut {
    fn split(self, mut text: &[u8], separator: &[u8], tokens: &mut Vec<ByteString>) {
        match self {
            Self::AnyByte { .. } if separator.is_empty() || text.is_empty() => {
                tokens.extend(text.chunks(1).map(ByteString::from));
            }
            Self::AnyByte { skips_empty } => {
                let pieces = text.split(|byte| separator.iter().any(|cut| cut == byte));
                tokens.extend(
                    pieces.filter(|piece| !(skips_empty && piece.is_empty())).map(ByteString::from),
                );
            }
            Self::Whole { keeps_empty_rest: false, .. } if text.is_empty() => {}
            Self::Whole { most, keeps_empty_rest } if separator.is_empty() && most > 0 => {
                for _ in 0..most {
                    text = trim_start(text);
                    if text.is_empty() {
                        return;
                    }
                    let (token, rest) =
                        text.split_at(text.iter().position(is_blank).unwrap_or(text.len()));
                    tokens.push(token.into());
                    text = rest;
                }
                let rest =
                    Some(trim_start(text)).filter(|rest| keeps_empty_rest || !rest.is_empty());
                tokens.extend(rest.map(ByteString::from));
            }
            Self::Whole { most, .. } => {
                for _ in 0..most {
                    let is_cut = |part: &[u8]| part[0] == separator[0] && part == separator;
                    let Some(at) = text.windows(separator.len()).position(is_cut) else { break };
                    tokens.push(text[..at].into());
                    text = &text[at + separator.len()..];
                }
                tokens.push(text.into());
            }
        }
    }

    /// All tokens of operand 0 by operand 1, and how many each string has.
    fn tokens(self, args: &Args, cx: &mut Context) -> OpResult<(Vec<ByteString>, Vec<usize>)> {
        let (texts, separator) =
            (strings(args.tensor(0)?)?, args.tensor(1)?.to_scalar::<ByteString>()?);
        let (mut tokens, mut counts) = (Vec::new(), Vec::with_capacity(texts.len()));
        for text in texts {
            let before = (tokens.len(), cx.step_bytes);
            // At worst each byte is a token. Afterwards only those that there are count.
            cx.reserve(DType::String, &[text.len() + 1])?;
            self.split(text, &separator, &mut tokens);
            counts.push(tokens.len() - before.0);
            cx.step_bytes = before.1 + (tokens.len() - before.0) * size_of::<ByteString>();
        }
        Ok((tokens, counts))
    }
}

/// Operands: a vector of strings and a separator. Gives a sparse matrix with a row for each string.
#[derive(Debug)]
pub struct SplitToSparse(pub Cut);

impl Op for SplitToSparse {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        expect_rank(args.tensor(0)?, 1, "the strings")?;
        let (tokens, counts) = self.0.tokens(args, cx)?;
        let places =
            (0..).zip(&counts).flat_map(|(row, &count)| (0..count as i64).map(move |at| [row, at]));
        let indices = cx.collect(&[tokens.len(), 2], places.flatten())?;
        let shape = [counts.len(), counts.iter().copied().max().unwrap_or(0)];
        let shape = cx.collect(&[2], shape.map(|size| size as i64))?;
        Ok([indices, Tensor::vector(tokens), shape].into())
    }
}

/// Operands: strings and a separator. Gives the tokens along a new last axis, padded with empty
/// strings, and the number of each string's tokens.
#[derive(Debug)]
pub struct SplitToDense(pub Cut);

impl Op for SplitToDense {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let ((tokens, counts), shape) = (self.0.tokens(args, cx)?, args.tensor(0)?.shape());
        let width = counts.iter().copied().max().unwrap_or(0);
        let mut padded = cx.zeros(DType::String, &[shape, &[width]].concat())?;
        let mut tokens = tokens.into_iter();
        for (row, &count) in padded.as_mut_slice()?.chunks_mut(width.max(1)).zip(&counts) {
            row[..count].iter_mut().zip(&mut tokens).for_each(|(place, token)| *place = token);
        }
        Ok([padded, cx.collect(shape, counts.iter().map(|&count| count as i64))?].into())
    }
}
