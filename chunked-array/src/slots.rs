//! Addressing by chunk and offset, which reaches past the last element.
//!
//! Slots get their default values only when something is written at or beyond them, so an array
//! that is only appended to never writes a value twice.

use crate::blocks::out_of_memory;
use crate::iter::Counted;
use crate::{ChunkedArray, Error, Result};

impl<T> ChunkedArray<T> {
    /// Adds an empty chunk at the end, which appending will use when it gets there. Its memory is
    /// allocated when it is first written to.
    pub fn add_chunk(&mut self) {
        self.min_chunks = self.chunk_count() + 1;
    }

    /// The number of slots in all the chunks.
    pub fn slot_count(&self) -> usize {
        self.chunk_count().saturating_mul(self.chunk_size())
    }

    /// Whether the chunk exists and the offset is inside it, however many elements there are.
    pub fn has_slot(&self, chunk: usize, offset: usize) -> bool {
        chunk < self.chunk_count() && offset < self.chunk_size()
    }

    /// The slot's distance from the start, which saturates where no memory could reach.
    fn position(&self, chunk: usize, offset: usize) -> Option<usize> {
        self.has_slot(chunk, offset)
            .then(|| chunk.saturating_mul(self.chunk_size()).saturating_add(offset))
    }
}

impl<T: Default> ChunkedArray<T> {
    /// The value in a slot, or `None` if there is no such slot. One that was never written holds
    /// the default value.
    pub fn slot(&self, chunk: usize, offset: usize) -> Option<T>
    where
        T: Clone,
    {
        let written = self.blocks.run(self.position(chunk, offset)?).first();
        Some(written.cloned().unwrap_or_default())
    }

    /// Writes to a slot, and leaves the number of elements as it is. Fails if there is no such
    /// slot, or no memory for it.
    ///
    /// ```
    /// let mut array = chunked_array::ChunkedArray::new(3)?;
    /// array.set_slot(0, 2, 7)?;
    /// assert_eq!((array.slot(0, 1), array.slot(0, 2), array.len()), (Some(0), Some(7), 0));
    /// assert!(array.set_slot(1, 0, 8).is_err());
    /// # Ok::<(), chunked_array::Error>(())
    /// ```
    pub fn set_slot(&mut self, chunk: usize, offset: usize, value: T) -> Result<()> {
        let Some(position) = self.position(chunk, offset) else {
            let (chunk_count, chunk_size) = (self.chunk_count(), self.chunk_size());
            return Err(Error::NoSuchSlot { chunk, offset, chunk_count, chunk_size });
        };
        self.fill_slots(position.saturating_add(1))?;
        self.blocks.run_mut(position)[0] = value;
        Ok(())
    }

    /// Every chunk in full, for writing. The slices can go to different threads. Fails if there is
    /// no memory for them.
    pub fn slots_mut(
        &mut self,
    ) -> Result<impl DoubleEndedIterator<Item = &mut [T]> + ExactSizeIterator> {
        let (chunk_count, slot_count) = (self.chunk_count(), self.slot_count());
        self.fill_slots(slot_count)?;
        Ok(Counted::new(self.blocks.chunks_mut(slot_count), chunk_count))
    }

    /// Makes elements of the next `count` slots, with the values that they hold. Fails if the
    /// chunks have fewer left.
    ///
    /// ```
    /// let mut array = chunked_array::ChunkedArray::new(2)?;
    /// array.add_chunk();
    /// array.slots_mut()?.for_each(|chunk| chunk.fill(7));
    /// assert!(array.is_empty());
    /// array.advance(3)?;
    /// assert_eq!(array.to_vec()?, [7, 7, 7]);
    /// # Ok::<(), chunked_array::Error>(())
    /// ```
    pub fn advance(&mut self, count: usize) -> Result<()> {
        let available = self.slot_count() - self.len();
        if count > available {
            return Err(Error::TooFewSlots { count, available });
        }
        self.fill_slots(self.len() + count)?;
        self.ahead -= count;
        Ok(())
    }

    /// Gives the first `count` slots values, if they have none yet.
    fn fill_slots(&mut self, count: usize) -> Result<()> {
        if count > isize::MAX as usize {
            return Err(out_of_memory::<T>(count));
        }
        let len = self.len();
        let filled = self.blocks.fill_to(count);
        self.ahead = self.blocks.len() - len;
        filled
    }
}
