//! The entries for tensors of strings, which come out with lengths and not with a closing NUL.

use std::ffi::CStr;

use crate::border::{Array, ArrayOf};
use crate::status::{Result, Status};
use crate::value::Value;

pub fn fill(value: &Value, texts: ArrayOf<&CStr>, count: usize) -> Result {
    let mut strings = value.tensor()?.strings()?;
    check_count(&strings, count)?;
    *strings = texts.items::<&CStr>(count)?.iter().map(|text| text.to_bytes().into()).collect();
    Ok(())
}

pub fn total_len(value: &Value) -> Result<usize> {
    Ok(value.tensor()?.strings()?.iter().map(Vec::len).sum())
}

/// Writes all the strings one after another, and where each starts.
pub fn content(
    value: &Value,
    buffer: Array<u8>,
    room: usize,
    starts: Array<usize>,
    count: usize,
) -> Result {
    let (strings, mut end) = (value.tensor()?.strings()?, 0);
    check_count(&strings, count)?;
    buffer.copy_from(room, &strings.concat())?;
    let start = |string: &Vec<u8>| {
        end += string.len();
        end - string.len()
    };
    starts.fill(count, strings.iter().map(start))
}

pub fn len(value: &Value, index: usize) -> Result<usize> {
    with_string(value, index, |string| Ok(string.len()))
}

pub fn get(value: &Value, room: usize, index: usize, buffer: Array<u8>) -> Result {
    with_string(value, index, |string| buffer.copy_from(room, string))
}

pub fn set(value: &Value, text: &CStr, index: usize) -> Result {
    with_string(value, index, |string| {
        *string = text.to_bytes().into();
        Ok(())
    })
}

/// Gives the string's bytes, for the caller to write.
pub fn resize(value: &Value, index: usize, len: usize) -> Result<*mut u8> {
    with_string(value, index, |string| {
        // Callers that write a closing NUL find room for it, as they do in a C++ string.
        let more = len.saturating_add(1).saturating_sub(string.len());
        string.try_reserve(more).map_err(|_| Status::out_of_memory(len))?;
        string.resize(len, 0);
        Ok(string.as_mut_ptr())
    })
}

fn with_string<T>(
    value: &Value,
    index: usize,
    body: impl FnOnce(&mut Vec<u8>) -> Result<T>,
) -> Result<T> {
    let mut strings = value.tensor()?.strings()?;
    let count = strings.len();
    let missing = || Status::invalid(format!("there is no string {index} among {count}"));
    body(strings.get_mut(index).ok_or_else(missing)?)
}

fn check_count(strings: &[Vec<u8>], count: usize) -> Result {
    match strings.len() {
        len if len == count => Ok(()),
        len => Err(Status::invalid(format!("the tensor has {len} strings, not {count}"))),
    }
}
