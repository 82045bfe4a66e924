//! The `.safetensors` format, which holds named tensors.
//!
//! Tensors are listed in the order of their data in the file. Writing sorts them by element size
//! and name, which keeps each aligned. The format has no strings and no `complex128`, and its
//! floats of eight bits and fewer have no [`DType`](crate::DType).
//!
//! The functions deal in tensors alone. To edit a file, use [`Contents`], which has its metadata too.
//! To read only some tensors, or a sharded model, [`open`] it.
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

mod header;
mod shards;

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;

use self::header::{Stored, read_bytes};
use crate::buffer::try_vec;
use crate::byte_order::{from_little_endian, little_endian_bytes};
use crate::error::Format;
use crate::{Archive, Entry, MappedFile, Result, Tensor, files};

const SAFETENSORS: Format = Format("safetensors");

/// All that a file holds, so that it can be changed and written back with nothing lost.
///
/// ```
/// # use ndtensor::safetensors::Contents;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.safetensors");
/// # let tensors = vec![("head.bias".into(), [0.5f32].into())];
/// # Contents { tensors, metadata: [("format".into(), "pt".into())].into() }.save(&path)?;
/// let mut contents = Contents::load(&path)?;
/// contents.tensors.retain(|(name, _)| !name.starts_with("head."));
/// contents.save(&path)?;
/// assert_eq!(Contents::load(&path)?.metadata["format"], "pt");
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

/// As [`load`], but data is read when it is first used, from a [`MappedFile`].
pub fn map(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    files::in_file(path.as_ref(), |path| {
        let file = MappedFile::open(path)?;
        let (entries, _) = header::read(&mut file.reader(), Some(file.len() as u64))?;
        decode_each(entries, |entry| mapped(&file, entry))
    })
}

/// Lists the file at `path`, to read tensors by name. A `.json` file is taken for the index of a
/// sharded model, such as `model.safetensors.index.json`, and all its shards are listed as one.
pub fn open(path: impl AsRef<Path>) -> Result<Archive> {
    files::in_file(path.as_ref(), |path| match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("json") => shards::list(path, list),
        _ => list(path),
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

fn list(path: &Path) -> Result<Archive> {
    let file = MappedFile::open(path)?;
    let (tensors, metadata) = header::read(&mut file.reader(), Some(file.len() as u64))?;
    let entry = |stored: Stored| {
        let (name, dtype, shape) = (stored.name.clone(), stored.dtype().ok(), stored.shape.clone());
        let file = file.clone();
        let read = Arc::new(move || {
            let mut tensor = mapped(&file, &stored)?;
            tensor.make_unique().map(|()| tensor)
        });
        Entry { path: path.into(), name, dtype, shape: Some(shape), read }
    };
    Archive::new(path, tensors.into_iter().map(entry).collect(), metadata)
}

fn mapped(file: &MappedFile, stored: &Stored) -> Result<Tensor> {
    from_little_endian(file.tensor(stored.dtype()?, &stored.shape, stored.range.clone())?)
}

fn read_all(reader: &mut dyn Read, file_len: Option<u64>) -> Result<Contents> {
    let (entries, metadata) = header::read(reader, file_len)?;
    let tensors = decode_each(entries, |entry| {
        let len = entry.range.len();
        let room = if file_len.is_some() { try_vec(len)? } else { Vec::new() };
        let bytes = read_bytes(reader, len as u64, room)?;
        from_little_endian(Tensor::from_shared(entry.dtype()?, &entry.shape, bytes)?)
    })?;
    Ok(Contents { tensors, metadata })
}

fn decode_each(
    entries: Vec<Stored>,
    mut decode: impl FnMut(&Stored) -> Result<Tensor>,
) -> Result<Vec<(String, Tensor)>> {
    // A refusal should not wait for gigabytes to be read.
    entries.iter().try_for_each(|entry| files::in_entry(&entry.name, entry.dtype()).map(drop))?;
    let named = entries.into_iter().map(|entry| {
        let tensor = files::in_entry(&entry.name, decode(&entry))?;
        Ok((entry.name, tensor))
    });
    named.collect()
}

fn write_all(
    writer: &mut dyn Write,
    mut tensors: Vec<(&str, &Tensor)>,
    text: &BTreeMap<String, String>,
) -> Result<()> {
    files::check_unique(tensors.iter().map(|&(name, _)| name))?;
    tensors.sort_by_key(|&(name, tensor)| (Reverse(tensor.dtype().size()), name));
    let header = header::encode(&tensors, text)?;
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    for (_, tensor) in tensors {
        writer.write_all(&little_endian_bytes(tensor)?)?;
    }
    Ok(writer.flush()?)
}
