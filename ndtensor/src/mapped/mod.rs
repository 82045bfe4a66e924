//! Files that are read on demand, and that notice being changed.
//!
//! This is no `mmap`: there, a file that is rewritten changes under a `&[u8]`, and one that is
//! truncated kills the process.

mod stamp;

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use self::stamp::Stamp;
use crate::buffer::try_vec;
use crate::{Error, Result};

/// A process may often have only 1,024 files open. Further ones are opened anew for each read.
const MAX_OPEN_FILES: usize = 128;
static OPEN_FILES: AtomicUsize = AtomicUsize::new(0);

/// A file whose [tensors](Self::tensor) are read when their elements are first asked for.
/// Clones share it.
///
/// Every read gives what the file held when it was opened, or fails because the file has changed.
///
/// ```
/// # use ndtensor::{DType, MappedFile};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("weights.bin");
/// std::fs::write(&path, [7; 100_000])?;
/// let file = MappedFile::open(&path)?;
/// let first = file.tensor(DType::U8, &[50_000], 0..50_000)?;
/// let second = file.tensor(DType::U8, &[50_000], 50_000..100_000)?;
/// assert_eq!(first.as_slice::<u8>()?[0], 7);
///
/// std::fs::write(&path, [8; 100_000])?;
/// assert_eq!(first.as_slice::<u8>()?[0], 7);
/// assert!(second.as_slice::<u8>().is_err());
/// # Ok::<(), ndtensor::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MappedFile(Arc<Opened>);

struct Opened {
    len: usize,
    place: Place,
}

enum Place {
    Disk { path: PathBuf, handle: Option<File>, stamp: Stamp },
    Memory(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl fmt::Debug for Opened {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Disk { path, .. } => path.fmt(f),
            Place::Memory(_) => write!(f, "{} bytes", self.len),
        }
    }
}

impl MappedFile {
    /// A smaller tensor is read at once, since little would be saved.
    pub const MIN_LAZY_BYTES: usize = 16 << 10;

    /// Opens the file at `path`. Fails for a directory, a pipe or a device.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let file = open_regular(&path)?;
        let metadata = file.metadata()?;
        let len = usize::try_from(metadata.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        let stamp = Stamp::of(&metadata);
        if len >= Self::MIN_LAZY_BYTES {
            stamp.wait_for_next_tick();
        }
        let has_room = |open| (open < MAX_OPEN_FILES).then_some(open + 1);
        let handle = OPEN_FILES.fetch_update(Relaxed, Relaxed, has_room).is_ok().then_some(file);
        Ok(Self(Arc::new(Opened { len, place: Place::Disk { path, handle, stamp } })))
    }

    /// Takes bytes in memory for a file. Unlike with [`Tensor::from_shared`](crate::Tensor::from_shared),
    /// a tensor of them that is not aligned is copied only as far as it is read.
    ///
    /// ```
    /// # use ndtensor::{DType, MappedFile};
    /// static BYTES: [u8; 40_001] = [0; 40_001];
    /// let weights = MappedFile::from_shared(&BYTES).tensor(DType::F32, &[100, 100], 1..40_001)?;
    /// assert_eq!(weights.rows(7..8)?.as_slice::<f32>()?, [0.0; 100]);
    /// assert!(!weights.is_in_memory());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn from_shared(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(Opened { len: owner.as_ref().len(), place: Place::Memory(Box::new(owner)) }))
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether the file has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Fills `bytes` from `offset` on. Fails if the file is too short, or has changed.
    pub(crate) fn read_at(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        let (path, handle, stamp) = match &self.0.place {
            Place::Disk { path, handle, stamp } => (path, handle, stamp),
            Place::Memory(owner) => {
                return (**owner).as_ref().get(offset..).unwrap_or_default().read_exact(bytes);
            }
        };
        let file = match handle {
            Some(file) => file,
            None => &open_regular(path)?,
        };
        let outcome = read_exact_at(file, offset as u64, bytes);
        // Asked afterwards, as a writer stamps the file before it changes the bytes.
        if !stamp.holds_for(&file.metadata()?, path) {
            let path = path.display();
            return Err(io::Error::other(format!("{path} has changed since it was opened")));
        }
        outcome
    }

    /// A copy of these bytes. Fails if the file is too short, or has changed.
    pub fn read(&self, range: Range<usize>) -> Result<Vec<u8>> {
        self.check_range(&range)?;
        let mut bytes = try_vec(range.len())?;
        bytes.resize(range.len(), 0);
        self.read_at(range.start, &mut bytes)?;
        Ok(bytes)
    }

    /// Reads the file as a stream, with no buffer of its own.
    pub fn reader(&self) -> impl Read + Seek + use<> {
        Reader { file: self.clone(), position: 0 }
    }

    pub(crate) fn check_range(&self, bytes: &Range<usize>) -> Result<()> {
        if bytes.start > bytes.end || bytes.end > self.len() {
            return Err(Error::BytesOutOfRange { bytes: bytes.clone(), len: self.len() });
        }
        Ok(())
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        if let Place::Disk { handle: Some(_), .. } = self.place {
            OPEN_FILES.fetch_sub(1, Relaxed);
        }
    }
}

fn open_regular(path: &Path) -> io::Result<File> {
    // Asked before opening, which would block on a pipe.
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    if !metadata.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    File::open(path)
}

#[cfg(unix)]
fn read_exact_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(not(unix))]
fn read_exact_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    // Threads share the file's position.
    static SEEKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = SEEKING.lock();
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}

struct Reader {
    file: MappedFile,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.file.len() as u64) as usize;
        let count = bytes.len().min(self.file.len() - start);
        self.file.read_at(start, &mut bytes[..count])?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
            SeekFrom::End(by) => (self.file.len() as u64).checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
