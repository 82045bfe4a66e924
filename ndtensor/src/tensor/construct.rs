//! Making tensors from values, from bytes and from other people's memory.

use std::slice;
use std::sync::Arc;

use super::{Data, INLINE_BYTES, Tensor};
use crate::buffer::{Buffer, Contents, try_vec};
use crate::shape::{check_byte_len, check_len, element_count};
use crate::{ByteString, DType, Element, Result};

impl Tensor {
    /// Takes over `values`, in row-major order, without a copy. Fails unless they fill `shape`.
    pub fn from_vec<T: Element>(shape: &[usize], values: Vec<T>) -> Result<Self> {
        check_len(T::DTYPE, shape, values.len())?;
        Ok(Self::adopt(shape, values))
    }

    /// Copies `values`, in row-major order. Fails unless they fill `shape`.
    pub fn from_slice<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        check_len(T::DTYPE, shape, values.len())?;
        let mut tensor = Self::zeros(T::DTYPE, shape)?;
        tensor.as_mut_slice()?.clone_from_slice(values);
        Ok(tensor)
    }

    /// A tensor with no axes and one element.
    #[inline]
    pub fn scalar<T: Element>(value: T) -> Self {
        Self::inline(&[], slice::from_ref(&value)).unwrap_or_else(|| Self::adopt(&[], vec![value]))
    }

    /// A tensor with one axis, which takes over `values` without a copy.
    pub fn vector<T: Element>(values: Vec<T>) -> Self {
        Self::adopt(&[values.len()], values)
    }

    /// Zeros, `false` or empty strings. Fails if there is no memory for them.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        let len = element_count(dtype, shape)?;
        if dtype == DType::String {
            let mut strings = try_vec(len)?;
            strings.resize_with(len, ByteString::default);
            return Ok(Self::adopt(shape, strings));
        }
        let data = match len * dtype.size() {
            ..=INLINE_BYTES => Data::ZEROS,
            bytes => Data::whole(Arc::new(Buffer::zeroed(bytes, Contents::of(dtype))?)),
        };
        Ok(Self::new(dtype, shape, len, data))
    }

    /// `value` in every place. Fails if there is no memory for it.
    pub fn full<T: Element>(shape: &[usize], value: T) -> Result<Self> {
        let mut tensor = Self::zeros(T::DTYPE, shape)?;
        tensor.as_mut_slice()?.fill(value);
        Ok(tensor)
    }

    /// Copies elements in this machine's byte order; any byte but zero is a true `bool`. Fails
    /// for strings, and unless the bytes fill `shape`.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        check_byte_len(dtype, shape, bytes.len())?;
        let mut tensor = Self::zeros(dtype, shape)?;
        if dtype == DType::Bool {
            for (flag, &byte) in tensor.as_mut_slice()?.iter_mut().zip(bytes) {
                *flag = byte != 0;
            }
        } else {
            tensor.as_bytes_mut()?.copy_from_slice(bytes);
        }
        Ok(tensor)
    }

    /// As [`from_bytes`](Self::from_bytes), but keeps `owner` and reads its bytes in place if they
    /// are aligned for `dtype`. They are never written to: a write copies them first.
    ///
    /// ```
    /// # use ndtensor::{DType, Tensor};
    /// static PIXELS: [u8; 64] = [7; 64];
    /// let image = Tensor::from_shared(DType::U8, &[8, 8], &PIXELS)?;
    /// assert_eq!(image.as_bytes()?.as_ptr(), PIXELS.as_ptr());
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn from_shared(
        dtype: DType,
        shape: &[usize],
        owner: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let owner = Arc::new(owner);
        // SAFETY: `as_ref` is called once, and the owner is neither moved nor used again until it
        // is dropped. That amounts to one long shared borrow, which keeps the bytes as they are.
        unsafe { Self::from_lent(dtype, shape, (*owner).as_ref(), owner.clone()) }
    }

    /// # Safety
    /// `bytes` must stay valid and unchanged for as long as `lender` lives.
    pub(crate) unsafe fn from_lent(
        dtype: DType,
        shape: &[usize],
        bytes: &[u8],
        lender: Arc<dyn Send + Sync>,
    ) -> Result<Self> {
        check_byte_len(dtype, shape, bytes.len())?;
        let usable = bytes.len() > INLINE_BYTES
            && bytes.as_ptr().addr().is_multiple_of(dtype.component_size())
            && (dtype != DType::Bool || bytes.iter().fold(0, |seen, byte| seen | byte) <= 1);
        if !usable {
            return Self::from_bytes(dtype, shape, bytes);
        }
        // SAFETY: the caller's promise.
        let data = Data::whole(Arc::new(unsafe { Buffer::lent(bytes, lender) }));
        Ok(Self::new(dtype, shape, bytes.len() / dtype.size(), data))
    }

    /// A tensor over a used allocation, which `provide` picks given the size in bytes.
    #[inline]
    pub(crate) fn reusing(
        dtype: DType,
        shape: &[usize],
        provide: impl FnOnce(usize) -> Result<Arc<Buffer>>,
    ) -> Result<Self> {
        assert!(dtype != DType::String, "strings cannot be made of used bytes");
        let len = element_count(dtype, shape)?;
        let data = match len * dtype.size() {
            ..=INLINE_BYTES => Data::ZEROS,
            bytes => {
                let buffer = provide(bytes)?;
                assert!(buffer.capacity() >= bytes);
                assert!(buffer.reusable_for() == Some(Contents::of(dtype)));
                Data::whole(buffer)
            }
        };
        Ok(Self::new(dtype, shape, len, data))
    }

    /// `shape` must have exactly as many elements as `values`.
    fn adopt<T: Element>(shape: &[usize], values: Vec<T>) -> Self {
        Self::inline(shape, &values).unwrap_or_else(|| {
            let len = values.len();
            Self::new(T::DTYPE, shape, len, Data::whole(Arc::new(Buffer::from_vec(values))))
        })
    }

    /// `shape` must have exactly as many elements as `values`.
    #[inline]
    fn inline<T: Element>(shape: &[usize], values: &[T]) -> Option<Self> {
        if T::DTYPE == DType::String || size_of_val(values) > INLINE_BYTES {
            return None;
        }
        let mut words = [0u64; _];
        let target = words.as_mut_ptr().cast::<T>();
        // SAFETY: the values fit, are `Copy` as they are not strings, and align to at most a word.
        unsafe { target.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        Some(Self::new(T::DTYPE, shape, values.len(), Data::Inline(words)))
    }
}
