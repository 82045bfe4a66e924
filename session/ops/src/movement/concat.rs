//! Joining tensors along an axis, and cutting them apart.

use std::sync::Arc;

use ndtensor::{Element, Tensor};
use runtime::{
    Args, CacheUse, Context, Dims, Input, Op, OpResult, Outputs, Role, bail, dispatch, ensure,
    to_size,
};
use smallvec::{SmallVec, smallvec};
use tensorill_kernels::Cpu;

use super::strided::Strided;
use crate::util::{copy_cost, copy_runs, expect_same_dtype, resolve_axis, volume};

/// Operands: the axis, then the parts.
#[derive(Debug)]
pub struct Concat;

impl Op for Concat {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let Some(cache) = args.value(1).cache() else {
            return Ok(concat(cx, &args.rest(1)?, args.int(0)?)?.into());
        };
        match (resolve_axis(args.int(0)?, cache.shape().len()), args.tensor(2)) {
            (Ok(axis), Ok(new)) if args.len() == 3 && cache.can_append(axis, new) => {
                Ok(Arc::new(cache.append(cx, axis, new)?).into())
            }
            _ => cx.run_on_copies(self, args),
        }
    }

    fn on_cache(&self, slot: usize) -> CacheUse {
        if slot == 1 { CacheUse::PassOn(0) } else { CacheUse::Copy }
    }

    fn role(&self) -> Role {
        Role::Concat { axis: Input(0) }
    }
}

/// Joins `parts` along an axis that they have. An empty vector, or a part with no length along that
/// axis, joins with anything: exporters and loops of no iterations use them for "nothing yet".
pub fn concat(cx: &mut Context, parts: &[&Tensor], axis: i64) -> OpResult<Tensor> {
    let shapes = || parts.iter().map(|part| part.shape()).filter(|&shape| shape != [0]);
    let any = shapes().next().unwrap_or(&[0]);
    let axis = resolve_axis(axis, any.len())?;
    let first = shapes().find(|shape| shape.len() == any.len() && shape[axis] > 0).unwrap_or(any);
    let mut shape = Dims::from_slice(first);
    shape[axis] = 0;
    for other in shapes() {
        let agrees = other.len() == first.len()
            && (other[axis] == 0
                || (0..first.len()).all(|at| at == axis || other[at] == first[at]));
        ensure!(agrees, "the shapes {first:?} and {other:?} cannot be joined along axis {axis}");
        shape[axis] = shape[axis].saturating_add(other[axis]);
    }
    join(cx, parts, &shape, axis)
}

/// Joins its operands along a new axis.
#[derive(Debug)]
pub struct Stack {
    pub axis: i64,
}

impl Op for Stack {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Ok(stack(cx, &args.rest(0)?, self.axis)?.into())
    }
}

/// Joins `parts`, of which there must be some, along a new axis.
pub fn stack(cx: &mut Context, parts: &[&Tensor], axis: i64) -> OpResult<Tensor> {
    let first = parts.first().map_or(&[][..], |part| part.shape());
    let axis = resolve_axis(axis, first.len() + 1)?;
    if let Some(other) = parts.iter().find(|part| part.shape() != first) {
        bail!("the shapes {first:?} and {:?} cannot be stacked", other.shape());
    }
    let mut shape = Dims::from_slice(first);
    shape.insert(axis, parts.len());
    join(cx, parts, &shape, axis)
}

fn join(cx: &mut Context, parts: &[&Tensor], shape: &[usize], axis: usize) -> OpResult<Tensor> {
    let Some(first) = parts.first() else { bail!("there is nothing to join") };
    parts.iter().try_for_each(|part| expect_same_dtype(first, part).map(drop))?;
    let mut filled = parts.iter().filter(|part| !part.is_empty());
    if let (only, None) = (filled.next(), filled.clone().next()) {
        return Ok(only.unwrap_or(first).reshape(shape)?);
    }
    let mut whole = cx.alloc(first.dtype(), shape)?;
    dispatch!(first.dtype(), width, T => {
        let mut sources = SmallVec::<[&[T]; 8]>::new();
        for part in parts {
            sources.push(part.as_bits()?);
        }
        match volume(&shape[..axis]) {
            1 => append(cx.cpu, whole.as_bits_mut()?, &sources),
            rows => interleave(cx.cpu, whole.as_bits_mut()?, &sources, rows),
        }
    });
    Ok(whole)
}

/// Lays the sources end to end.
fn append<T: Element>(cpu: &Cpu, whole: &mut [T], sources: &[&[T]]) {
    cpu.for_each_rows(whole, 1, 1, |places, target| {
        let mut start = 0;
        for source in sources {
            let (from, to) = (places.start.max(start), places.end.min(start + source.len()));
            if from < to {
                target[from - places.start..to - places.start]
                    .clone_from_slice(&source[from - start..to - start]);
            }
            start += source.len();
        }
    });
}

/// Lays the sources side by side, as matrices of `rows` rows.
fn interleave<T: Element>(cpu: &Cpu, whole: &mut [T], sources: &[&[T]], rows: usize) {
    /// The rows that are filled together stay in the first-level cache.
    const BAND_BYTES: usize = 8 << 10;
    let width = whole.len() / rows;
    let band_rows = (BAND_BYTES / size_of::<T>()).div_ceil(width);
    let lens: Dims = sources.iter().map(|source| source.len() / rows).collect();
    cpu.for_each_rows(whole, width, copy_cost(width), |rows, target| {
        for (band, first) in target.chunks_mut(band_rows * width).zip(rows.step_by(band_rows)) {
            let (count, mut column) = (band.len() / width, 0);
            for (source, &len) in sources.iter().zip(&lens) {
                copy_runs((&mut band[column..], width), (&source[first * len..], len), count, len);
                column += len;
            }
        }
    });
}

/// Operands: data, the axis, and optionally the parts' lengths, in which one -1 stands for what
/// is left. Without them, the parts are equal.
#[derive(Debug)]
pub struct Split {
    pub parts: usize,
    /// Whether equal parts may end in a shorter one.
    pub uneven: bool,
}

impl Split {
    fn equal_lengths(&self, total: usize) -> OpResult<Dims> {
        let parts = self.parts;
        ensure!(parts > 0, "there must be at least one part");
        let each = total.div_ceil(parts);
        let last = total.checked_sub(each * (parts - 1));
        let Some(last) = last.filter(|&last| self.uneven || last == each) else {
            bail!("an axis of size {total} does not split evenly into {parts} parts");
        };
        let mut lengths: Dims = smallvec![each; parts];
        lengths[parts - 1] = last;
        Ok(lengths)
    }

    fn given_lengths(&self, total: usize, given: &[i64]) -> OpResult<Dims> {
        ensure!(given.len() == self.parts, "{given:?} are not the lengths of {} parts", self.parts);
        let mut lengths =
            given.iter().map(|&len| to_size(len.max(0))).collect::<OpResult<Dims>>()?;
        let sum = lengths.iter().fold(0usize, |sum, &len| sum.saturating_add(len));
        let mut open = given.iter().enumerate().filter(|(_, len)| **len < 0);
        match (open.next(), open.next()) {
            (None, _) if sum == total => {}
            (Some((part, -1)), None) if sum <= total => lengths[part] = total - sum,
            _ => bail!("the lengths {given:?} do not add up to an axis of size {total}"),
        }
        Ok(lengths)
    }
}

impl Op for Split {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let axis = resolve_axis(args.int(1)?, data.rank())?;
        let lengths = match args.has(2) {
            true => self.given_lengths(data.shape()[axis], &args.ints(2)?)?,
            false => self.equal_lengths(data.shape()[axis])?,
        };
        let mut end = 0;
        let part = |&len: &usize| {
            end += len;
            let mut view = Strided::whole(data.shape());
            view.narrow(axis, end - len, len, 1);
            view.read(cx, data)
        };
        lengths.iter().map(part).collect()
    }

    fn role(&self) -> Role {
        Role::Split { data: 0, axis: Input(1), sizes: Input(2) }
    }
}

/// One result for each index along an axis, which the results lack.
#[derive(Debug)]
pub struct Unstack {
    pub axis: i64,
    pub parts: usize,
}

impl Op for Unstack {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let axis = resolve_axis(self.axis, data.rank())?;
        let size = data.shape()[axis];
        ensure!(size == self.parts, "axis {axis} has the size {size}, not {}", self.parts);
        (0..size).map(|index| pick(cx, data, axis, index)).collect()
    }
}

/// What lies at one index of an axis. Both must exist.
pub fn pick(cx: &mut Context, data: &Tensor, axis: usize, index: usize) -> OpResult<Tensor> {
    let mut view = Strided::whole(data.shape());
    view.narrow(axis, index, 1, 1);
    view.axes.remove(axis);
    view.read(cx, data)
}
