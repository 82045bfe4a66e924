//! Read-only memory maps of whole files.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

/// A file's bytes, which the operating system reads as they are touched. Clones share the mapping.
///
/// As with any mapping, the file must not be changed or truncated while it is in use: its new
/// bytes would show through, or the process would be killed. Replacing it by a rename is safe.
#[derive(Clone, Debug)]
pub struct MappedFile {
    map: Arc<Mmap>,
}

impl MappedFile {
    /// Maps the file at `path`. Fails for a directory, a pipe or a device.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        // Asked before opening, which would block on a pipe.
        let metadata = path.as_ref().metadata()?;
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
        }
        // SAFETY: the map is read-only. That no other process changes the file cannot be checked,
        // and is the type's documented condition.
        let map = unsafe { Mmap::map(&File::open(path)?)? };
        Ok(Self { map: Arc::new(map) })
    }

    /// A part of the file that keeps the mapping alive, as
    /// [`Tensor::from_shared`](crate::Tensor::from_shared) wants it. `None` if out of bounds.
    pub fn slice(&self, range: Range<usize>) -> Option<impl AsRef<[u8]> + Send + Sync + use<>> {
        self.map.get(range.clone())?;
        Some(Slice { map: Arc::clone(&self.map), range })
    }

    /// Where in the file a slice of its bytes lies. `None` for any other slice.
    pub fn range_of(&self, part: &[u8]) -> Option<Range<usize>> {
        let start = part.as_ptr().addr().checked_sub(self.map.as_ptr().addr())?;
        Some(start..start + part.len()).filter(|range| range.end <= self.map.len())
    }

    /// Hints that these bytes are not needed for now, so that their pages stop counting as
    /// resident. They stay readable. Any part of `range` past the end of the file is ignored.
    pub fn release(&self, range: Range<usize>) {
        let len = range.end.min(self.map.len()).saturating_sub(range.start);
        if len > 0 {
            #[cfg(unix)]
            // SAFETY: the range is inside a shared, read-only file mapping, whose dropped pages
            // come back with the same contents. A refused hint does no harm.
            let _ = unsafe {
                let advice = memmap2::UncheckedAdvice::DontNeed;
                self.map.unchecked_advise_range(advice, range.start, len)
            };
        }
    }
}

impl AsRef<[u8]> for MappedFile {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.map
    }
}

struct Slice {
    map: Arc<Mmap>,
    range: Range<usize>,
}

impl AsRef<[u8]> for Slice {
    fn as_ref(&self) -> &[u8] {
        &self.map[self.range.clone()]
    }
}
