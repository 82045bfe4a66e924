//! The protobuf messages, and decoding and encoding them within bounds.

use buffa::bytes::Bytes;
use buffa::text::{ParseError, ParseErrorKind, TextFormat};
use buffa::{DecodeOptions, Message};
use tensorill_protobuf::{Field, Schema, Skimmed};

use crate::error::Fault;

pub(crate) use graph::*;

#[allow(clippy::all, dead_code, unused_imports)]
mod graph {
    include!("proto/generated/graph.rs");
}

#[allow(clippy::all, dead_code, unused_imports)]
pub(crate) mod data {
    include!("proto/generated/data.rs");
}

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

// The ways to `TensorProto::tensor_content`, which stays in the file.
pub(crate) static SAVED_MODEL: Schema = Schema(&[(2, Field::Message(&META_GRAPH))]);
static META_GRAPH: Schema = Schema(&[(2, Field::Message(&GRAPH))]);
pub(crate) static GRAPH: Schema =
    Schema(&[(1, Field::Message(&NODE)), (2, Field::Message(&LIBRARY))]);
static LIBRARY: Schema = Schema(&[(1, Field::Message(&FUNCTION))]);
static FUNCTION: Schema = Schema(&[(3, Field::Message(&NODE))]);
static NODE: Schema = Schema(&[(5, Field::Message(&ATTR_ENTRY))]);
static ATTR_ENTRY: Schema = Schema(&[(2, Field::Message(&ATTR_VALUE))]);
static ATTR_VALUE: Schema = Schema(&[(8, Field::Message(&TENSOR))]);
static TENSOR: Schema = Schema(&[(4, Field::Payload)]);

/// A binary graph meets a control character within its first node: the tag of the op's name.
pub(crate) fn is_binary(file: &[u8]) -> bool {
    file.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

pub(crate) fn decode_text_file<M: TextFormat + Default>(file: &[u8]) -> Result<M, Fault> {
    let text = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
    decode_text(str::from_utf8(text).map_err(|error| error.to_string())?)
}

/// The message's `bytes` fields share the buffer.
pub(crate) fn decode_binary<M: Message>(bytes: Bytes) -> Result<M, Fault> {
    let len = bytes.len();
    decode_skimmed(bytes.into(), len)
}

pub(crate) fn decode_skimmed<M: Message>(mut bytes: Skimmed, file_len: usize) -> Result<M, Fault> {
    let options = DecodeOptions::new().with_element_memory_limit(memory_budget(file_len));
    options.decode(&mut bytes).map_err(|error| match error {
        buffa::DecodeError::UnexpectedEof => "it ends in the middle of a field".into(),
        other => other.to_string().into(),
    })
}

pub(crate) fn decode_text<M: TextFormat + Default>(text: &str) -> Result<M, Fault> {
    buffa::text::decode_from_str_with_element_memory_limit(text, memory_budget(text.len()))
        .map_err(|error| describe(&error, text))
}

pub(crate) fn encode_binary(message: &impl Message) -> Result<Vec<u8>, Fault> {
    message.try_encode_to_vec().map_err(|_| "it is larger than protobuf's limit of 2 GiB".into())
}

/// Reads a length from the front of `bytes`.
pub(crate) fn varint(bytes: &mut &[u8]) -> Result<usize, Fault> {
    let value = buffa::encoding::decode_varint(bytes).ok();
    Ok(value.and_then(|value| value.try_into().ok()).ok_or("a length is malformed")?)
}

/// Cuts `count` bytes off the front of `bytes`.
pub(crate) fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Result<&'a [u8], Fault> {
    Ok(bytes.split_off(..count).ok_or("it is cut short")?)
}

/// What the decoded lists may occupy. A graph of tiny nodes takes about eight times its file.
fn memory_budget(file_bytes: usize) -> usize {
    file_bytes.saturating_mul(16).clamp(32 << 20, 2 << 30)
}

fn describe(error: &ParseError, text: &str) -> Fault {
    let ParseError { line, col, kind, .. } = error;
    let place = format!("line {line}, column {col}");
    if !matches!(kind, ParseErrorKind::UnknownField | ParseErrorKind::UnknownEnumValue) {
        return format!("{place}: {kind}").into();
    }
    let line = text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
    let rest = line.chars().skip(col.saturating_sub(1) as usize);
    let word: String = rest.take_while(|c| c.is_alphanumeric() || *c == '_').take(80).collect();
    format!("{place}: {kind} `{word}`").into()
}
