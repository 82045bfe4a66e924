//! To and from std's collections, and from a stream of bytes.

use std::io::{self, Write};

use crate::ChunkedArray;
use crate::array::or_panic;

/// Moves the values into chunks of the [default](ChunkedArray::default) size.
impl<T> From<Vec<T>> for ChunkedArray<T> {
    fn from(values: Vec<T>) -> Self {
        values.into_iter().collect()
    }
}

impl<T, const N: usize> From<[T; N]> for ChunkedArray<T> {
    fn from(values: [T; N]) -> Self {
        values.into_iter().collect()
    }
}

impl<T: Clone> From<&[T]> for ChunkedArray<T> {
    fn from(values: &[T]) -> Self {
        let mut array = Self::default();
        array.extend_from_slice(values);
        array
    }
}

/// As [`ChunkedArray::into_vec`], but panics if memory runs out.
impl<T> From<ChunkedArray<T>> for Vec<T> {
    fn from(array: ChunkedArray<T>) -> Self {
        or_panic(array.into_vec())
    }
}

/// Appends the bytes.
///
/// ```
/// let mut body = chunked_array::ChunkedArray::default();
/// std::io::copy(&mut &b"a download"[..], &mut body)?;
/// assert_eq!(Vec::from(body), b"a download");
/// # Ok::<(), std::io::Error>(())
/// ```
impl Write for ChunkedArray<u8> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let before = self.len();
        match self.try_extend_from_slice(bytes) {
            Err(error) if self.len() == before => {
                Err(io::Error::new(io::ErrorKind::OutOfMemory, error))
            }
            _ => Ok(self.len() - before),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
