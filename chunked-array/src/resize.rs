//! Changing the length at the end, as for a `Vec`.
//!
//! Whatever shortens the array also resets the slots past its last element to their defaults.

use std::{iter, mem};

use crate::ChunkedArray;

impl<T> ChunkedArray<T> {
    /// Removes the last element, and returns it.
    pub fn pop(&mut self) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        self.keep(self.len());
        self.blocks.pop()
    }

    /// Drops the elements from index `len` on, if there are any.
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self.keep(len);
        }
    }

    /// Truncates, or appends clones of `value`, until there are `len` elements.
    ///
    /// # Panics
    /// If memory runs out.
    pub fn resize(&mut self, len: usize, value: T)
    where
        T: Clone,
    {
        self.truncate(len);
        self.extend(iter::repeat_n(value, len - self.len()));
    }

    /// Moves all of `other`'s elements to the end of this array, and leaves it empty. Its memory is
    /// freed along the way.
    ///
    /// # Panics
    /// If memory runs out.
    pub fn append(&mut self, other: &mut Self) {
        let taken = mem::replace(other, Self::unallocated(other.chunk_size(), 1));
        taken.into_blocks().into_iter().for_each(|block| self.extend(block));
    }

    fn keep(&mut self, len: usize) {
        self.ahead = 0;
        self.blocks.truncate(len);
    }
}
