//! The tensor type. This module and its children are the only ones that touch its fields.
//!
//! Every tensor keeps these invariants:
//! - `len` is `element_count(dtype, shape)`, so the size in bytes fits in an `isize`;
//! - `start` gives a pointer to `len` valid, aligned elements of `dtype`;
//! - strings are never inline, and their buffer is a `Vec<ByteString>`;
//! - no `Weak` to a buffer exists, so a strong count of one means sole ownership.
#![allow(unsafe_code)]

mod access;
mod construct;
#[cfg(feature = "mmap")]
mod lazy;

use std::ops::{Range, RangeBounds};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use crate::buffer::Buffer;
use crate::shape::{Shape, check_len, to_range, to_shape};
use crate::{DType, Device, Error, Result};

/// Numeric data of up to this many bytes is kept in the tensor itself.
pub(crate) const INLINE_BYTES: usize = 32;

/// A dense, row-major array whose dtype and rank are known at run time.
///
/// Clones share their data, and the first write to shared data copies it. Scalars and other
/// numeric tensors of up to 32 bytes need no allocation.
///
/// ```
/// # use ndtensor::Tensor;
/// let original = Tensor::full(&[4, 8], 1.0f32)?;
/// let mut copy = original.clone();
/// assert!(copy.shares_data(&original));
///
/// copy.as_mut_slice::<f32>()?[0] = 5.0;
/// assert_eq!(original.as_slice::<f32>()?[0], 1.0);
/// # Ok::<(), ndtensor::Error>(())
/// ```
pub struct Tensor {
    dtype: DType,
    cpu_id: i32,
    len: usize,
    shape: Shape,
    data: Data,
}

#[derive(Clone)]
enum Data {
    Inline([u64; INLINE_BYTES / 8]),
    Heap {
        start: NonNull<u8>,
        buffer: Arc<Buffer>,
    },
    #[cfg(feature = "mmap")]
    Lazy(Arc<lazy::Lazy>),
}

impl Data {
    const ZEROS: Self = Self::Inline([0; _]);

    #[inline]
    fn whole(buffer: Arc<Buffer>) -> Self {
        Self::Heap { start: buffer.start(), buffer }
    }
}

// SAFETY: `start` points into `buffer`, which is `Send + Sync`, as all elements are.
unsafe impl Send for Data {}
// SAFETY: as above; writing takes `&mut Tensor` and sole ownership of the buffer.
unsafe impl Sync for Data {}

impl Tensor {
    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the elements are: always a CPU, with the id that the tensor was made with.
    #[inline]
    pub fn device(&self) -> Device {
        Device::cpu(self.cpu_id)
    }

    /// The length of each axis. A scalar has no axes.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements: one for shape `[]`, none for shape `[0]`.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of elements times [`DType::size`].
    #[inline]
    pub fn byte_len(&self) -> usize {
        self.len * self.dtype.size()
    }

    /// Whether a write would happen in place, without a copy.
    ///
    /// ```
    /// let tensor = ndtensor::Tensor::from([0.0; 100]);
    /// let clone = tensor.clone();
    /// assert!(!tensor.is_unique());
    /// drop(clone);
    /// assert!(tensor.is_unique());
    /// ```
    #[inline]
    pub fn is_unique(&self) -> bool {
        let Data::Heap { buffer, .. } = &self.data else {
            return matches!(self.data, Data::Inline(_));
        };
        let unique = Arc::strong_count(buffer) == 1 && buffer.is_writable();
        // Orders the reads of owners that are gone before the writes that may follow.
        fence(Ordering::Acquire);
        unique
    }

    /// Whether both tensors' data has the same address and size. Clones of a tensor that is small
    /// enough to be stored inline share nothing.
    #[inline]
    pub fn shares_data(&self, other: &Tensor) -> bool {
        #[cfg(feature = "mmap")]
        if let (Data::Lazy(one), Data::Lazy(other)) = (&self.data, &other.data) {
            return Arc::ptr_eq(one, other);
        }
        self.is_in_memory()
            && other.is_in_memory()
            && self.start().ok() == other.start().ok()
            && self.byte_len() == other.byte_len()
    }

    /// False while some elements are still only in the file that the tensor was mapped from.
    #[inline]
    pub fn is_in_memory(&self) -> bool {
        match &self.data {
            #[cfg(feature = "mmap")]
            Data::Lazy(lazy) => lazy.whole().is_some(),
            _ => true,
        }
    }

    /// The same elements under another shape, without a copy. Fails if the counts differ.
    #[inline]
    pub fn reshape(&self, shape: &[usize]) -> Result<Tensor> {
        check_len(self.dtype, shape, self.len)?;
        Ok(Self { shape: to_shape(shape), data: self.data.clone(), ..*self })
    }

    /// As [`reshape`](Self::reshape), but a unique tensor stays unique.
    #[inline]
    pub fn into_shape(mut self, shape: &[usize]) -> Result<Tensor> {
        check_len(self.dtype, shape, self.len)?;
        self.shape = to_shape(shape);
        Ok(self)
    }

    /// A range of the first axis, without a copy. The result keeps all of the data alive.
    /// Rows that are not [in memory](Self::is_in_memory) are read by themselves.
    ///
    /// ```
    /// # use ndtensor::Tensor;
    /// let table = Tensor::from_vec(&[3, 2], vec![1, 2, 3, 4, 5, 6])?;
    /// assert_eq!(table.rows(1..3)?, Tensor::from_vec(&[2, 2], vec![3, 4, 5, 6])?);
    /// assert_eq!(table.rows(2..)?, Tensor::from([[5, 6]]));
    /// assert!(table.rows(2..4).is_err());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn rows(&self, rows: impl RangeBounds<usize>) -> Result<Tensor> {
        self.row_range(to_range(rows, self.shape.first().copied().unwrap_or(0)))
    }

    fn row_range(&self, rows: Range<usize>) -> Result<Tensor> {
        if self.shape.first().is_none_or(|&count| rows.start > rows.end || rows.end > count) {
            return Err(Error::RowsOutOfRange { rows, shape: self.shape.to_vec() });
        }
        let row_len: usize = self.shape[1..].iter().product();
        let skipped = rows.start * row_len * self.dtype.size();
        let mut part = self.clone();
        match &mut part.data {
            #[cfg(feature = "mmap")]
            Data::Lazy(lazy) => {
                part.data = lazy.part(skipped..rows.end * row_len * self.dtype.size())?;
            }
            // SAFETY: the skipped rows lie within the tensor's data.
            Data::Heap { start, .. } => *start = unsafe { start.add(skipped) },
            // SAFETY: only whole elements move, so the leading ones are valid.
            Data::Inline(_) => unsafe { part.raw_bytes_mut()? }.copy_within(skipped.., 0),
        }
        part.shape[0] = rows.len();
        part.len = rows.len() * row_len;
        Ok(part)
    }

    #[inline]
    fn new(dtype: DType, shape: &[usize], len: usize, data: Data) -> Self {
        Self { dtype, cpu_id: 0, len, shape: to_shape(shape), data }
    }

    /// Labels the tensor with a CPU's id.
    pub(crate) fn on_cpu(self, cpu_id: i32) -> Self {
        Self { cpu_id, ..self }
    }

    /// The buffer, if nothing else refers to it.
    #[inline]
    pub(crate) fn into_unique_buffer(self) -> Option<Arc<Buffer>> {
        let unique = self.is_unique();
        match self.data {
            Data::Heap { buffer, .. } if unique => Some(buffer),
            _ => None,
        }
    }

    /// The same, to change.
    pub(crate) fn unique_buffer(&mut self) -> Option<&mut Buffer> {
        match &mut self.data {
            Data::Heap { buffer, .. } => Arc::get_mut(buffer),
            _ => None,
        }
    }

    /// Fails only if the elements are in a file that cannot be read.
    #[inline]
    fn start(&self) -> Result<*const u8> {
        Ok(match &self.data {
            Data::Inline(words) => words.as_ptr().cast(),
            Data::Heap { start, .. } => start.as_ptr(),
            #[cfg(feature = "mmap")]
            Data::Lazy(lazy) => lazy.load(0..self.byte_len())?.as_ptr(),
        })
    }
}

impl Clone for Tensor {
    #[inline]
    fn clone(&self) -> Self {
        Self { shape: to_shape(&self.shape), data: self.data.clone(), ..*self }
    }
}
