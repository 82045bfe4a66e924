//! The data that follows an npy header.

use std::io::{self, Read, Write};

use super::NPY;
use super::header::{Header, fill};
use super::item::Kind;
use crate::buffer::try_vec;
use crate::byte_order::{little_endian_bytes, swap_bytes};
use crate::{ByteString, DType, Result, Tensor, strided};

/// `file_len` counts the header too. Without it, the header's claim is not trusted with memory.
pub(crate) fn read(
    header: &Header,
    reader: &mut dyn Read,
    file_len: Option<u64>,
) -> Result<Tensor> {
    let mut bytes = Vec::new();
    if let Some(file_len) = file_len {
        check_fits(header, file_len)?;
        if let Some(dtype) = dtype_as_stored(header).filter(|&dtype| dtype != DType::Bool) {
            let mut tensor = Tensor::zeros(dtype, &header.shape)?;
            fill(reader, tensor.as_bytes_mut()?)?;
            return Ok(tensor);
        }
        bytes = try_vec(header.data_len())?;
    }
    let found = reader.take(header.data_len() as u64).read_to_end(&mut bytes)?;
    if found < header.data_len() {
        return Err(header.cut_short(found as u64));
    }
    decode(header, bytes)
}

/// `range` is where the npy file, header and all, lies in `file`.
pub(crate) fn map(
    header: &Header,
    file: &crate::MappedFile,
    range: std::ops::Range<usize>,
) -> Result<Tensor> {
    check_fits(header, range.len() as u64)?;
    let start = range.start + header.data_start;
    let range = start..start.saturating_add(header.data_len());
    match dtype_as_stored(header) {
        Some(dtype) => file.tensor(dtype, &header.shape, range),
        None => decode(header, file.read(range)?),
    }
}

pub(super) fn write(header: &Header, tensor: &Tensor, writer: &mut impl Write) -> Result<()> {
    if tensor.dtype() != DType::String {
        return Ok(writer.write_all(&little_endian_bytes(tensor)?)?);
    }
    for string in tensor.as_slice::<ByteString>()? {
        writer.write_all(string)?;
        io::copy(&mut io::repeat(0).take((header.item.size - string.len()) as u64), writer)?;
    }
    Ok(())
}

fn check_fits(header: &Header, file_len: u64) -> Result<()> {
    let found = file_len.saturating_sub(header.data_start as u64);
    if found < header.data_len() as u64 { Err(header.cut_short(found)) } else { Ok(()) }
}

/// The dtype, if the file's bytes are the tensor's as they stand.
fn dtype_as_stored(header: &Header) -> Option<DType> {
    let Kind::Number(dtype) = header.item.kind else { return None };
    (header.item.swap_size().is_none() && !needs_transposing(header)).then_some(dtype)
}

fn needs_transposing(header: &Header) -> bool {
    let long_axes = header.shape.iter().filter(|&&dim| dim > 1).count();
    header.fortran_order && long_axes > 1 && header.data_len() > 0
}

fn decode(header: &Header, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Tensor> {
    if let Some(dtype) = dtype_as_stored(header) {
        return Tensor::from_shared(dtype, &header.shape, bytes);
    }
    let native = to_native(header, bytes.as_ref())?;
    drop(bytes);
    match header.item.kind {
        Kind::Number(dtype) => Tensor::from_shared(dtype, &header.shape, native),
        Kind::Bytes => strings(header, &native, |item| Ok(trim_zeros(item).into())),
        Kind::Text => strings(header, &native, text_to_utf8),
    }
}

/// The items in row-major order and this machine's byte order.
fn to_native(header: &Header, stored: &[u8]) -> Result<Vec<u8>> {
    let mut native = try_vec(stored.len())?;
    native.extend_from_slice(stored);
    if needs_transposing(header) {
        let strides = strided::compact_strides(header.shape.iter());
        let item_at = |offset, size| &stored[offset as usize * size..][..size];
        strided::gather(&header.shape, &strides, header.item.size, item_at, &mut native);
    }
    if let Some(size) = header.item.swap_size() {
        swap_bytes(&mut native, size);
    }
    Ok(native)
}

fn strings(
    header: &Header,
    items: &[u8],
    convert: fn(&[u8]) -> Result<ByteString>,
) -> Result<Tensor> {
    let size = header.item.size;
    let mut strings = try_vec(header.count)?;
    for index in 0..header.count {
        strings.push(convert(&items[index * size..][..size])?);
    }
    Tensor::from_vec(&header.shape, strings)
}

fn trim_zeros<T: Default + PartialEq>(padded: &[T]) -> &[T] {
    &padded[..padded.iter().rposition(|unit| *unit != T::default()).map_or(0, |last| last + 1)]
}

fn text_to_utf8(item: &[u8]) -> Result<ByteString> {
    let characters = trim_zeros(item.as_chunks::<4>().0).iter().map(|&unit| {
        let code = u32::from_ne_bytes(unit);
        char::from_u32(code).ok_or_else(|| NPY.malformed(format!("U+{code:X} is no character")))
    });
    Ok(characters.collect::<Result<String>>()?.into())
}
