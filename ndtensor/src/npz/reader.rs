//! Reading npz archives, within a limit on how far they expand.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use zip::read::ZipFile;
use zip::{CompressionMethod, ZipArchive};

use super::{NPZ, SUFFIX, zip_error};
use crate::npy::{self, Header};
use crate::{Archive, Entry, Error, MappedFile, Result, Tensor, files};

/// Deflate cannot do better than this.
const MAX_COMPRESSION_RATIO: u64 = 1032;

/// How to read an npz file.
///
/// ```
/// # use ndtensor::{DType, Tensor, npz};
/// let mut file = std::io::Cursor::new(Vec::new());
/// let zeros = Tensor::zeros(DType::U8, &[1 << 20])?;
/// npz::WriteOptions::new().compressed(true).write(&mut file, [("zeros", zeros)])?;
///
/// assert!(npz::ReadOptions::new().max_expansion(1000).read(&mut file).is_err());
/// assert!(npz::ReadOptions::new().max_expansion(1 << 20).read(&mut file).is_ok());
/// # Ok::<(), ndtensor::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReadOptions {
    max_expansion: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { max_expansion: 2 << 30 }
    }
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// By how many bytes the arrays together may be larger than the file: 2 GiB by default.
    /// Uncompressed numbers never count against it, whatever their size.
    #[must_use]
    pub fn max_expansion(mut self, bytes: u64) -> Self {
        self.max_expansion = bytes;
        self
    }

    /// Reads the file at `path`.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
        files::in_file(path.as_ref(), |path| self.read(BufReader::new(File::open(path)?)))
    }

    /// As [`load`](Self::load), but uncompressed arrays are mapped as by [`npy::map`], and their
    /// checksums are not verified.
    pub fn map(&self, path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
        files::in_file(path.as_ref(), |path| {
            let file = MappedFile::open(path)?;
            self.read_with(&mut BufReader::new(file.reader()), &|header, entry| match entry
                .data_start()
            {
                Some(start) if entry.compression() == CompressionMethod::Stored => {
                    let end = start.saturating_add(entry.size());
                    let [start, end] = [start, end].map(|at| at.try_into().unwrap_or(usize::MAX));
                    npy::data::map(header, &file, start..end)
                }
                _ => read_data(header, entry),
            })
        })
    }

    /// Lists the file at `path`, to read arrays by name. The limit on expansion then holds for
    /// each array by itself.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Archive> {
        files::in_file(path.as_ref(), |path| self.list(path))
    }

    fn list(&self, path: &Path) -> Result<Archive> {
        let file = MappedFile::open(path)?;
        let archive = open(BufReader::new(file.reader()))?;
        Budget::new(u64::MAX, 0).reserve_entries(&archive, file.len() as u64)?;
        let (count, limit) = (archive.len(), self.max_expansion);
        let (archive, mut entries) = (Arc::new(Mutex::new(archive)), Vec::new());
        for index in 0..count {
            let mut listing = archive.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(name) = array_name(&listing, index)? else { continue };
            let member = listing.by_index(index).ok();
            let header = member.and_then(|mut member| Header::read(&mut member).ok());
            let (dtype, shape) = header.map(Header::into_type).unzip();
            let archive = Arc::clone(&archive);
            let read = Arc::new(move || {
                let mut archive = archive.lock().unwrap_or_else(PoisonError::into_inner);
                let mut member = archive.by_index(index).map_err(zip_error)?;
                let header = Header::read(&mut member)?;
                let needed = member.size().saturating_add(header.overhead() as u64);
                Budget::new(limit, member.compressed_size()).spend(needed)?;
                read_data(&header, &mut member)
            });
            entries.push(Entry { path: path.into(), name, dtype, shape, read });
        }
        Archive::new(path, entries, Default::default())
    }

    /// Reads an archive.
    pub fn read(&self, mut reader: impl Read + Seek) -> Result<Vec<(String, Tensor)>> {
        self.read_with(&mut reader, &|header, member| read_data(header, member))
    }

    fn read_with(
        &self,
        source: &mut dyn Source,
        data: &DataReader<'_>,
    ) -> Result<Vec<(String, Tensor)>> {
        let file_len = source.seek(SeekFrom::End(0))?;
        let mut archive = open(source)?;
        let mut budget = Budget::new(self.max_expansion, file_len);
        budget.reserve_entries(&archive, file_len)?;

        let mut arrays = Vec::new();
        for index in 0..archive.len() {
            let Some(name) = array_name(&archive, index)? else { continue };
            let mut entry = archive.by_index(index).map_err(zip_error)?;
            let tensor = Header::read(&mut entry).and_then(|header| {
                budget.spend(header.overhead() as u64)?;
                data(&header, &mut entry)
            });
            let tensor = files::in_entry(&name, tensor)?;
            arrays.push((name, tensor));
        }
        files::check_unique(arrays.iter().map(|(name, _)| name.as_str()))?;
        Ok(arrays)
    }
}

/// One instance of the zip reader serves every type of source.
trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

type DataReader<'a> = dyn Fn(&Header, &mut ZipFile<'_, &mut dyn Source>) -> Result<Tensor> + 'a;

fn open<S: Source>(mut source: S) -> Result<ZipArchive<S>> {
    source.rewind()?;
    if Header::read(&mut source).is_ok() {
        return Err(NPZ.malformed("this is an npy file, which holds one array and no names"));
    }
    let archive = ZipArchive::new(source).map_err(zip_error)?;
    if archive.has_duplicate_names() {
        return Err(NPZ.malformed("two of its entries have the same name"));
    }
    Ok(archive)
}

/// `None` for what archivers add when a folder of arrays is zipped by hand.
fn array_name(archive: &ZipArchive<impl Source>, index: usize) -> Result<Option<String>> {
    let entry = archive.by_index_data(index).map_err(zip_error)?;
    let name = entry.name().map_err(zip_error)?;
    let is_array = !entry.is_dir() && !name.starts_with("__MACOSX/");
    Ok(is_array.then(|| name.strip_suffix(SUFFIX).unwrap_or(&name).to_owned()))
}

fn read_data(header: &Header, entry: &mut ZipFile<'_, impl Source>) -> Result<Tensor> {
    let size = entry.size();
    let tensor = npy::data::read(header, entry, Some(size))?;
    // The checksum is verified on reaching the end.
    io::copy(&mut entry.take(size), &mut io::sink())?;
    Ok(tensor)
}

/// The memory that the arrays may still take.
struct Budget {
    limit: u64,
    memory: u64,
}

impl Budget {
    fn new(limit: u64, stored: u64) -> Self {
        Self { limit, memory: stored.saturating_add(limit) }
    }

    /// Checks every size that the directory claims, before any entry is read.
    fn reserve_entries(&mut self, archive: &ZipArchive<impl Source>, file_len: u64) -> Result<()> {
        let mut stored = 0u64;
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(zip_error)?;
            let is_stored = entry.compression() == CompressionMethod::Stored;
            let ratio = if is_stored { 1 } else { MAX_COMPRESSION_RATIO };
            stored = stored.saturating_add(entry.compressed_size());
            if stored > file_len || entry.size() > entry.compressed_size().saturating_mul(ratio) {
                return Err(NPZ.malformed("its entries claim more than the file holds"));
            }
            self.spend(entry.size())?;
        }
        Ok(())
    }

    fn spend(&mut self, bytes: u64) -> Result<()> {
        let left = self.memory.checked_sub(bytes);
        self.memory = left.ok_or(Error::ExpansionLimit { limit: self.limit })?;
        Ok(())
    }
}
