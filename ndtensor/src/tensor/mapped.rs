//! Tensors over mapped files.
//!
//! Formats such as protobuf put numbers at any address. Those are copied only when their elements
//! are first asked for, as many weights are never read but as bytes.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Once};

use super::{Data, Tensor};
use crate::buffer::{Buffer, Contents};
use crate::shape::check_byte_len;
use crate::{DType, MappedFile, Result};

/// Smaller data is copied at once: a page holds several such tensors, so nothing would be saved.
const LEAST_MAPPED_BYTES: usize = 16 << 10;
/// How much of a file is resident at a time while it is copied.
const COPY_CHUNK: usize = 2 << 20;

impl MappedFile {
    /// A tensor of the bytes in `range`, which are in this machine's order and are never written
    /// to. They need not be aligned. Fails for strings, and unless they exist and fill `shape`.
    pub fn tensor(&self, dtype: DType, shape: &[usize], range: Range<usize>) -> Result<Tensor> {
        let bytes = self.as_ref().get(range.clone()).unwrap_or_default();
        check_byte_len(dtype, shape, bytes.len())?;
        if bytes.len() < LEAST_MAPPED_BYTES || dtype == DType::Bool {
            return Tensor::from_bytes(dtype, shape, bytes);
        }
        let data = if bytes.as_ptr().addr().is_multiple_of(dtype.component_size()) {
            Data::whole(Arc::new(Buffer::mapped(self.clone(), range)))
        } else {
            // Untouched pages cost nothing, and the copy cannot fail later.
            let copy = Arc::new(Buffer::zeroed(bytes.len(), Contents::Numbers)?);
            let file = self.clone();
            Data::Misaligned(Arc::new(Misaligned { file, range, copy, is_copied: Once::new() }))
        };
        Ok(Tensor::new(dtype, shape, bytes.len() / dtype.size(), data))
    }
}

impl Tensor {
    /// Hints that the elements are not needed for now. If they are in a mapped file, their pages
    /// stop counting as resident. They stay readable.
    pub fn release_pages(&self) {
        match &self.data {
            Data::Heap { start, buffer } => buffer.release_pages(*start, self.byte_len()),
            Data::Misaligned(data) => data.file.release(data.range.clone()),
            Data::Inline(_) => {}
        }
    }
}

pub(super) struct Misaligned {
    file: MappedFile,
    range: Range<usize>,
    copy: Arc<Buffer>,
    is_copied: Once,
}

impl Misaligned {
    /// Where the bytes can be read with no copy.
    pub(super) fn bytes(&self) -> &[u8] {
        &self.file.as_ref()[self.range.clone()]
    }

    pub(super) fn aligned_start(&self) -> NonNull<u8> {
        self.aligned().start()
    }

    #[cold]
    pub(super) fn aligned(&self) -> &Arc<Buffer> {
        self.is_copied.call_once(|| {
            for (index, chunk) in self.bytes().chunks(COPY_CHUNK).enumerate() {
                let offset = index * COPY_CHUNK;
                // SAFETY: the copy is as long as the bytes, and nothing sees it before this ends.
                unsafe {
                    let target = self.copy.start().add(offset);
                    target.copy_from_nonoverlapping(NonNull::from(chunk).cast(), chunk.len());
                }
                let start = self.range.start + offset;
                self.file.release(start..start + chunk.len());
            }
        });
        &self.copy
    }
}
