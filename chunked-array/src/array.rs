//! The array itself: its counts, appending, and access to elements.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut};

use crate::blocks::Blocks;
use crate::iter::Counted;
use crate::{Error, Result};

const DEFAULT_CHUNK_BYTES: usize = 4096;

/// A growable array of equal-sized chunks, whose elements never move.
///
/// Two arrays are equal if their elements are, whatever their chunks.
pub struct ChunkedArray<T> {
    /// The elements, then `ahead` slots that were given values before appending reached them.
    pub(crate) blocks: Blocks<T>,
    pub(crate) ahead: usize,
    /// The chunks that exist even if no element is in them.
    pub(crate) min_chunks: usize,
}

impl<T> ChunkedArray<T> {
    /// An array with one empty chunk of `chunk_size` slots. Fails if that is zero, or more than
    /// can be allocated.
    pub fn new(chunk_size: usize) -> Result<Self> {
        if chunk_size == 0 {
            return Err(Error::ZeroChunkSize);
        }
        let mut array = Self::unallocated(chunk_size, 1);
        array.blocks.make_room()?;
        Ok(array)
    }

    pub(crate) fn unallocated(chunk_size: usize, min_chunks: usize) -> Self {
        Self { blocks: Blocks::new(chunk_size), ahead: 0, min_chunks }
    }

    /// The number of elements, which is how many were appended.
    pub fn len(&self) -> usize {
        self.blocks.len() - self.ahead
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of slots in each chunk. It never changes.
    pub fn chunk_size(&self) -> usize {
        self.blocks.chunk_size()
    }

    /// The number of chunks, empty ones included. Appending adds one only for an element that
    /// does not fit.
    ///
    /// ```
    /// let mut array = chunked_array::ChunkedArray::new(2)?;
    /// array.extend([1, 2]);
    /// assert_eq!((array.chunk_count(), array.last_chunk_len()), (1, 2));
    /// array.push(3);
    /// assert_eq!((array.chunk_count(), array.last_chunk_len()), (2, 1));
    /// # Ok::<(), chunked_array::Error>(())
    /// ```
    pub fn chunk_count(&self) -> usize {
        self.len().div_ceil(self.chunk_size()).max(self.min_chunks)
    }

    /// The number of elements in the last chunk that has any; zero only for an empty array.
    pub fn last_chunk_len(&self) -> usize {
        self.len().checked_sub(1).map_or(0, |last| last % self.chunk_size() + 1)
    }

    /// Appends an element, in place of whatever its slot held.
    ///
    /// # Panics
    /// If memory runs out.
    #[inline]
    pub fn push(&mut self, value: T) {
        or_panic(self.try_push(value));
    }

    /// As [`push`](Self::push), but fails if memory runs out.
    #[inline]
    pub fn try_push(&mut self, value: T) -> Result<()> {
        if self.ahead > 0 {
            self.overwrite_next(value);
            return Ok(());
        }
        self.blocks.push(value)
    }

    #[cold]
    fn overwrite_next(&mut self, value: T) {
        self.blocks.run_mut(self.len())[0] = value;
        self.ahead -= 1;
    }

    /// Appends clones of `values`; for `Copy` types, by bulk copies.
    ///
    /// # Panics
    /// If memory runs out.
    pub fn extend_from_slice(&mut self, values: &[T])
    where
        T: Clone,
    {
        or_panic(self.try_extend_from_slice(values));
    }

    /// As [`extend_from_slice`](Self::extend_from_slice), but fails if memory runs out. The values
    /// that fitted stay appended.
    pub fn try_extend_from_slice(&mut self, mut values: &[T]) -> Result<()>
    where
        T: Clone,
    {
        while self.ahead > 0 && !values.is_empty() {
            let slots = self.blocks.run_mut(self.len());
            let (fitting, rest) = values.split_at(slots.len().min(values.len()));
            slots[..fitting.len()].clone_from_slice(fitting);
            self.ahead -= fitting.len();
            values = rest;
        }
        self.blocks.extend_from_slice(values)
    }

    /// The element at `index`, counted from the start of the array.
    pub fn get(&self, index: usize) -> Option<&T> {
        self.blocks.run(index).first().filter(|_| index < self.len())
    }

    /// As [`get`](Self::get), for writing.
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        let len = self.len();
        self.blocks.run_mut(index).first_mut().filter(|_| index < len)
    }

    /// The first element.
    pub fn first(&self) -> Option<&T> {
        self.get(0)
    }

    /// The element that was appended last.
    pub fn last(&self) -> Option<&T> {
        self.get(self.len().checked_sub(1)?)
    }

    /// As [`first`](Self::first), for writing.
    pub fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    /// As [`last`](Self::last), for writing.
    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().checked_sub(1)?)
    }

    /// The elements, a chunk at a time. Only the last slice may be short, and none is empty.
    pub fn chunks(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator {
        let (len, size) = (self.len(), self.chunk_size());
        (0..len).step_by(size).map(move |start| &self.blocks.run(start)[..size.min(len - start)])
    }

    /// As [`chunks`](Self::chunks), for writing. The slices can go to different threads.
    pub fn chunks_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut [T]> + ExactSizeIterator {
        let count = self.len().div_ceil(self.chunk_size());
        Counted::new(self.blocks.chunks_mut(self.len()), count)
    }

    /// Drops all values and frees their memory, leaving one empty chunk.
    pub fn clear(&mut self) {
        *self = Self::unallocated(self.chunk_size(), 1);
    }

    /// As [`clear`](Self::clear), but leaves no chunk. It may be repeated, and appending starts
    /// over with a new chunk.
    ///
    /// ```
    /// let mut array = chunked_array::ChunkedArray::from([1, 2]);
    /// array.release();
    /// assert_eq!((array.len(), array.chunk_count()), (0, 0));
    /// ```
    pub fn release(&mut self) {
        *self = Self::unallocated(self.chunk_size(), 0);
    }
}

#[inline]
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// An empty array with chunks of about 4 KiB.
impl<T> Default for ChunkedArray<T> {
    fn default() -> Self {
        Self::unallocated(DEFAULT_CHUNK_BYTES.div_ceil(size_of::<T>().max(1)), 1)
    }
}

impl<T: Clone> Clone for ChunkedArray<T> {
    fn clone(&self) -> Self {
        // Cloning each block's `Vec` would lose its spare room, and elements would move later.
        let mut blocks = Blocks::new(self.chunk_size());
        or_panic(
            self.blocks.runs(self.blocks.len()).try_for_each(|run| blocks.extend_from_slice(run)),
        );
        Self { blocks, ..*self }
    }
}

impl<T> Extend<T> for ChunkedArray<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        let mut values = values.into_iter();
        values.by_ref().take(self.ahead).for_each(|value| self.overwrite_next(value));
        if self.ahead == 0 {
            or_panic(self.blocks.extend(values));
        }
    }
}

impl<'a, T: Copy + 'a> Extend<&'a T> for ChunkedArray<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, values: I) {
        self.extend(values.into_iter().copied());
    }
}

/// Collects into chunks of the [default](Self::default) size.
impl<T> FromIterator<T> for ChunkedArray<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut array = Self::default();
        array.extend(values);
        array
    }
}

impl<T> Index<usize> for ChunkedArray<T> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: usize) -> &T {
        let Some(element) = self.get(index) else { out_of_bounds(index, self.len()) };
        element
    }
}

impl<T> IndexMut<usize> for ChunkedArray<T> {
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let len = self.len();
        let Some(element) = self.get_mut(index) else { out_of_bounds(index, len) };
        element
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(index: usize, len: usize) -> ! {
    panic!("index out of bounds: the len is {len} but the index is {index}")
}

impl<T: PartialEq> PartialEq for ChunkedArray<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other)
    }
}

impl<T: Eq> Eq for ChunkedArray<T> {}

impl<T: Hash> Hash for ChunkedArray<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len().hash(state);
        self.iter().for_each(|element| element.hash(state));
    }
}

impl<T: fmt::Debug> fmt::Debug for ChunkedArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}
