//! Tensors whose elements stay in a file until they are asked for.

use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, OnceLock};

use super::{Data, Tensor};
use crate::buffer::{Buffer, Contents, try_vec};
use crate::shape::check_byte_len;
use crate::{DType, MappedFile, Result};

/// How much is read at least, when only a part is asked for.
const PAGE: usize = 4 << 10;

impl MappedFile {
    /// A tensor of the bytes in `range`, which are in this machine's order and need not be
    /// aligned. Fails for strings, and unless the bytes exist and fill `shape`.
    pub fn tensor(&self, dtype: DType, shape: &[usize], range: Range<usize>) -> Result<Tensor> {
        self.check_range(&range)?;
        check_byte_len(dtype, shape, range.len())?;
        // Not every byte is a valid `bool`.
        if dtype == DType::Bool {
            return Tensor::from_bytes(dtype, shape, &self.read(range)?);
        }
        Ok(Tensor::new(dtype, shape, range.len() / dtype.size(), self.numbers(range)?))
    }

    fn numbers(&self, range: Range<usize>) -> Result<Data> {
        if range.len() < Self::MIN_LAZY_BYTES {
            let mut bytes = Tensor::zeros(DType::U8, &[range.len()])?;
            self.read_at(range.start, bytes.as_bytes_mut()?)?;
            return Ok(bytes.data);
        }
        let (copy, is_whole, reading) = Default::default();
        Ok(Data::Lazy(Arc::new(Lazy { file: self.clone(), range, copy, is_whole, reading })))
    }
}

/// Numbers in a file, and a copy of those pages of them that have been asked for.
pub(super) struct Lazy {
    file: MappedFile,
    range: Range<usize>,
    copy: OnceLock<Pages>,
    is_whole: AtomicBool,
    reading: Mutex<()>,
}

/// A page is written only while its flag is unset and `reading` is held, and read only afterwards.
struct Pages {
    buffer: Arc<Buffer>,
    is_loaded: Vec<AtomicBool>,
}

impl Lazy {
    /// The copy, once it is complete.
    #[inline]
    pub(super) fn whole(&self) -> Option<&Arc<Buffer>> {
        self.copy.get().filter(|_| self.is_whole.load(Acquire)).map(|copy| &copy.buffer)
    }

    /// Reads past the copy. The bytes must exist.
    pub(super) fn read_at(&self, offset: usize, target: &mut [u8]) -> Result<()> {
        Ok(self.file.read_at(self.range.start + offset, target)?)
    }

    /// The data of some whole elements, which must exist.
    pub(super) fn part(&self, bytes: Range<usize>) -> Result<Data> {
        let Some(buffer) = self.whole() else {
            return self.file.numbers(self.range.start + bytes.start..self.range.start + bytes.end);
        };
        // SAFETY: the bytes lie within the buffer.
        let start = unsafe { buffer.start().add(bytes.start) };
        Ok(Data::Heap { start, buffer: Arc::clone(buffer) })
    }

    /// These bytes of the copy, which must exist. They are read first if they are missing.
    #[inline(never)]
    pub(super) fn load(&self, bytes: Range<usize>) -> Result<&[u8]> {
        let pages = bytes.start / PAGE..bytes.end.div_ceil(PAGE);
        let has_pages = |copy: &&Pages| {
            self.is_whole.load(Acquire)
                || bytes.len() < self.range.len()
                    && copy.is_loaded[pages.clone()].iter().all(|page| page.load(Acquire))
        };
        let copy = match self.copy.get().filter(has_pages) {
            Some(copy) => copy,
            None => self.read_pages(pages)?,
        };
        // SAFETY: the bytes lie in pages that are loaded, and those are never written again.
        Ok(unsafe {
            slice::from_raw_parts(copy.buffer.start().add(bytes.start).as_ptr(), bytes.len())
        })
    }

    #[cold]
    fn read_pages(&self, pages: Range<usize>) -> Result<&Pages> {
        let _alone = self.reading.lock();
        let copy = match self.copy.get() {
            Some(copy) => copy,
            None => {
                let copy = Pages::new(self.range.len())?;
                self.copy.get_or_init(|| copy)
            }
        };
        let is_everything = pages.len() == copy.is_loaded.len();
        if is_everything {
            copy.buffer.request_huge_pages();
        }
        let mut start = pages.start * PAGE;
        for run in copy.is_loaded[pages].chunk_by(|a, b| a.load(Acquire) == b.load(Acquire)) {
            let len = (run.len() * PAGE).min(self.range.len() - start);
            if !run[0].load(Acquire) {
                // SAFETY: the pages lie in the buffer, and nothing else refers to unloaded ones.
                let target = unsafe {
                    slice::from_raw_parts_mut(copy.buffer.start().add(start).as_ptr(), len)
                };
                self.read_at(start, target)?;
                run.iter().for_each(|page| page.store(true, Release));
            }
            start += len;
        }
        self.is_whole.fetch_or(is_everything, Release);
        Ok(copy)
    }
}

impl Pages {
    fn new(len: usize) -> Result<Self> {
        let buffer = Arc::new(Buffer::untouched(len, Contents::Numbers)?);
        let mut is_loaded = try_vec(len.div_ceil(PAGE))?;
        is_loaded.resize_with(len.div_ceil(PAGE), AtomicBool::default);
        Ok(Self { buffer, is_loaded })
    }
}
