//! Writing to the parts of a tensor that indices name.

use ndtensor::{Complex32, Complex64, DType, Element, Tensor, bf16, f16};
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, dispatch, ensure};

use super::indexing::{Bounds, Indexing, Picks};
use crate::movement::fill;
use crate::util::{
    around, copy_runs, expect_same_dtype, make_writable, resolve_axis, with_short_len,
};

/// What becomes of an element and its update. Updates of one element apply in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Replace,
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

/// Operands: data, indices, updates, and optionally the axis, which is otherwise 0. The updates
/// are a scalar, or have the shape that a gather would give.
#[derive(Clone, Copy, Debug)]
pub struct Scatter {
    pub indexing: Indexing,
    pub bounds: Bounds,
    pub combine: Combine,
}

impl Scatter {
    /// For indices of whole rows, which must lie in `0..size`.
    pub const fn rows(combine: Combine) -> Self {
        Self { indexing: Indexing::Axis { batch_dims: 0 }, bounds: Bounds::Strict, combine }
    }

    /// Changes `data`, in place unless it is shared. After a fault it is as it was.
    pub fn scatter(
        self,
        cx: &mut Context,
        data: &mut Tensor,
        indices: &Tensor,
        updates: &Tensor,
        axis: i64,
    ) -> OpResult<()> {
        expect_same_dtype(data, updates)?;
        let picks = Picks::new(cx, data.shape(), indices, (self.indexing, axis), self.bounds)?;
        let (given, wanted) = (updates.shape(), &picks.shape[..]);
        let updates = if given.is_empty() { &fill(cx, wanted, updates)? } else { updates };
        ensure!(updates.shape() == wanted, "the updates have the shape {given:?}, not {wanted:?}");
        if !updates.is_empty() {
            make_writable(cx, data)?;
            match self.combine {
                Combine::Replace => dispatch!(data.dtype(), width, T => {
                    replace::<T>(data.as_bits_mut()?, updates.as_bits()?, &picks)
                }),
                combine => dispatch!(data.dtype(), any, T => {
                    accumulate::<T>(data.as_mut_slice()?, updates.as_slice()?, &picks, combine)
                }),
            }?;
        }
        cx.recycle(picks.offsets);
        Ok(())
    }
}

impl Op for Scatter {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let axis = if args.has(3) { args.int(3)? } else { 0 };
        let mut data = args.take(0)?;
        self.scatter(cx, &mut data, args.tensor(1)?, args.tensor(2)?, axis)?;
        Ok(data.into())
    }
}

/// Calls `apply` with each picked run and its updates, of which there must be some.
#[inline]
fn for_each_run<T>(
    data: &mut [T],
    updates: &[T],
    picks: &Picks,
    len: usize,
    apply: impl Fn(&mut [T], &[T]),
) -> OpResult<()> {
    let offsets = picks.offsets.as_slice::<i64>()?;
    for (block, updates) in updates.chunks_exact(picks.count * len).enumerate() {
        let data = &mut data[block * picks.block_len..];
        let offsets = &offsets[block / picks.blocks_per_batch * picks.count..];
        for (update, &offset) in updates.chunks_exact(len).zip(offsets) {
            if let Ok(start) = usize::try_from(offset) {
                apply(&mut data[start..][..len], update);
            }
        }
    }
    Ok(())
}

fn replace<T: Clone>(data: &mut [T], updates: &[T], picks: &Picks) -> OpResult<()> {
    let len = picks.run_len;
    with_short_len!(len, [1] => for_each_run(data, updates, picks, len, <[T]>::clone_from_slice))
}

fn accumulate<T: Combinable>(
    data: &mut [T],
    updates: &[T],
    picks: &Picks,
    combine: Combine,
) -> OpResult<()> {
    let divides_integers = combine == Combine::Div && T::DTYPE.is_integer();
    ensure!(!(divides_integers && updates.contains(&T::default())), "integer division by zero");
    let apply = T::combiner(combine).ok_or_else(|| Fault::dtype(T::DTYPE))?;
    for_each_run(data, updates, picks, picks.run_len, apply)
}

type Combiner<T> = fn(&mut [T], &[T]);

trait Combinable: Element {
    fn combiner(combine: Combine) -> Option<Combiner<Self>>;
}

macro_rules! combinable {
    ($($type:ty),+ => $rules:tt) => { $(combinable!(@one $type, $rules);)+ };
    (@one $type:ty, { $($($combine:ident)|+ => $rule:expr),+ }) => {
        impl Combinable for $type {
            fn combiner(combine: Combine) -> Option<Combiner<Self>> {
                match combine {
                    $($(Combine::$combine)|+ => Some(|run, updates| each(run, updates, $rule)),)+
                    _ => None,
                }
            }
        }
    };
}

#[inline]
fn each<T: Copy>(run: &mut [T], updates: &[T], rule: impl Fn(T, T) -> T) {
    run.iter_mut().zip(updates).for_each(|(value, &update)| *value = rule(*value, update));
}

combinable!(i8, i16, i32, i64, u8, u16, u32, u64 => {
    Add => Self::wrapping_add, Sub => Self::wrapping_sub,
    Mul => Self::wrapping_mul, Div => Self::wrapping_div,
    Min => Self::min, Max => Self::max
});
combinable!(f16, bf16, f32, f64 => {
    Add => |a, b| a + b, Sub => |a, b| a - b, Mul => |a, b| a * b, Div => |a, b| a / b,
    Min => |a, b| if b < a || b.is_nan() { b } else { a },
    Max => |a, b| if b > a || b.is_nan() { b } else { a }
});
combinable!(Complex32, Complex64 => {
    Add => |a, b| a + b, Sub => |a, b| a - b, Mul => |a, b| a * b, Div => |a, b| a / b
});
combinable!(bool => { Add | Max => |a, b| a | b, Mul | Min => |a, b| a & b });

impl Combinable for ndtensor::ByteString {
    fn combiner(_: Combine) -> Option<Combiner<Self>> {
        None
    }
}

/// As [`Scatter`], but each element becomes the mean of itself and all its updates. Integers
/// round down.
#[derive(Debug)]
pub struct ScatterMean {
    pub indexing: Indexing,
}

impl Op for ScatterMean {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, indices, updates] = args.tensors()?;
        let axis = if args.has(3) { args.int(3)? } else { 0 };
        let dtype = data.dtype();
        ensure!(dtype.is_float() || dtype.is_integer(), "{dtype} has no mean");
        let add =
            Scatter { indexing: self.indexing, bounds: Bounds::FromEnd, combine: Combine::Add };
        let (mut sums, updates) = (cx.cast(data, DType::F64)?, cx.cast(updates, DType::F64)?);
        if dtype.is_integer() {
            let values = sums.as_slice::<f64>()?.iter().chain(updates.as_slice()?);
            let largest = values.fold(0.0, |largest, value| value.abs().max(largest));
            let is_exact = largest * (updates.len() + 1) as f64 <= (1u64 << 52) as f64;
            ensure!(is_exact, "integers as large as {largest} cannot be averaged exactly");
        }
        add.scatter(cx, &mut sums, indices, &updates, axis)?;
        let one = Tensor::scalar(1.0f64);
        let mut counts = fill(cx, data.shape(), &one)?;
        add.scatter(cx, &mut counts, indices, &one, axis)?;
        each::<f64>(sums.as_mut_slice()?, counts.as_slice()?, |sum, count| {
            if dtype.is_integer() { (sum / count).floor() } else { sum / count }
        });
        Ok(cx.cast(&sums, dtype)?.into())
    }
}

/// Overwrites a stretch of one axis, as when a cache of keys grows. Operands: data, the new
/// stretch, and optionally where it starts for each index of axis 0.
#[derive(Debug)]
pub struct Overwrite {
    pub axis: i64,
    /// Whether a stretch that passes the end goes on at the front.
    pub circular: bool,
}

impl Op for Overwrite {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut data = args.take(0)?;
        let update = args.tensor(1)?;
        expect_same_dtype(&data, update)?;
        let (shape, new) = (data.shape(), update.shape());
        let axis = resolve_axis(self.axis, shape.len())?;
        let fits = new.len() == shape.len()
            && (0..new.len()).all(|at| new[at] == shape[at] || (at == axis && new[at] < shape[at]));
        ensure!(fits && axis > 0, "cannot write {new:?} into {shape:?} along axis {axis}");
        if update.is_empty() {
            return Ok(data.into());
        }
        let ((outer, size, unit), len, batches) = (around(shape, axis), new[axis], shape[0]);
        let starts = if args.has(2) { args.dims(2)? } else { smallvec::smallvec![0] };
        ensure!(!args.has(2) || starts.len() == batches, "it needs {batches} places to write at");
        let inside = self.circular || starts.iter().all(|&start| start <= size - len);
        ensure!(inside, "{len} places from {starts:?} on pass the end of an axis of size {size}");
        make_writable(cx, &mut data)?;
        let count = outer / starts.len();
        let (stride, new_stride) = (size * unit, len * unit);
        dispatch!(data.dtype(), width, T => {
            let targets = data.as_bits_mut::<T>()?.chunks_exact_mut(count * stride);
            let sources = update.as_bits::<T>()?.chunks_exact(count * new_stride);
            for ((target, source), start) in targets.zip(sources).zip(&starts) {
                let start = start % size * unit;
                let head = new_stride.min(stride - start);
                copy_runs((&mut target[start..], stride), (source, new_stride), count, head);
                copy_runs((target, stride), (&source[head..], new_stride), count, new_stride - head);
            }
        });
        Ok(data.into())
    }
}
