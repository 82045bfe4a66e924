//! A value that is carried from run to run, such as a KV cache, and grows along one axis in place.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ndtensor::{DType, Tensor};

use crate::{
    Args, CacheUse, Context, Dims, Object, Op, OpResult, Outputs, Value, bail, is_half, lock,
};

/// The least room that is left after growing.
const MIN_SPARE: usize = 64;

/// It stands for a tensor, and its value never changes: an append gives a longer cache that shares the
/// buffer. So a run that fails leaves the caller's cache as it was.
#[derive(Clone, Debug)]
pub struct Cache {
    dtype: DType,
    shape: Dims,
    store: Store,
    /// Whether this is the one that the caller's state holds.
    is_lent: bool,
}

#[derive(Clone, Debug)]
enum Store {
    /// Nothing has been appended yet, so no axis is known.
    Whole(Tensor),
    Roomy {
        axis: usize,
        buffer: Arc<Mutex<Buffer>>,
    },
}

#[derive(Debug)]
struct Buffer {
    /// `[lanes, capacity, row]`. Halves are held as f32, which attention reads.
    data: Tensor,
    /// The rows of each lane that some cache stands for.
    filled: usize,
    /// How many of those hold values that a kind of half can.
    rounded: (DType, usize),
}

impl Buffer {
    /// How many rows a cache of this dtype may read as they are.
    fn exact_rows(&self, dtype: DType) -> usize {
        match self.rounded {
            _ if !is_half(dtype) => self.filled,
            (half, rows) if half == dtype => rows,
            _ => 0,
        }
    }

    fn round(&mut self, dtype: DType, len: usize) -> OpResult<()> {
        let exact = self.exact_rows(dtype);
        if exact < len {
            let tail = self.data.slice_axis(1, exact..len)?.cast(dtype)?.cast(DType::F32)?;
            copy_rows(&tail, len - exact, &mut self.data, exact)?;
            self.rounded = (dtype, len);
        }
        Ok(())
    }
}

impl Object for Cache {
    fn kind(&self) -> &'static str {
        "a carried value"
    }

    fn byte_len(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.size()
    }
}

impl From<Tensor> for Cache {
    fn from(tensor: Tensor) -> Self {
        Self::new(tensor.dtype(), &Dims::from_slice(tensor.shape()), Store::Whole(tensor))
    }
}

impl Cache {
    fn new(dtype: DType, shape: &[usize], store: Store) -> Self {
        Self { dtype, shape: shape.into(), store, is_lent: false }
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its value, which is a copy once it has grown.
    pub fn to_tensor(&self, cx: Option<&mut Context>) -> OpResult<Tensor> {
        let (axis, data) = match &self.store {
            Store::Whole(tensor) => return Ok(tensor.clone()),
            Store::Roomy { axis, buffer } => (*axis, lock(buffer).data.clone()),
        };
        let shape = lanes(&self.shape, axis);
        let mut copy = match cx {
            Some(cx) => cx.alloc(data.dtype(), &shape)?,
            None => Tensor::zeros(data.dtype(), &shape)?,
        };
        copy_rows(&data, shape[1], &mut copy, 0)?;
        Ok(copy.cast(self.dtype)?.into_shape(&self.shape)?)
    }

    /// Its elements as f32 where they lie. One axis of that tensor may be longer than the cache's.
    pub fn floats(&self) -> Option<Tensor> {
        let data = match &self.store {
            Store::Whole(tensor) => tensor.clone(),
            Store::Roomy { axis, buffer } => {
                let (buffer, mut shape) = (lock(buffer), self.shape.clone());
                (buffer.exact_rows(self.dtype) >= shape[*axis]).then_some(())?;
                shape[*axis] = buffer.data.shape()[1];
                buffer.data.reshape(&shape).ok()?
            }
        };
        (data.dtype() == DType::F32).then_some(data)
    }

    /// The same elements in another shape, which must keep the axis that grows.
    pub fn reshape(&self, shape: &[usize]) -> Option<Self> {
        let Store::Roomy { axis, buffer } = &self.store else { return None };
        let is_sized = shape.iter().try_fold(1usize, |all, &size| all.checked_mul(size.max(1)));
        let own = is_sized.map(|_| lanes(&self.shape, *axis))?;
        let axis = (0..shape.len()).rfind(|&axis| lanes(shape, axis) == own)?;
        let store = Store::Roomy { axis, buffer: Arc::clone(buffer) };
        Some(Self::new(self.dtype, shape, store))
    }

    /// The same as f32 or as halves, if that takes no copy.
    pub fn cast(self: &Arc<Self>, dtype: DType) -> Option<Self> {
        let Store::Roomy { axis, buffer } = &self.store else { return None };
        match (self.dtype, dtype) {
            (from, to) if from == to => {}
            // A model that rounds its state before all else cannot tell if that is done in place.
            (DType::F32, to) if is_half(to) && self.is_private() => {
                lock(buffer).round(to, self.shape[*axis]).ok()?
            }
            (DType::F32, to) if is_half(to) => {}
            (from, DType::F32) if is_half(from) => _ = self.floats()?,
            _ => return None,
        }
        Some(Self::new(dtype, &self.shape, self.store.clone()))
    }

    /// Whether [`Self::append`] takes these operands.
    pub fn can_append(&self, axis: usize, new: &Tensor) -> bool {
        let agree = |(at, (own, other))| at == axis || own == other;
        new.dtype() == self.dtype
            && self.dtype != DType::String
            && new.rank() == self.shape.len()
            && axis < new.rank()
            && !new.is_empty()
            && self.shape.iter().zip(new.shape()).enumerate().all(agree)
    }

    pub fn append(&self, cx: &mut Context, axis: usize, new: &Tensor) -> OpResult<Self> {
        if !self.can_append(axis, new) {
            bail!("the shapes {:?} and {:?} cannot be joined", self.shape, new.shape());
        }
        let (len, shape) = (self.shape[axis], lanes(new.shape(), axis));
        let new = cx.cast(new, stored(self.dtype))?.into_shape(&shape)?;
        self.extend(cx, axis, len..len + shape[1], |data| copy_rows(&new, shape[1], data, len))
    }

    /// A cache that ends with `rows`. `write` gets `[lanes, capacity, row]`, and changes no others.
    pub fn extend(
        &self,
        cx: &mut Context,
        axis: usize,
        rows: Range<usize>,
        write: impl FnOnce(&mut Tensor) -> OpResult<()>,
    ) -> OpResult<Self> {
        let (old_len, len, mut shape) = (self.shape[axis], rows.end, self.shape.clone());
        shape[axis] = len;
        let shared = match &self.store {
            Store::Roomy { axis: own, buffer }
                if *own == axis && lock(buffer).filled == old_len =>
            {
                Arc::clone(buffer)
            }
            _ => {
                let data = self.to_tensor(Some(cx))?;
                let data = cx.cast(&data, stored(self.dtype))?;
                let rounded = (self.dtype, old_len);
                let data = data.into_shape(&lanes(&self.shape, axis))?;
                Arc::new(Mutex::new(Buffer { data, filled: old_len, rounded }))
            }
        };
        let mut buffer = lock(&shared);
        if len > buffer.data.shape()[1] || !buffer.data.is_unique() {
            buffer.data = roomier(cx, &buffer.data, old_len, len)?;
        }
        write(&mut buffer.data)?;
        let stays_rounded = is_half(self.dtype) && buffer.exact_rows(self.dtype) >= old_len;
        buffer.rounded.1 = if stays_rounded { len } else { buffer.rounded.1.min(rows.start) };
        buffer.filled = len;
        drop(buffer);
        Ok(Self::new(self.dtype, &shape, Store::Roomy { axis, buffer: shared }))
    }

    /// Whether nothing else in the run can see its buffer.
    pub fn is_private(self: &Arc<Self>) -> bool {
        self.is_lent && Arc::strong_count(self) <= 2 && self.is_alone()
    }

    fn is_alone(&self) -> bool {
        !matches!(&self.store, Store::Roomy { buffer, .. } if Arc::strong_count(buffer) > 1)
    }

    /// Readies it for a run, so that an append is in place whatever became of earlier ones.
    pub fn reclaim(&mut self) -> OpResult<()> {
        if !self.is_alone() {
            *self = self.to_tensor(None)?.into();
        }
        self.is_lent = true;
        let Store::Roomy { axis, buffer } = &self.store else { return Ok(()) };
        let (len, buffer) = (self.shape[*axis], &mut *lock(buffer));
        (buffer.filled, buffer.rounded.1) = (len, len.min(buffer.rounded.1));
        buffer.round(self.dtype, len)
    }

    pub fn truncate(&self, axis: usize, len: usize) -> OpResult<Self> {
        match self.store {
            Store::Roomy { axis: own, .. } if own == axis && len <= self.shape[axis] => {
                let mut shorter = self.clone();
                shorter.shape[axis] = len;
                Ok(shorter)
            }
            _ => Ok(self.to_tensor(None)?.slice_axis(axis, ..len)?.into()),
        }
    }

    /// The given entries of the first axis, with as much room as before.
    pub fn select(&self, entries: &[usize]) -> OpResult<Self> {
        let is_inside = |&entry: &usize| Some(&entry) < self.shape.first();
        let (axis, buffer) = match &self.store {
            Store::Roomy { axis: axis @ 1.., buffer } if entries.iter().all(is_inside) => {
                (*axis, lock(buffer))
            }
            _ => return Ok(self.to_tensor(None)?.select(0, entries)?.into()),
        };
        let (mut shape, [_, len, row]) = (self.shape.clone(), lanes(&self.shape, axis));
        shape[0] = entries.len();
        let (each, capacity) = (shape[1..axis].iter().product::<usize>(), buffer.data.shape()[1]);
        let mut data = Tensor::zeros(buffer.data.dtype(), &[entries.len() * each, capacity, row])?;
        let row = row * data.dtype().size();
        let sources = entries.iter().flat_map(|entry| entry * each..(entry + 1) * each);
        for (lane, source) in data.as_bytes_mut()?.chunks_mut((capacity * row).max(1)).zip(sources)
        {
            buffer.data.copy_bytes_to(source * capacity * row, &mut lane[..len * row])?;
        }
        let buffer = Arc::new(Mutex::new(Buffer { data, filled: len, rounded: buffer.rounded }));
        Ok(Self::new(self.dtype, &shape, Store::Roomy { axis, buffer }))
    }
}

/// Gives a cache's value, and anything else as it is.
#[derive(Debug)]
pub struct ReadCache;

impl Op for ReadCache {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Ok(cx.without_cache(args.take_value(0))?.into())
    }

    fn on_cache(&self, _: usize) -> CacheUse {
        CacheUse::Read
    }
}

impl Value {
    #[inline]
    pub fn cache(&self) -> Option<&Cache> {
        let Self::Object(object) = self else { return None };
        (&**object as &dyn Any).downcast_ref()
    }

    /// Of a tensor or of a cache.
    #[inline]
    pub fn shape(&self) -> OpResult<&[usize]> {
        match self.cache() {
            Some(cache) => Ok(cache.shape()),
            None => Ok(self.tensor()?.shape()),
        }
    }
}

impl Context<'_> {
    pub fn without_cache(&mut self, value: Value) -> OpResult<Value> {
        match value.cache() {
            Some(cache) => Ok(cache.to_tensor(Some(self))?.into()),
            None => Ok(value),
        }
    }

    /// Runs `op` with a tensor in the place of each cache.
    pub fn run_on_copies(&mut self, op: &dyn Op, args: &mut Args) -> OpResult<Outputs> {
        let copies = (0..args.len()).map(|slot| self.without_cache(args.take_value(slot)));
        let copies = copies.collect::<OpResult<Vec<_>>>()?;
        self.run(op, copies)
    }
}

fn stored(dtype: DType) -> DType {
    if is_half(dtype) { DType::F32 } else { dtype }
}

/// A shape as what comes before `axis`, that axis, and what comes after it.
fn lanes(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

/// The first `kept` rows in a buffer for at least `len`. The system gives room no memory until it is used.
fn roomier(cx: &mut Context, data: &Tensor, kept: usize, len: usize) -> OpResult<Tensor> {
    let [lanes, _, row] = lanes(data.shape(), 1);
    cx.reserve(data.dtype(), &[lanes, len, row])?;
    let mut larger = Tensor::zeros(data.dtype(), &[lanes, len + (len / 4).max(MIN_SPARE), row])?;
    copy_rows(data, kept, &mut larger, 0)?;
    Ok(larger)
}

/// Copies the first `count` rows of each lane, to the rows from `start` on.
fn copy_rows(from: &Tensor, count: usize, to: &mut Tensor, start: usize) -> OpResult<()> {
    let row = from.shape()[2] * from.dtype().size();
    let (source_lane, lane) = (from.shape()[1] * row, to.shape()[1] * row);
    if count * row > 0 {
        let pairs = to.as_bytes_mut()?.chunks_mut(lane).zip(from.as_bytes()?.chunks(source_lane));
        pairs.for_each(|(to, from)| {
            to[start * row..][..count * row].copy_from_slice(&from[..count * row]);
        });
    }
    Ok(())
}
