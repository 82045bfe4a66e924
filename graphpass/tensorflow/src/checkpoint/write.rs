//! Writing a checkpoint: its entries, its data, and its index.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use buffa::MessageField;
use buffa::encoding::encode_varint;
use crc32c::crc32c_append;
use ndtensor::{ByteString, Tensor};

use super::region::Layout;
use super::replace::replace;
use super::{Checkpoint, checksum, extents, masked, shape, slice_key::slice_key, table};
use crate::error::Fault;
use crate::proto::data::{
    BundleDim, BundleEntry, BundleHeader, BundleShape, Extent, TensorSlice, Versions,
};
use crate::{DataType, Error, Result, proto};

impl Checkpoint {
    /// Writes `PREFIX.index` and `PREFIX.data-00000-of-00001`, for TensorFlow to restore. The
    /// folder must exist.
    ///
    /// Wherever the write fails or is interrupted, the prefix names either the whole checkpoint that
    /// was there before or the whole new one. Only one writer may use a prefix at a time.
    ///
    /// ```
    /// use ndtensor::Tensor;
    /// use tensorill_tensorflow::Checkpoint;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let prefix = folder.path().join("model.ckpt");
    /// Checkpoint::write(&prefix, &[("step".into(), Tensor::scalar(7i64))])?;
    /// assert_eq!(Checkpoint::open(&prefix)?.tensor("step")?, Tensor::scalar(7i64));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write(prefix: impl AsRef<Path>, tensors: &[(String, Tensor)]) -> Result<()> {
        Self::write_slices(prefix, tensors.iter().map(|(name, tensor)| (&name[..], "", tensor)))
    }

    /// As [`write`](Self::write), for parts of tensors. Each has a name, its place in the whole as
    /// [`slice`](Self::slice) takes it, and its values.
    pub fn write_slices<'a>(
        prefix: impl AsRef<Path>,
        slices: impl IntoIterator<Item = (&'a str, &'a str, &'a Tensor)>,
    ) -> Result<()> {
        let prefix = prefix.as_ref();
        replace(prefix, Bundle::of(slices).map_err(Error::in_checkpoint(prefix))?)
    }

    /// As [`write`](Self::write), for all that some other checkpoints hold. Those may share a name
    /// only for different slices of one tensor.
    pub fn merge(prefix: impl AsRef<Path>, parts: &[Checkpoint]) -> Result<()> {
        let (prefix, mut bundle) = (prefix.as_ref(), Bundle::default());
        let copied = parts.iter().try_for_each(|part| {
            part.names().try_for_each(|name| bundle.copy(part, name).map_err(about(name)))
        });
        copied.map_err(Error::in_checkpoint(prefix))?;
        replace(prefix, bundle)
    }
}

pub(super) const VERSIONS: Versions = Versions { producer: 1 };

fn about(name: &str) -> impl FnOnce(Fault) -> Fault {
    move |fault| format!("`{name}`: {fault}").into()
}

/// Entries by key. That of a partitioned tensor has no data, and lists the slices that do.
#[derive(Default)]
pub(super) struct Bundle(pub(super) BTreeMap<Vec<u8>, (BundleEntry, Option<Tensor>)>);

impl Bundle {
    pub(super) fn of<'a>(
        slices: impl IntoIterator<Item = (&'a str, &'a str, &'a Tensor)>,
    ) -> Result<Self, Fault> {
        let mut bundle = Bundle::default();
        for (name, place, tensor) in slices {
            let layout = Layout::parse(place, tensor.shape());
            layout.and_then(|layout| bundle.add(name, layout, tensor)).map_err(about(name))?;
        }
        Ok(bundle)
    }

    fn add(&mut self, name: &str, layout: Layout, tensor: &Tensor) -> Result<(), Fault> {
        if name.is_empty() || name.starts_with('\0') {
            return Err("a name cannot be empty or start with a zero byte".into());
        }
        let mut key = name.as_bytes().to_vec();
        if !layout.is_whole() {
            let new = describe(tensor, &layout.shape)?;
            let (whole, data) = self.0.entry(key).or_insert_with(|| (new.clone(), None));
            if data.is_some() || (whole.dtype, &whole.shape) != (new.dtype, &new.shape) {
                return Err("its slices are not of one tensor".into());
            }
            if whole.slices.iter().any(|earlier| layout.overlaps(&extents(earlier))) {
                return Err("its slices overlap".into());
            }
            let extent = |&(start, len): &_| Extent { start, length: (len != -1).then_some(len) };
            whole.slices.push(TensorSlice { extent: layout.extents.iter().map(extent).collect() });
            key = slice_key(name, &layout.extents);
        }
        match self.0.insert(key, (describe(tensor, tensor.shape())?, Some(tensor.clone()))) {
            Some(_) => Err("it is given twice".into()),
            None => Ok(()),
        }
    }

    fn copy(&mut self, part: &Checkpoint, name: &str) -> Result<(), Fault> {
        let entry = part.entry(name.as_bytes())?;
        let shape = shape(entry)?;
        if entry.slices.is_empty() {
            self.add(name, Layout::whole(&shape), &part.load(entry)?)?;
        }
        entry.slices.iter().map(extents).try_for_each(|extents| {
            let tensor = part.load_slice(name, &extents)?;
            self.add(name, Layout::new(shape.clone(), extents, tensor.shape())?, &tensor)
        })
    }

    /// Notes in each entry where its data went.
    pub(super) fn write_data(&mut self, file: &mut dyn Write) -> ndtensor::Result<()> {
        let mut offset = 0;
        for (entry, tensor) in self.0.values_mut() {
            let Some(tensor) = tensor else { continue };
            let (size, crc) = match tensor.as_slice::<ByteString>() {
                Ok(strings) => write_strings(file, strings)?,
                Err(_) => write_numbers(file, tensor)?,
            };
            (entry.offset, entry.size, entry.crc32c) = (offset, size as i64, masked(crc));
            offset += entry.size;
        }
        Ok(())
    }

    /// The index file, for data in the first of so many data files.
    pub(super) fn index(&self, num_shards: i32) -> Result<Vec<u8>, Fault> {
        let header = BundleHeader { num_shards, endianness: 0, versions: VERSIONS.into() };
        let mut rows = vec![(Vec::new(), proto::encode_binary(&header)?)];
        for (key, (entry, _)) in &self.0 {
            rows.push((key.clone(), proto::encode_binary(entry)?));
        }
        Ok(table::write(&rows))
    }
}

fn describe(tensor: &Tensor, shape: &[usize]) -> Result<BundleEntry, Fault> {
    let data_type = DataType::from(tensor.dtype());
    data_type.dtype().ok_or_else(|| format!("{} is not supported", tensor.dtype()))?;
    let dim = |&size: &usize| Some(BundleDim { size: size.try_into().ok()? });
    let dim = shape.iter().map(dim).collect::<Option<_>>().ok_or("its shape is too large")?;
    Ok(BundleEntry {
        dtype: data_type.to_proto().to_i32(),
        shape: MessageField::some(BundleShape { dim }),
        ..BundleEntry::default()
    })
}

/// Gives the size and the checksum. Weights that are still in their file pass through in pieces.
fn write_numbers(file: &mut dyn Write, tensor: &Tensor) -> ndtensor::Result<(usize, u32)> {
    const PIECE: usize = 256 << 10;
    let (size, mut crc) = (tensor.byte_len(), 0);
    let mut buffer = vec![0; size.min(PIECE)];
    for start in (0..size).step_by(PIECE) {
        let piece = &mut buffer[..PIECE.min(size - start)];
        tensor.copy_bytes_to(start, piece)?;
        crc = crc32c_append(crc, piece);
        file.write_all(piece)?;
    }
    Ok((size, crc))
}

/// The layout is that of [`load_strings`](super::load_strings).
fn write_strings(file: &mut dyn Write, strings: &[ByteString]) -> ndtensor::Result<(usize, u32)> {
    let (mut lengths, mut hashed) = (Vec::new(), Vec::new());
    for string in strings {
        encode_varint(string.len() as u64, &mut lengths);
        hashed.extend((string.len() as u32).to_le_bytes());
    }
    file.write_all(&lengths)?;
    let (mut size, mut crc) = (lengths.len(), crc32c_append(0, &hashed));
    let of_lengths = checksum(&[&hashed]).to_le_bytes();
    for bytes in [&of_lengths[..]].into_iter().chain(strings.iter().map(|string| &string[..])) {
        file.write_all(bytes)?;
        (size, crc) = (size + bytes.len(), crc32c_append(crc, bytes));
    }
    Ok((size, crc))
}
