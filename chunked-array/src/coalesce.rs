//! Bringing the chunks together in one piece of memory.

use crate::blocks::try_vec;
use crate::{ChunkedArray, Error, Result};

impl<T> ChunkedArray<T> {
    /// Moves the elements into one `Vec`, freeing the chunks as it goes, so that little more
    /// memory is resident than the elements take. Fails if the `Vec` cannot be allocated.
    pub fn into_vec(self) -> Result<Vec<T>> {
        let mut elements = try_vec(self.len())?;
        for mut block in self.into_blocks() {
            elements.append(&mut block);
        }
        Ok(elements)
    }

    pub(crate) fn into_blocks(self) -> Vec<Vec<T>> {
        let len = self.len();
        self.blocks.into_prefix(len)
    }
}

impl<T: Clone> ChunkedArray<T> {
    /// A copy of the elements. Fails if it cannot be allocated.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = try_vec(self.len())?;
        self.blocks.runs(self.len()).for_each(|run| elements.extend_from_slice(run));
        Ok(elements)
    }

    /// Copies the elements. Fails unless `target` is [`len`](Self::len) long.
    pub fn copy_to_slice(&self, target: &mut [T]) -> Result<()> {
        check_len(self.len(), target.len())?;
        copy_runs(self.blocks.runs(self.len()), target);
        Ok(())
    }

    /// Copies every slot of every chunk, element or not. Fails unless `target` is
    /// [`slot_count`](Self::slot_count) long.
    ///
    /// ```
    /// let mut array = chunked_array::ChunkedArray::new(3)?;
    /// array.push(7);
    /// let mut padded = [9; 3];
    /// array.copy_slots_to_slice(&mut padded)?;
    /// assert_eq!(padded, [7, 0, 0]);
    /// # Ok::<(), chunked_array::Error>(())
    /// ```
    pub fn copy_slots_to_slice(&self, target: &mut [T]) -> Result<()>
    where
        T: Default,
    {
        check_len(self.slot_count(), target.len())?;
        let (written, unwritten) = target.split_at_mut(self.blocks.len());
        copy_runs(self.blocks.runs(written.len()), written);
        unwritten.fill_with(T::default);
        Ok(())
    }
}

/// Lays `runs` end to end, dropping each before it takes the next.
pub(crate) fn copy_runs<T: Clone>(
    runs: impl IntoIterator<Item = impl AsRef<[T]>>,
    target: &mut [T],
) {
    let mut start = 0;
    for run in runs {
        let run = run.as_ref();
        target[start..][..run.len()].clone_from_slice(run);
        start += run.len();
    }
}

fn check_len(expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
}
