//! Writing npz archives.

use std::borrow::Borrow;
use std::io::{self, Seek, SeekFrom, Write};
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

    /// Writes an archive. Fails if a name is used twice, or [`npy::write`] refuses an array.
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
        for &(name, tensor) in arrays {
            files::in_entry(name, check_entry(name, tensor))?;
        }
        let position = sink.stream_position()?;
        let mut sink = Quiet { sink, position, outcome: Ok(()) };
        let mut archive = ZipWriter::new(&mut sink);
        for &(name, tensor) in arrays {
            files::in_entry(name, self.write_entry(&mut archive, name, tensor))?;
        }
        archive.finish().map_err(zip_error)?.flush()?;
        Ok(sink.outcome?)
    }

    fn write_entry(
        &self,
        archive: &mut ZipWriter<&mut Quiet<'_>>,
        name: &str,
        tensor: &Tensor,
    ) -> Result<()> {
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

fn check_entry(name: &str, tensor: &Tensor) -> Result<()> {
    if name.contains('\0') || name.len() + SUFFIX.len() > usize::from(u16::MAX) {
        return Err(NPZ.unsupported("a name with a zero byte, or of 64 kB or more,"));
    }
    Header::describe(tensor).map(drop)
}

/// One instance of the zip writer serves every type of sink.
trait Sink: Write + Seek {}
impl<T: Write + Seek> Sink for T {}

/// Keeps a sink's first error from the zip writer, which would try again when it is dropped and
/// print the second failure to standard error. What comes after the error is thrown away.
struct Quiet<'a> {
    sink: &'a mut dyn Sink,
    position: u64,
    outcome: io::Result<()>,
}

impl Quiet<'_> {
    fn attempt(&mut self, step: impl FnOnce(&mut dyn Sink) -> io::Result<()>) {
        if self.outcome.is_ok() {
            self.outcome = step(self.sink);
        }
    }
}

impl Write for Quiet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|sink| sink.write_all(bytes));
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|sink| sink.flush());
        Ok(())
    }
}

impl Seek for Quiet<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let mut position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(by) | SeekFrom::End(by) => self.position.saturating_add_signed(by),
        };
        self.attempt(|sink| sink.seek(to).map(|reached| position = reached));
        self.position = position;
        Ok(position)
    }
}
