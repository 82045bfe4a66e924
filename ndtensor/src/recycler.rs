//! A pool that lets a computation which repeats itself run without allocating.
//!
//! Buffers are kept in size classes, four to each doubling. Two rules bound what is held:
//! - the first allocation in a class frees the held buffers that were just too small, so growing
//!   sizes leave no trail behind them. Doing so on every miss would keep a repeated computation
//!   from settling;
//! - a class holds no more buffers than were allocated for it, plus one; so tensors that were
//!   made elsewhere do not pile up.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::buffer::{Buffer, Contents, Returns};
use crate::shape::element_count;
use crate::{ByteString, DType, Result, Tensor};

const SMALLEST_CAPACITY: usize = 64;
const CLASSES_PER_DOUBLING: usize = 4;
/// How many classes above its own a request may be served from.
const REACH: usize = CLASSES_PER_DOUBLING;
/// The allocator itself keeps the memory of fewer strings at hand.
const FEWEST_STRINGS: usize = 1024;
const MOST_STRING_LISTS: usize = 8;
/// The allocator keeps smaller buffers at hand, and gives larger ones back to the system.
const LARGE_BYTES: usize = 16 << 10;

/// Hands the memory of tensors that are no longer needed to new ones.
///
/// ```
/// # use ndtensor::{DType, Recycler};
/// let mut recycler = Recycler::default();
/// let scratch = recycler.take(DType::F32, &[16, 16])?;
/// recycler.give(scratch);
/// assert_eq!(recycler.held_bytes(), 1024);
///
/// let counts = recycler.take(DType::I64, &[120])?;
/// assert_eq!(recycler.held_bytes(), 0);
/// # Ok::<(), ndtensor::Error>(())
/// ```
#[derive(Default)]
pub struct Recycler {
    numbers: Pool,
    bools: Pool,
    /// Empty, so that they keep no long string alive. The most recently returned comes last.
    string_lists: Vec<Vec<ByteString>>,
    /// It is there once something has been lent.
    returns: Option<Arc<Mutex<Returns>>>,
}

impl Recycler {
    /// A unique tensor whose elements are valid but unspecified: they may be an earlier tensor's.
    /// Fails if there is no memory for it.
    #[inline]
    pub fn take(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        if dtype == DType::String {
            return self.take_strings(shape);
        }
        let contents = Contents::of(dtype);
        Tensor::reusing(dtype, shape, |bytes| {
            self.pool(contents).reuse(bytes).map_or_else(|| self.obtain(bytes, contents), Ok)
        })
    }

    /// Has the memory of these results come back when they are dropped, wherever that is, so that
    /// the next results need no fresh pages. No more comes back than the latest results hold.
    ///
    /// ```
    /// # use ndtensor::{DType, Recycler};
    /// let mut recycler = Recycler::default();
    /// let mut results = [recycler.take(DType::U8, &[1 << 20])?];
    /// let place = results[0].as_bytes()?.as_ptr();
    /// recycler.lend(&mut results);
    /// drop(results);
    /// assert_eq!(recycler.take(DType::U8, &[1 << 20])?.as_bytes()?.as_ptr(), place);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    #[inline]
    pub fn lend(&mut self, results: &mut [Tensor]) {
        let mut room = 0;
        for tensor in results.iter_mut().filter(|tensor| tensor.byte_len() >= LARGE_BYTES) {
            if let Some(buffer) = tensor.unique_buffer() {
                buffer.home = Arc::downgrade(self.returns.get_or_insert_default());
                room += buffer.capacity();
            }
        }
        if room > 0 {
            self.collect_returns();
            self.returns().into_iter().for_each(|mut returns| returns.room = room);
        }
    }

    /// Keeps the tensor's memory for a later [`take`](Self::take), if this crate allocated it and
    /// no other tensor shares it. Otherwise just drops the tensor.
    #[inline]
    pub fn give(&mut self, tensor: Tensor) {
        if tensor.dtype() == DType::String {
            self.keep_strings(tensor);
        } else if let Some(buffer) = tensor.into_unique_buffer()
            && let Some(contents) = buffer.reusable_for()
        {
            self.pool(contents).keep(buffer);
        }
    }

    /// Frees the buffers that no [`take`](Self::take) has needed since the last call, and gives their
    /// size. Called now and then, it lets the memory of a burst go.
    ///
    /// ```
    /// # use ndtensor::{DType, Recycler};
    /// let mut recycler = Recycler::default();
    /// let burst = recycler.take(DType::U8, &[1 << 20])?;
    /// recycler.give(burst);
    /// assert!(recycler.is_worth_trimming());
    /// assert_eq!([recycler.trim(), recycler.trim()], [0, 1 << 20]);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn trim(&mut self) -> usize {
        self.string_lists.clear();
        self.collect_returns();
        let before = self.held_bytes();
        for class in self.numbers.classes.iter_mut().chain(&mut self.bools.classes) {
            class.held.drain(..class.untouched);
            class.allocated = class.allocated.saturating_sub(class.untouched);
            class.untouched = class.held.len();
        }
        before - self.held_bytes()
    }

    /// Whether it may hold buffers of 64 KiB or more. This is cheaper than [`held_bytes`](Self::held_bytes).
    #[inline]
    pub fn is_worth_trimming(&self) -> bool {
        let classes = self.numbers.classes.len().max(self.bools.classes.len());
        classes > size_class(64 << 10).0 || !self.string_lists.is_empty()
    }

    /// The size of all the buffers that are waiting to be reused.
    pub fn held_bytes(&self) -> usize {
        let classes = self.numbers.classes.iter().chain(&self.bools.classes);
        let buffers = classes.flat_map(|class| &class.held).map(|buffer| buffer.capacity());
        let lists = self.string_lists.iter().map(|list| list.capacity() * size_of::<ByteString>());
        buffers.chain(lists).sum()
    }

    #[cold]
    fn obtain(&mut self, bytes: usize, contents: Contents) -> Result<Arc<Buffer>> {
        self.collect_returns();
        let pool = self.pool(contents);
        pool.reuse(bytes).map_or_else(|| pool.allocate(bytes, contents), Ok)
    }

    fn returns(&self) -> Option<MutexGuard<'_, Returns>> {
        Some(self.returns.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn collect_returns(&mut self) {
        let returned = self.returns().map(|mut returns| std::mem::take(&mut returns.buffers));
        for buffer in returned.into_iter().flatten() {
            if let Some(contents) = buffer.reusable_for() {
                self.pool(contents).keep(Arc::new(buffer));
            }
        }
    }

    fn take_strings(&mut self, shape: &[usize]) -> Result<Tensor> {
        let len = element_count(DType::String, shape)?;
        let fits = |list: &Vec<_>| (len..=2 * len).contains(&list.capacity());
        let Some(at) = self.string_lists.iter().rposition(fits) else {
            return Tensor::zeros(DType::String, shape);
        };
        let mut list = self.string_lists.remove(at);
        list.resize_with(len, ByteString::default);
        Tensor::from_vec(shape, list)
    }

    fn keep_strings(&mut self, tensor: Tensor) {
        if tensor.len() >= FEWEST_STRINGS
            && tensor.is_unique()
            && let Ok(mut list) = tensor.into_vec()
        {
            list.clear();
            if self.string_lists.len() == MOST_STRING_LISTS {
                self.string_lists.remove(0);
            }
            self.string_lists.push(list);
        }
    }

    #[inline]
    fn pool(&mut self, contents: Contents) -> &mut Pool {
        match contents {
            Contents::Numbers => &mut self.numbers,
            Contents::Bools => &mut self.bools,
        }
    }
}

impl fmt::Debug for Recycler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recycler").field("held_bytes", &self.held_bytes()).finish()
    }
}

#[derive(Default)]
struct Pool {
    classes: Vec<Class>,
}

#[derive(Default)]
struct Class {
    /// The most recently returned, and so the likeliest to be in cache, comes last.
    held: Vec<Arc<Buffer>>,
    allocated: usize,
    /// The fewest that were held since the last trim.
    untouched: usize,
}

impl Pool {
    #[inline]
    fn reuse(&mut self, bytes: usize) -> Option<Arc<Buffer>> {
        let mut near = self.classes.get_mut(size_class(bytes).0..)?.iter_mut().take(REACH + 1);
        near.find_map(|class| {
            let at = class.held.iter().rposition(|buffer| buffer.capacity() >= bytes)?;
            class.untouched = class.untouched.min(class.held.len() - 1);
            Some(class.held.swap_remove(at))
        })
    }

    #[cold]
    fn allocate(&mut self, bytes: usize, contents: Contents) -> Result<Arc<Buffer>> {
        let (index, capacity) = size_class(bytes);
        if self.class(index).allocated == 0 {
            let outgrown = &mut self.classes[index.saturating_sub(REACH)..index];
            outgrown.iter_mut().for_each(|class| (class.held, class.untouched) = (Vec::new(), 0));
        }
        let buffer = Buffer::zeroed(capacity, contents)?;
        self.classes[index].allocated += 1;
        Ok(Arc::new(buffer))
    }

    #[inline]
    fn keep(&mut self, buffer: Arc<Buffer>) {
        let class = self.class(size_class(buffer.capacity()).0);
        if class.held.len() <= class.allocated {
            class.held.push(buffer);
        }
    }

    #[inline]
    fn class(&mut self, index: usize) -> &mut Class {
        if index >= self.classes.len() {
            self.classes.resize_with(index + 1, Class::default);
        }
        &mut self.classes[index]
    }
}

/// The index of the class that `bytes` falls in, and the largest size in that class.
#[inline]
fn size_class(bytes: usize) -> (usize, usize) {
    let last_byte = bytes.max(SMALLEST_CAPACITY) - 1;
    let shift = (last_byte.ilog2() - CLASSES_PER_DOUBLING.ilog2()) as usize;
    let steps = last_byte >> shift;
    (shift * CLASSES_PER_DOUBLING + steps, (steps + 1) << shift)
}
