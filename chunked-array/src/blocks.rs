//! The storage: a sequence of values in blocks that are never reallocated.
//!
//! A block is a whole number of chunks: 1, 2, 4 and so on up to [`LARGE_BLOCK_BYTES`]. With one
//! allocation to a chunk, small chunks would come from the allocator's heap, where freeing them one
//! by one returns nothing to the operating system, and coalescing would hold the data twice.

use std::{iter, mem};

use crate::{Error, Result};

/// From this size on, glibc always maps an allocation by itself, and unmaps it when it is freed.
const LARGE_BLOCK_BYTES: usize = 32 << 20;

pub(crate) struct Blocks<T> {
    full: Vec<Vec<T>>,
    /// The number of values in `full`.
    full_len: usize,
    /// The block being filled, kept apart so that appending costs what it does for a `Vec`.
    tail: Vec<T>,
    /// How many values `tail` is for. Zero until the first block is allocated.
    tail_size: usize,
    /// The block after `tail`, if it was emptied, so that going to and fro allocates nothing.
    spare: Vec<T>,
    chunk_size: usize,
    large_block_chunks: usize,
}

impl<T> Blocks<T> {
    /// `chunk_size` must not be zero.
    pub(crate) fn new(chunk_size: usize) -> Self {
        let chunk_bytes = chunk_size.saturating_mul(size_of::<T>().max(1));
        Self {
            full: Vec::new(),
            full_len: 0,
            tail: Vec::new(),
            tail_size: 0,
            spare: Vec::new(),
            chunk_size,
            large_block_chunks: LARGE_BLOCK_BYTES.div_ceil(chunk_bytes),
        }
    }

    pub(crate) fn chunk_size(&self) -> usize {
        self.chunk_size
    }

    pub(crate) fn len(&self) -> usize {
        self.full_len + self.tail.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, value: T) -> Result<()> {
        // The capacity is the block's size, unless values take no room. Asking for it shows the
        // compiler that the `Vec` never grows.
        let size = if size_of::<T>() == 0 { self.tail_size } else { self.tail.capacity() };
        if self.tail.len() == size {
            return self.push_to_new_block(value);
        }
        self.tail.push(value);
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn push_to_new_block(&mut self, value: T) -> Result<()> {
        self.start_block()?;
        self.tail.push(value);
        Ok(())
    }

    pub(crate) fn extend_from_slice(&mut self, mut values: &[T]) -> Result<()>
    where
        T: Clone,
    {
        while !values.is_empty() {
            let (fitting, rest) = values.split_at(self.make_room()?.min(values.len()));
            self.tail.extend_from_slice(fitting);
            values = rest;
        }
        Ok(())
    }

    pub(crate) fn extend(&mut self, mut values: impl Iterator<Item = T>) -> Result<()> {
        // A block is allocated only once a value for it has turned up.
        while let Some(first) = values.next() {
            self.push(first)?;
            self.tail.extend(values.by_ref().take(self.tail_size - self.tail.len()));
            if self.tail.len() < self.tail_size {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        if self.tail.is_empty() {
            self.reopen_block();
        }
        self.tail.pop()
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        while len < self.full_len {
            self.tail.clear();
            self.reopen_block();
        }
        self.tail.truncate(len - self.full_len);
    }

    /// Puts the last full block, if there is one, in the place of the empty tail.
    #[cold]
    fn reopen_block(&mut self) {
        if let Some(block) = self.full.pop() {
            (self.full_len, self.tail_size) = (self.full_len - block.len(), block.len());
            self.spare = mem::replace(&mut self.tail, block);
        }
    }

    /// Appends default values until there are at least `len`.
    pub(crate) fn fill_to(&mut self, len: usize) -> Result<()>
    where
        T: Default,
    {
        self.extend(iter::repeat_with(T::default).take(len.saturating_sub(self.len())))
    }

    /// Makes sure that the tail has room, and says how much.
    #[inline]
    pub(crate) fn make_room(&mut self) -> Result<usize> {
        if self.tail.len() == self.tail_size {
            self.start_block()?;
        }
        Ok(self.tail_size - self.tail.len())
    }

    #[cold]
    fn start_block(&mut self) -> Result<()> {
        let doubled = (self.tail_size / self.chunk_size * 2).max(1);
        let size = doubled.min(self.large_block_chunks) * self.chunk_size;
        let spare = Some(mem::take(&mut self.spare)).filter(|spare| spare.capacity() == size);
        let block = spare.map_or_else(|| try_vec(size), Ok)?;
        assert!(size_of::<T>() == 0 || block.capacity() == size, "a `Vec` reserves exactly");
        let finished = mem::replace(&mut self.tail, block);
        self.tail_size = size;
        if !finished.is_empty() {
            self.full_len += finished.len();
            self.full.push(finished);
        }
        Ok(())
    }

    /// The block and the offset in it of position `index`, which may be just past the end.
    fn locate(&self, index: usize) -> (usize, usize) {
        if let Some(offset) = index.checked_sub(self.full_len) {
            return (self.full.len(), offset);
        }
        // Block `b` starts at chunk `2^b - 1` for as long as blocks double.
        let chunk = index / self.chunk_size;
        let doubling_blocks = self.large_block_chunks.next_power_of_two().ilog2() as usize;
        let (block, first_chunk) = match chunk.checked_sub((1 << doubling_blocks) - 1) {
            Some(past) => (
                doubling_blocks + past / self.large_block_chunks,
                chunk - past % self.large_block_chunks,
            ),
            None => {
                let block = (chunk + 1).ilog2() as usize;
                (block, (1 << block) - 1)
            }
        };
        (block, index - first_chunk * self.chunk_size)
    }

    /// The values from `index` to the end of its block: none if `index` is past the last value.
    pub(crate) fn run(&self, index: usize) -> &[T] {
        let (block, offset) = self.locate(index);
        self.full.get(block).unwrap_or(&self.tail).get(offset..).unwrap_or_default()
    }

    pub(crate) fn run_mut(&mut self, index: usize) -> &mut [T] {
        let (block, offset) = self.locate(index);
        self.full.get_mut(block).unwrap_or(&mut self.tail).get_mut(offset..).unwrap_or_default()
    }

    /// The first `len` values, as whole blocks and a remainder.
    pub(crate) fn prefix(&self, len: usize) -> (&[Vec<T>], &[T]) {
        let (block, offset) = self.locate(len);
        (&self.full[..block], &self.full.get(block).unwrap_or(&self.tail)[..offset])
    }

    pub(crate) fn prefix_mut(&mut self, len: usize) -> (&mut [Vec<T>], &mut [T]) {
        let (block, offset) = self.locate(len);
        let (whole, rest) = self.full.split_at_mut(block);
        (whole, &mut rest.first_mut().unwrap_or(&mut self.tail)[..offset])
    }

    pub(crate) fn into_prefix(mut self, len: usize) -> Vec<Vec<T>> {
        let (block, offset) = self.locate(len);
        self.full.push(self.tail);
        self.full.truncate(block + 1);
        self.full[block].truncate(offset);
        self.full
    }

    /// The first `len` values, a block at a time.
    pub(crate) fn runs(&self, len: usize) -> impl Iterator<Item = &[T]> {
        let (whole, rest) = self.prefix(len);
        whole.iter().map(Vec::as_slice).chain([rest])
    }

    /// The first `len` values, a chunk at a time.
    pub(crate) fn chunks_mut(&mut self, len: usize) -> impl DoubleEndedIterator<Item = &mut [T]> {
        let chunk_size = self.chunk_size;
        let (whole, rest) = self.prefix_mut(len);
        let runs = whole.iter_mut().map(Vec::as_mut_slice).chain([rest]);
        runs.flat_map(move |run| run.chunks_mut(chunk_size))
    }
}

/// An empty `Vec` with room for `len` values, or an error where `with_capacity` would abort.
pub(crate) fn try_vec<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| out_of_memory::<T>(len))?;
    Ok(values)
}

pub(crate) fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}
