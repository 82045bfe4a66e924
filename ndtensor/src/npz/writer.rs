//! Writing npz archives.

use std::borrow::Borrow;
use std::io::{Seek, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{NPZ, SUFFIX, zip_error};
use crate::npy::{self, Header};
use crate::{Result, Tensor, files};

/// Lets uncompressed arrays be mapped in place.
const ALIGNMENT: u16 = 64;
/// Well short of the 4 GiB at which zip64 is a must, since deflate can make data grow.
const ZIP64_FROM: usize = 1 << 31;

/// How to write an npz file. The same arrays and options always give the same bytes.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    compressed: bool,
}

impl WriteOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to deflate the arrays, as `numpy.savez_compressed` does. Off by default.
    #[must_use]
    pub fn compressed(mut self, compressed: bool) -> Self {
        self.compressed = compressed;
        self
    }

    /// Writes the file at `path`, which appears whole or not at all.
    pub fn save(
        &self,
        path: impl AsRef<Path>,
        arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Tensor>)>,
    ) -> Result<()> {
        files::save(path.as_ref(), |file| self.write(file, arrays))
    }

    /// Writes an archive. Fails if a name is used twice.
    pub fn write(
        &self,
        mut writer: impl Write + Seek,
        arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Tensor>)>,
    ) -> Result<()> {
        let arrays: Vec<_> = arrays.into_iter().collect();
        let arrays = arrays.iter().map(|(name, tensor)| (name.as_ref(), tensor.borrow()));
        self.write_all(&mut writer, &arrays.collect::<Vec<_>>())
    }

    fn write_all(&self, sink: &mut dyn Sink, arrays: &[(&str, &Tensor)]) -> Result<()> {
        files::check_unique(arrays.iter().map(|&(name, _)| name))?;
        let mut archive = ZipWriter::new(sink);
        for &(name, tensor) in arrays {
            files::in_entry(name, self.write_entry(&mut archive, name, tensor))?;
        }
        Ok(archive.finish().map_err(zip_error)?.flush()?)
    }

    fn write_entry(
        &self,
        archive: &mut ZipWriter<&mut dyn Sink>,
        name: &str,
        tensor: &Tensor,
    ) -> Result<()> {
        if name.contains('\0') || name.len() + SUFFIX.len() > usize::from(u16::MAX) {
            return Err(NPZ.unsupported("a name with a zero byte, or of 64 kB or more,"));
        }
        let is_large = Header::describe(tensor)?.data_len() >= ZIP64_FROM;
        let options = SimpleFileOptions::DEFAULT.large_file(is_large);
        let options = if self.compressed {
            options.compression_method(CompressionMethod::Deflated)
        } else {
            options.compression_method(CompressionMethod::Stored).with_alignment(ALIGNMENT)
        };
        archive.start_file(format!("{name}{SUFFIX}"), options).map_err(zip_error)?;
        npy::write(archive, tensor)
    }
}

/// One instance of the zip writer serves every type of sink.
trait Sink: Write + Seek {}
impl<T: Write + Seek> Sink for T {}
