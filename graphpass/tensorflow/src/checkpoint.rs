//! Checkpoints in TensorFlow's "tensor bundle" format: an index, and one or more data files.

mod region;
mod replace;
mod slice_key;
mod table;
mod v1;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crc32c::crc32c_append;
use ndtensor::{DType, Tensor};
use tensorill_protobuf::Source;

use crate::error::Fault;
use crate::proto::data::{BundleEntry, BundleHeader, TensorSlice};
use crate::{DataType, Error, Reader, Result, proto, tensor};
use region::Region;

/// The variables that TensorFlow saved, by name. Each is read, and checked, when it is asked for.
///
/// ```no_run
/// use tensorill_tensorflow::Checkpoint;
///
/// let checkpoint = Checkpoint::open("classifier/variables/variables")?;
/// for name in checkpoint.names() {
///     println!("{name}: {:?}", checkpoint.tensor(name)?.shape());
/// }
/// # Ok::<(), tensorill_tensorflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Checkpoint {
    prefix: PathBuf,
    entries: BTreeMap<Vec<u8>, BundleEntry>,
    shards: Vec<Source>,
    /// The slices of a V1 checkpoint, which has no data files.
    decoded: BTreeMap<Vec<u8>, Tensor>,
}

impl Checkpoint {
    /// Opens the files `PREFIX.index` and `PREFIX.data-*`. [`Reader`] has options.
    pub fn open(prefix: impl AsRef<Path>) -> Result<Self> {
        Reader::new().checkpoint(prefix)
    }

    /// As [`open`](Self::open), with other settings.
    pub fn open_with(prefix: impl AsRef<Path>, options: &Reader) -> Result<Self> {
        options.checkpoint(prefix)
    }

    /// The names of the tensors, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        // The keys of a partitioned tensor's slices start with a zero.
        let keys = self.entries.keys().filter(|key| !key.starts_with(&[0]));
        keys.filter_map(|key| str::from_utf8(key).ok())
    }

    /// A tensor's type and shape, without reading it.
    pub fn describe(&self, name: &str) -> Option<(DataType, Vec<usize>)> {
        let entry = self.entries.get(name.as_bytes())?;
        Some((DataType::from_code(entry.dtype), shape(entry).ok()?))
    }

    /// A whole tensor, even if it was saved in slices.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.slice(name, "")
    }

    /// The part of a tensor that a `RestoreV2` op's `shape_and_slices` input asks for.
    ///
    /// That is the full shape, then `start,length` or `-` for each axis: `10 4 5,5:-` is the lower
    /// half of a 10 by 4 matrix. An empty text is the whole tensor.
    pub fn slice(&self, name: &str, shape_and_slice: &str) -> Result<Tensor> {
        self.assemble(name, shape_and_slice).map_err(|fault| Error::Variable {
            prefix: self.prefix.clone(),
            name: name.to_owned(),
            reason: fault.to_string(),
        })
    }

    /// The index and the data files. A V1 checkpoint has neither.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let count = self.shards.len() as i32;
        let index = (count > 0).then(|| ".index".to_owned());
        let suffixes = index.into_iter().chain((0..count).map(move |at| data_suffix(at, count)));
        suffixes.map(|suffix| member(&self.prefix, &suffix))
    }

    pub(crate) fn read(reader: &Reader, prefix: &Path) -> Result<Self> {
        let open = |suffix: &str| reader.open_member(&member(prefix, suffix));
        let index = open(".index")?;
        let (count, entries) = read_index(&index.head(usize::MAX)?)
            .map_err(|fault| index.is_not("checkpoint index", fault))?;
        let shards = (0..count).map(|shard| open(&data_suffix(shard, count)));
        Ok(Checkpoint {
            prefix: prefix.to_owned(),
            entries,
            shards: shards.map(|shard| Ok(shard?.contents)).collect::<Result<_>>()?,
            decoded: BTreeMap::new(),
        })
    }

    fn assemble(&self, name: &str, shape_and_slice: &str) -> Result<Tensor, Fault> {
        let entry = self.entry(name.as_bytes())?;
        let (dtype, full_shape) = (dtype(entry)?, shape(entry)?);
        let wanted = Region::parse(shape_and_slice, &full_shape)?;
        let mut parts = Vec::new();
        if entry.slices.is_empty() {
            parts.push((Region::whole(&full_shape), self.load(entry)?));
        }
        for extents in entry.slices.iter().map(extents) {
            let region = Region::new(&extents, &full_shape)?;
            if region.overlaps(&wanted) {
                if parts.iter().any(|(earlier, _)| region.overlaps(earlier)) {
                    return Err("its slices overlap".into());
                }
                parts.push((region, self.load_slice(name, &extents)?));
            }
        }
        wanted.gather(dtype, parts)
    }

    fn entry(&self, key: &[u8]) -> Result<&BundleEntry, Fault> {
        Ok(self.entries.get(key).ok_or("it holds no tensor of that name")?)
    }

    fn load_slice(&self, name: &str, extents: &[(i64, i64)]) -> Result<Tensor, Fault> {
        let key = slice_key::slice_key(name, extents);
        match self.decoded.get(&key) {
            Some(tensor) => Ok(tensor.clone()),
            None => self.load(self.entries.get(&key).ok_or("one of its slices is missing")?),
        }
    }

    fn load(&self, entry: &BundleEntry) -> Result<Tensor, Fault> {
        let (dtype, shape) = (dtype(entry)?, shape(entry)?);
        let shard = usize::try_from(entry.shard_id).ok().and_then(|shard| self.shards.get(shard));
        let shard = shard.ok_or("the index names a data file that does not exist")?;
        let content = || {
            let start = usize::try_from(entry.offset).ok()?;
            shard.slice(start..start.checked_add(entry.size.try_into().ok()?)?)
        };
        let content = content().ok_or("its data file is cut short")?;
        if dtype == DType::String {
            return load_strings(&shape, &content.read()?, entry.crc32c);
        }
        verify(checksum_of(&content)?, entry.crc32c)?;
        Ok(content.tensor(dtype, &shape)?)
    }
}

fn member(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn data_suffix(shard: i32, count: i32) -> String {
    format!(".data-{shard:05}-of-{count:05}")
}

fn extents(slice: &TensorSlice) -> Vec<(i64, i64)> {
    slice.extent.iter().map(|extent| (extent.start, extent.length.unwrap_or(-1))).collect()
}

/// The number of data files, and the entries by key.
fn read_index(file: &[u8]) -> Result<(i32, BTreeMap<Vec<u8>, BundleEntry>), Fault> {
    let mut rows = table::read(file)?.into_iter();
    let (_, header) = rows.next().filter(|(key, _)| key.is_empty()).ok_or("it has no header")?;
    let header: BundleHeader = proto::decode_binary(header.into())?;
    if header.endianness != 0 {
        return Err("it was written on a big-endian machine".into());
    }
    let entries = rows.map(|(key, entry)| Ok((key, proto::decode_binary(entry.into())?)));
    Ok((header.num_shards, entries.collect::<Result<_, Fault>>()?))
}

fn dtype(entry: &BundleEntry) -> Result<DType, Fault> {
    let data_type = DataType::from_code(entry.dtype);
    data_type.dtype().ok_or_else(|| format!("its type, {data_type}, is not supported").into())
}

fn shape(entry: &BundleEntry) -> Result<Vec<usize>, Fault> {
    tensor::sizes(entry.shape.dim.iter().map(|dim| dim.size))
}

/// Strings are stored as their lengths, a checksum of those, and then their bytes. The checksums
/// take each length as a `u32`, though it is stored as a varint.
fn load_strings(shape: &[usize], mut content: &[u8], expected: u32) -> Result<Tensor, Fault> {
    let lengths = tensor::string_lengths(shape, &mut content)?;
    let hashed: Vec<u8> = lengths.iter().flat_map(|&len| (len as u32).to_le_bytes()).collect();
    verify(checksum(&[&hashed, content]), expected)?;
    proto::take(&mut content, size_of::<u32>())?;
    tensor::cut_strings(shape, &lengths, content)
}

fn verify(found: u32, expected: u32) -> Result<(), Fault> {
    if found != expected {
        return Err("its data fails the checksum, so the file is damaged".into());
    }
    Ok(())
}

fn checksum(parts: &[&[u8]]) -> u32 {
    masked(parts.iter().fold(0, |crc, part| crc32c_append(crc, part)))
}

/// Reads a piece at a time, so that the weights do not stay in memory.
fn checksum_of(content: &Source) -> ndtensor::Result<u32> {
    const PIECE: usize = 64 << 10;
    let piece = |start| content.slice(start..content.len().min(start + PIECE));
    let mut pieces = (0..content.len()).step_by(PIECE).filter_map(piece);
    pieces.try_fold(0, |crc, piece| Ok(crc32c_append(crc, &piece.read()?))).map(masked)
}

/// LevelDB masks a CRC-32C so that a checksum of data that holds checksums stays useful.
fn masked(crc: u32) -> u32 {
    crc.rotate_right(15).wrapping_add(0xa282_ead8)
}
