//! Strings, which are bytes unless an op says otherwise.

pub mod binary;
pub mod cross;
pub mod csv;
pub mod edit;
pub mod format;
pub mod hash;
pub mod join;
pub mod murmur3;
pub mod numbers;
mod re2;
pub mod regex;
pub mod script;
pub mod split;
pub mod tokenize;
pub mod unicode;
pub mod words;

use ndtensor::{ByteString, DType, Tensor};
use runtime::{Context, OpResult};

#[inline]
pub fn strings(tensor: &Tensor) -> OpResult<&[ByteString]> {
    Ok(tensor.as_slice()?)
}

/// A tensor of the strings that `write` leaves, for each index, in one buffer that it finds empty.
pub(crate) fn build_strings(
    cx: &mut Context,
    shape: &[usize],
    mut write: impl FnMut(&mut Context, usize, &mut Vec<u8>) -> OpResult<()>,
) -> OpResult<Tensor> {
    let (mut result, mut text) = (cx.alloc(DType::String, shape)?, Vec::new());
    for (index, place) in result.as_mut_slice::<ByteString>()?.iter_mut().enumerate() {
        text.clear();
        write(cx, index, &mut text)?;
        cx.check_headroom(text.len())?;
        *place = text[..].into();
    }
    Ok(result)
}

/// [`build_strings`] for results that are at most a few times as long as the strings of `tensor`.
pub(crate) fn map_strings(
    cx: &mut Context,
    tensor: &Tensor,
    mut write: impl FnMut(&[u8], &mut Vec<u8>) -> OpResult<()>,
) -> OpResult<Tensor> {
    let texts = strings(tensor)?;
    build_strings(cx, tensor.shape(), |cx, index, text| {
        cx.check_headroom(texts[index].len())?;
        write(&texts[index], text)?;
        cx.count(DType::U8, &[text.len()]).map(drop)
    })
}

/// Appends to a string that could otherwise grow past the limits.
#[inline]
pub fn append(cx: &mut Context, text: &mut Vec<u8>, more: &[u8]) -> OpResult<()> {
    // The whole string is checked, and only its growth is counted.
    let before = cx.step_bytes;
    cx.count(DType::U8, &[text.len() + more.len()])?;
    cx.step_bytes = before + more.len();
    text.try_reserve(more.len())?;
    text.extend_from_slice(more);
    Ok(())
}

/// C's `isspace`, which unlike Rust's takes in the vertical tab.
#[inline]
fn is_blank(byte: &u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | b' ')
}

fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_blank(byte)).count()..]
}

fn trim(text: &[u8]) -> &[u8] {
    let text = trim_start(text);
    &text[..text.len() - text.iter().rev().take_while(|byte| is_blank(byte)).count()]
}

/// Whether a byte of UTF-8 continues a character.
#[inline]
fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}
