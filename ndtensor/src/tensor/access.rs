//! Reading and writing a tensor's elements as slices.

use std::ops::Range;
use std::slice;
use std::sync::Arc;

use super::{Data, Tensor};
use crate::buffer::{Buffer, try_vec};
use crate::shape::{check_len, element_count};
use crate::{ByteString, DType, Element, Error, Result, dispatch};

impl Tensor {
    /// The elements in row-major order. Fails unless they are of type `T`. Like every accessor, it
    /// also fails if they must first be read from a file, and that has changed.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.check_type(T::DTYPE == self.dtype, T::DTYPE)?;
        // SAFETY: the data holds `len` valid elements of the dtype, whose one Rust type is `T`.
        Ok(unsafe { slice::from_raw_parts(self.start()?.cast(), self.len) })
    }

    /// The elements for writing, copied first if they are shared. Fails unless they are of type
    /// `T`, or if there is no memory for the copy.
    #[inline]
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        self.check_type(T::DTYPE == self.dtype, T::DTYPE)?;
        // SAFETY: as in `as_slice`, and `start_mut` makes the data this tensor's alone.
        Ok(unsafe { slice::from_raw_parts_mut(self.start_mut()?.cast(), self.len) })
    }

    /// As [`as_slice`](Self::as_slice), but integers and real floats can also be seen as any
    /// integer type of their width. Code that only moves elements then needs one instance a width.
    ///
    /// ```
    /// assert_eq!(ndtensor::Tensor::scalar(1.0f32).as_bits::<u32>()?, [0x3f80_0000]);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    #[inline]
    pub fn as_bits<W: Element>(&self) -> Result<&[W]> {
        self.check_type(self.has_bits_of(W::DTYPE), W::DTYPE)?;
        // SAFETY: `W` is the element type, or an integer of the same size and alignment.
        Ok(unsafe { slice::from_raw_parts(self.start()?.cast(), self.len) })
    }

    /// As [`as_bits`](Self::as_bits), for writing. Shared elements are copied first.
    #[inline]
    pub fn as_bits_mut<W: Element>(&mut self) -> Result<&mut [W]> {
        self.check_type(self.has_bits_of(W::DTYPE), W::DTYPE)?;
        // SAFETY: as in `as_bits`; any bits are a valid integer or float, and the data is unique.
        Ok(unsafe { slice::from_raw_parts_mut(self.start_mut()?.cast(), self.len) })
    }

    /// The elements' bytes, in this machine's byte order. Fails for strings.
    #[inline]
    pub fn as_bytes(&self) -> Result<&[u8]> {
        self.check_not_strings()?;
        // SAFETY: elements other than strings are plain initialised bytes with no padding.
        Ok(unsafe { slice::from_raw_parts(self.start()?, self.byte_len()) })
    }

    /// A range of [`as_bytes`](Self::as_bytes). Of a tensor that is not
    /// [in memory](Self::is_in_memory), only the pages that hold it are read, and they are kept.
    ///
    /// ```
    /// assert_eq!(ndtensor::Tensor::from([1u8, 2, 3, 4]).as_bytes_in(1..3)?, [2, 3]);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    #[inline]
    pub fn as_bytes_in(&self, range: Range<usize>) -> Result<&[u8]> {
        self.check_bytes(&range)?;
        match &self.data {
            #[cfg(feature = "mmap")]
            Data::Lazy(lazy) => lazy.load(range),
            _ => Ok(&self.as_bytes()?[range]),
        }
    }

    /// Fills `target` with the bytes from `offset` on. Bytes that have to be read from a file are
    /// not kept, which suits weights that are needed once.
    ///
    /// ```
    /// let mut last_two = [0; 2];
    /// ndtensor::Tensor::from([1u8, 2, 3, 4]).copy_bytes_to(2, &mut last_two)?;
    /// assert_eq!(last_two, [3, 4]);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn copy_bytes_to(&self, offset: usize, target: &mut [u8]) -> Result<()> {
        let range = offset..offset.saturating_add(target.len());
        self.check_bytes(&range)?;
        #[cfg(feature = "mmap")]
        if let Data::Lazy(lazy) = &self.data
            && lazy.whole().is_none()
        {
            return lazy.read_at(offset, target);
        }
        target.copy_from_slice(&self.as_bytes()?[range]);
        Ok(())
    }

    /// The elements' bytes for writing, copied first if they are shared. Fails for strings, and
    /// for `bool`, of which not every byte is a value.
    #[inline]
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8]> {
        if self.dtype == DType::Bool {
            return Err(Error::UnsupportedDType { operation: "writing bytes", dtype: self.dtype });
        }
        // SAFETY: any bytes make valid numbers.
        unsafe { self.raw_bytes_mut() }
    }

    /// A copy of the elements. Fails unless they are of type `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let elements = self.as_slice()?;
        let mut copy = try_vec(elements.len())?;
        copy.extend_from_slice(elements);
        Ok(copy)
    }

    /// The elements as a `Vec`, without a copy if this tensor took one over and is its only owner.
    /// Fails unless they are of type `T`.
    pub fn into_vec<T: Element>(self) -> Result<Vec<T>> {
        let skipped = match &self.data {
            Data::Heap { start, buffer } if buffer.is_vec() && self.is_unique() => {
                (start.addr().get() - buffer.start().addr().get()) / size_of::<T>()
            }
            _ => return self.to_vec(),
        };
        let (found, len) = (self.dtype, self.len);
        let buffer = self.into_unique_buffer().and_then(Arc::into_inner);
        let mut values = (buffer.and_then(Buffer::into_vec))
            .ok_or(Error::DTypeMismatch { expected: T::DTYPE, found })?;
        values.truncate(skipped + len);
        values.drain(..skipped);
        Ok(values)
    }

    /// Cuts the first axis to `count` rows, or appends rows of zeros. As with a `Vec`, growing a row
    /// at a time takes linear time in all. If it fails, the tensor is as it was.
    ///
    /// ```
    /// let mut table = ndtensor::Tensor::from([[1, 2]]);
    /// table.resize_rows(2)?;
    /// assert_eq!(table, [[1, 2], [0, 0]].into());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn resize_rows(&mut self, count: usize) -> Result<()> {
        if count <= self.len_of(0)? {
            return self.rows(..count).map(|rows| *self = rows);
        }
        let (old, cpu_id) = (self.shape.clone(), self.cpu_id);
        let shape = [&[count], &old[1..]].concat();
        let len = element_count(self.dtype, &shape)?;
        let owns_vec = matches!(&self.data, Data::Heap { buffer, .. } if buffer.is_vec());
        dispatch!(self.dtype, T => {
            let mut values: Vec<T> = match owns_vec && self.is_unique() {
                true => std::mem::replace(self, Self::scalar(0)).into_vec()?,
                false => self.to_vec()?,
            };
            let has_room = values.try_reserve(len - values.len()).is_ok();
            values.resize(if has_room { len } else { values.len() }, T::default());
            *self = Self::from_vec(if has_room { &shape } else { &old }, values)?.on_cpu(cpu_id);
            has_room.then_some(()).ok_or(Error::OutOfMemory { bytes: len * size_of::<T>() })
        })
    }

    /// Overwrites every element. Fails unless `values` has the tensor's type and length.
    pub fn copy_from_slice<T: Element>(&mut self, values: &[T]) -> Result<()> {
        check_len(self.dtype, &self.shape, values.len())?;
        self.as_mut_slice()?.clone_from_slice(values);
        Ok(())
    }

    /// The only element of a tensor of any rank. Fails unless there is exactly one, of type `T`.
    #[inline]
    pub fn to_scalar<T: Element>(&self) -> Result<T> {
        match self.as_slice::<T>()? {
            [only] => Ok(only.clone()),
            _ => Err(Error::NotScalar { shape: self.shape.to_vec() }),
        }
    }

    /// # Safety
    /// The caller must leave only 0 and 1 in a `bool` tensor.
    #[inline]
    pub(super) unsafe fn raw_bytes_mut(&mut self) -> Result<&mut [u8]> {
        self.check_not_strings()?;
        // SAFETY: as in `as_bytes`, and `start_mut` makes the data this tensor's alone.
        Ok(unsafe { slice::from_raw_parts_mut(self.start_mut()?, self.byte_len()) })
    }

    /// The address of the data, which may be written through only if the tensor is unique.
    #[inline]
    pub(crate) fn as_mut_ptr(&mut self) -> Result<*mut u8> {
        Ok(match &mut self.data {
            Data::Inline(words) => words.as_mut_ptr().cast(),
            _ => self.start()?.cast_mut(),
        })
    }

    #[inline]
    pub(crate) fn make_unique(&mut self) -> Result<()> {
        if self.is_unique() { Ok(()) } else { self.unshare() }
    }

    #[inline]
    fn start_mut(&mut self) -> Result<*mut u8> {
        self.make_unique()?;
        self.as_mut_ptr()
    }

    #[cold]
    fn unshare(&mut self) -> Result<()> {
        let copy = match self.dtype {
            DType::String => Self::from_vec(&self.shape, self.to_vec::<ByteString>()?)?,
            dtype => {
                let mut copy = Self::zeros(dtype, &self.shape)?;
                // SAFETY: the bytes are those of valid elements.
                self.copy_bytes_to(0, unsafe { copy.raw_bytes_mut()? })?;
                copy
            }
        };
        self.data = copy.data;
        Ok(())
    }

    #[inline]
    fn has_bits_of(&self, word: DType) -> bool {
        let is_number = self.dtype.is_integer() || self.dtype.is_float();
        word == self.dtype || (word.is_integer() && is_number && word.size() == self.dtype.size())
    }

    #[inline]
    fn check_type(&self, matches: bool, expected: DType) -> Result<()> {
        if matches { Ok(()) } else { Err(Error::DTypeMismatch { expected, found: self.dtype }) }
    }

    #[inline]
    fn check_bytes(&self, bytes: &Range<usize>) -> Result<()> {
        self.check_not_strings()?;
        if bytes.start > bytes.end || bytes.end > self.byte_len() {
            return Err(Error::BytesOutOfRange { bytes: bytes.clone(), len: self.byte_len() });
        }
        Ok(())
    }

    #[inline]
    fn check_not_strings(&self) -> Result<()> {
        match self.dtype {
            dtype @ DType::String => {
                Err(Error::UnsupportedDType { operation: "access to raw bytes", dtype })
            }
            _ => Ok(()),
        }
    }
}
