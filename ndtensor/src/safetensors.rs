//! The `.safetensors` format, which holds named tensors.
//!
//! Tensors are listed in the order of their data in the file. Writing sorts them by element size
//! and name, which keeps each aligned. The format has no strings and no `complex128`, and its
//! floats of eight bits and fewer have no [`DType`].
//!
//! The functions deal in tensors alone. To edit a file, use [`Contents`], which has its metadata too.
//!
//! ```
//! use ndtensor::{Tensor, safetensors};
//!
//! let bias = Tensor::vector(vec![0.5f32, -0.5]);
//! let mut file = Vec::new();
//! safetensors::write(&mut file, [("bias", &bias)])?;
//! assert_eq!(safetensors::read(file.as_slice())?, [("bias".to_owned(), bias)]);
//! # Ok::<(), ndtensor::Error>(())
//! ```

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::ops::Range;
use std::path::Path;

use ::safetensors::Dtype;
use ::safetensors::tensor::{Metadata, TensorInfo};

use crate::buffer::try_vec;
use crate::error::Format;
use crate::{DType, Result, Tensor, files};

const SAFETENSORS: Format = Format("safetensors");
const LENGTH_SIZE: usize = size_of::<u64>();
/// The format's own limit.
const MAX_HEADER_LEN: u64 = 100_000_000;
const RESERVED_NAME: &str = "__metadata__";

const DTYPES: [(Dtype, DType); 14] = [
    (Dtype::BOOL, DType::Bool),
    (Dtype::I8, DType::I8),
    (Dtype::I16, DType::I16),
    (Dtype::I32, DType::I32),
    (Dtype::I64, DType::I64),
    (Dtype::U8, DType::U8),
    (Dtype::U16, DType::U16),
    (Dtype::U32, DType::U32),
    (Dtype::U64, DType::U64),
    (Dtype::F16, DType::F16),
    (Dtype::BF16, DType::BF16),
    (Dtype::F32, DType::F32),
    (Dtype::F64, DType::F64),
    (Dtype::C64, DType::C64),
];

/// All that a file holds, so that it can be changed and written back with nothing lost.
///
/// ```no_run
/// let mut contents = ndtensor::safetensors::Contents::load("model.safetensors")?;
/// contents.tensors.retain(|(name, _)| !name.starts_with("head."));
/// contents.save("backbone.safetensors")?;
/// # Ok::<(), ndtensor::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    /// The tensors, with their names.
    pub tensors: Vec<(String, Tensor)>,
    /// Free text, such as the `"format": "pt"` that transformers looks for.
    pub metadata: BTreeMap<String, String>,
}

impl Contents {
    /// As [`load`], with the metadata.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        files::in_file(path.as_ref(), |path| {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            read_all(&mut BufReader::new(file), metadata.is_file().then_some(metadata.len()))
        })
    }

    /// As [`read`], with the metadata.
    pub fn read(mut reader: impl Read) -> Result<Self> {
        read_all(&mut reader, None)
    }

    /// As [`save`], with the metadata.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::save(path.as_ref(), |file| self.write(file))
    }

    /// As [`write()`], with the metadata.
    pub fn write(&self, mut writer: impl Write) -> Result<()> {
        let tensors = self.tensors.iter().map(|(name, tensor)| (name.as_str(), tensor));
        write_all(&mut writer, tensors.collect(), &self.metadata)
    }
}

/// Reads the file at `path`. A header that claims more than the file holds is refused before any
/// tensor is allocated.
pub fn load(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    Ok(Contents::load(path)?.tensors)
}

/// As [`load`], but data is read when it is first used, from a [`MappedFile`](crate::MappedFile).
#[cfg(feature = "mmap")]
pub fn map(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    files::in_file(path.as_ref(), |path| {
        let file = crate::MappedFile::open(path)?;
        let (entries, _) = read_header(&mut file.reader(), Some(file.len() as u64))?;
        decode_each(entries, |entry| {
            to_native(file.tensor(entry.dtype, &entry.shape, entry.range.clone())?)
        })
    })
}

/// Reads tensors from a stream. Memory grows with the bytes that arrive, whatever the header
/// claims.
pub fn read(reader: impl Read) -> Result<Vec<(String, Tensor)>> {
    Ok(Contents::read(reader)?.tensors)
}

/// Writes the file at `path`, which appears whole or not at all.
pub fn save(
    path: impl AsRef<Path>,
    tensors: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Tensor>)>,
) -> Result<()> {
    files::save(path.as_ref(), |file| write(file, tensors))
}

/// Writes tensors to a stream. Fails if a name is used twice, or the format lacks a dtype.
pub fn write(
    mut writer: impl Write,
    tensors: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Tensor>)>,
) -> Result<()> {
    let tensors: Vec<_> = tensors.into_iter().collect();
    let tensors = tensors.iter().map(|(name, tensor)| (name.as_ref(), tensor.borrow()));
    write_all(&mut writer, tensors.collect(), &BTreeMap::new())
}

struct Entry {
    name: String,
    dtype: DType,
    shape: Vec<usize>,
    /// From the start of the file.
    range: Range<usize>,
}

fn to_native(mut tensor: Tensor) -> Result<Tensor> {
    let dtype = tensor.dtype();
    if cfg!(target_endian = "big") && dtype.size() > 1 {
        files::swap_bytes(tensor.as_bytes_mut()?, dtype.component_size());
    }
    Ok(tensor)
}

fn read_all(reader: &mut dyn Read, file_len: Option<u64>) -> Result<Contents> {
    let (entries, metadata) = read_header(reader, file_len)?;
    let tensors = decode_each(entries, |entry| {
        let len = entry.range.len();
        let room = if file_len.is_some() { try_vec(len)? } else { Vec::new() };
        let bytes = read_bytes(reader, len as u64, room)?;
        to_native(Tensor::from_shared(entry.dtype, &entry.shape, bytes)?)
    })?;
    Ok(Contents { tensors, metadata })
}

fn decode_each(
    entries: Vec<Entry>,
    mut decode: impl FnMut(&Entry) -> Result<Tensor>,
) -> Result<Vec<(String, Tensor)>> {
    let named = entries.into_iter().map(|entry| {
        let tensor = files::in_entry(&entry.name, decode(&entry))?;
        Ok((entry.name, tensor))
    });
    named.collect()
}

/// The entries in the order of their data, which has no gaps and fills the file, and the metadata.
fn read_header(
    reader: &mut dyn Read,
    file_len: Option<u64>,
) -> Result<(Vec<Entry>, BTreeMap<String, String>)> {
    let length = read_bytes(reader, LENGTH_SIZE as u64, Vec::new())?;
    let header_len = u64::from_le_bytes(length.try_into().map_err(|_| cut_short())?);
    if header_len > MAX_HEADER_LEN {
        return Err(SAFETENSORS.malformed("it does not start with the length of a header"));
    }
    let header = read_bytes(reader, header_len, Vec::new())?;
    let metadata: Metadata = serde_json::from_slice(&header)
        .map_err(|error| SAFETENSORS.malformed(format!("in the header, {error}")))?;

    let start = LENGTH_SIZE + header.len();
    let claimed = start.checked_add(metadata.data_len()).ok_or_else(cut_short)? as u64;
    if let Some(found) = file_len.filter(|&found| found != claimed) {
        let reason = format!("the header describes {claimed} bytes, but the file has {found}");
        return Err(SAFETENSORS.malformed(reason));
    }
    let mut infos: Vec<_> = metadata.tensors().into_iter().collect();
    // Empty tensors have the same offsets, so the name settles their order.
    infos.sort_by(|(a, left), (b, right)| (left.data_offsets, a).cmp(&(right.data_offsets, b)));
    let entries = infos.into_iter().map(|(name, info)| {
        let known = DTYPES.iter().find(|(stored, _)| *stored == info.dtype);
        let &(_, dtype) = files::in_entry(&name, known.ok_or_else(|| no_such_dtype(info.dtype)))?;
        let (from, to) = info.data_offsets;
        Ok(Entry { name, dtype, shape: info.shape.clone(), range: start + from..start + to })
    });
    let text = metadata.metadata().clone().into_iter().flatten().collect();
    Ok((entries.collect::<Result<_>>()?, text))
}

fn read_bytes(reader: &mut dyn Read, len: u64, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let found = reader.take(len).read_to_end(&mut bytes)?;
    if (found as u64) < len { Err(cut_short()) } else { Ok(bytes) }
}

fn write_all(
    writer: &mut dyn Write,
    mut tensors: Vec<(&str, &Tensor)>,
    text: &BTreeMap<String, String>,
) -> Result<()> {
    files::check_unique(tensors.iter().map(|&(name, _)| name))?;
    tensors.sort_by_key(|&(name, tensor)| (Reverse(tensor.dtype().size()), name));
    let header = header_for(&tensors, text)?;
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    for (_, tensor) in tensors {
        writer.write_all(&files::little_endian_bytes(tensor)?)?;
    }
    Ok(writer.flush()?)
}

fn header_for(tensors: &[(&str, &Tensor)], text: &BTreeMap<String, String>) -> Result<Vec<u8>> {
    let mut infos = Vec::new();
    let mut offset = 0;
    for &(name, tensor) in tensors {
        if name == RESERVED_NAME {
            return Err(SAFETENSORS.unsupported(format!("a tensor named {name}")));
        }
        let known = DTYPES.iter().find(|(_, dtype)| *dtype == tensor.dtype());
        let &(dtype, _) =
            files::in_entry(name, known.ok_or_else(|| no_such_dtype(tensor.dtype())))?;
        let data_offsets = (offset, offset + tensor.byte_len());
        offset = data_offsets.1;
        let info = TensorInfo { dtype, shape: tensor.shape().to_vec(), data_offsets };
        infos.push((name.to_owned(), info));
    }
    let text = (!text.is_empty()).then(|| text.clone().into_iter().collect());
    let metadata = Metadata::new(text, infos).map_err(|error| SAFETENSORS.malformed(error))?;
    let mut header = serde_json::to_vec(&metadata).map_err(|error| SAFETENSORS.malformed(error))?;
    header.resize(header.len().next_multiple_of(LENGTH_SIZE), b' ');
    if header.len() as u64 > MAX_HEADER_LEN {
        return Err(SAFETENSORS.unsupported(format!("a header of {} bytes", header.len())));
    }
    Ok(header)
}

fn cut_short() -> crate::Error {
    SAFETENSORS.malformed("the file is cut short")
}

fn no_such_dtype(dtype: impl std::fmt::Display) -> crate::Error {
    SAFETENSORS.unsupported(format!("the dtype {dtype}"))
}
