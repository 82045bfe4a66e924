//! Slices. There are three ways to state one, and each comes down to a [`Strided`].

use graphpass::SliceMasks;
use ndtensor::Tensor;
use runtime::{Args, Context, Dims, Input, Op, OpResult, Outputs, Role, bail, ensure};

use super::strided::Strided;
use super::tile::broadcast_to;
use crate::util::{expect_same_dtype, from_either_end, make_writable, resolve_axes, volume};

/// Operands: data, starts, ends, and optionally axes (else the leading ones) and steps. Negative
/// bounds count from the end, and all are clamped.
#[derive(Debug)]
pub struct Slice;

impl Op for Slice {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (data, starts, ends) = (args.tensor(0)?, args.ints(1)?, args.ints(2)?);
        let count = starts.len();
        let axes = if args.has(3) { args.ints(3)? } else { (0..count as i64).collect() };
        let steps = if args.has(4) { args.ints(4)? } else { smallvec::smallvec![1; count] };
        let agree = [ends.len(), axes.len(), steps.len()] == [count; 3];
        ensure!(agree, "the starts, ends, axes and steps differ in number");
        let mut view = Strided::whole(data.shape());
        for (entry, &axis) in resolve_axes(&axes, data.rank())?.iter().enumerate() {
            // Unlike in Python, a start before the front is the front, whatever the direction.
            let start = starts[entry].max(-(data.shape()[axis] as i64));
            // Exporters write the largest integer for an open end, whatever the direction.
            let end = Some(ends[entry]).filter(|end| ![i32::MAX.into(), i64::MAX].contains(end));
            narrow(&mut view, axis, Some(start), end, steps[entry])?;
        }
        Ok(view.read(cx, data)?.into())
    }

    fn role(&self) -> Role {
        Role::Slice { starts: Input(1), ends: Input(2), axes: Input(3), steps: Input(4) }
    }
}

/// Python's `start:end:step` on one axis.
fn narrow(
    view: &mut Strided,
    axis: usize,
    start: Option<i64>,
    end: Option<i64>,
    step: i64,
) -> OpResult<()> {
    ensure!(step != 0, "the step on axis {axis} is zero");
    let size = view.axes[axis].len as i64;
    let (first, past) = if step > 0 { (0, size) } else { (size - 1, -1) };
    let clamp =
        |at: i64| (if at < 0 { at + size } else { at }).clamp(first.min(past), first.max(past));
    let (start, end) = (start.map_or(first, clamp), end.map_or(past, clamp));
    let distance = ((end - start) * step.signum()).max(0) as u64;
    let len = distance.div_ceil(step.unsigned_abs());
    view.narrow(axis, start as usize, len as usize, step as isize);
    Ok(())
}

/// Operands: data, and a start and a size for each axis, which must be in range. A size of -1 is
/// all the rest.
#[derive(Debug)]
pub struct SliceBySize;

impl Op for SliceBySize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (data, starts, sizes) = (args.tensor(0)?, args.dims(1)?, args.ints(2)?);
        let rank = data.rank();
        ensure!(starts.len() == rank && sizes.len() == rank, "it needs {rank} starts and sizes");
        let mut view = Strided::whole(data.shape());
        for (axis, &total) in data.shape().iter().enumerate() {
            let len = match (total.checked_sub(starts[axis]), sizes[axis]) {
                (Some(rest), -1) => rest,
                (Some(rest), size) if (0..=rest as i64).contains(&size) => size as usize,
                _ => {
                    bail!("the sizes {sizes:?} from {starts:?} on are out of range on axis {axis}")
                }
            };
            view.narrow(axis, starts[axis], len, 1);
        }
        Ok(view.read(cx, data)?.into())
    }
}

/// NumPy's basic indexing. Operands: data, starts, ends and steps, with one entry for each item
/// between the brackets. The masks say what kind of item each is.
#[derive(Debug)]
pub struct StridedSlice {
    pub masks: SliceMasks,
}

impl StridedSlice {
    /// What operands 1 to 3 select from a tensor of this shape, and the shape that it takes.
    fn select(&self, from: &[usize], args: &Args) -> OpResult<(Strided, Dims)> {
        let (starts, ends, steps) = (args.ints(1)?, args.ints(2)?, args.ints(3)?);
        let (masks, count) = (self.masks, starts.len());
        let agree = ends.len() == count && steps.len() == count;
        ensure!(agree && count < 32, "it needs as many starts as ends and steps, and under 32");
        ensure!(masks.ellipsis.count_ones() <= 1, "a slice can have only one ellipsis");
        let indexed =
            count - ((masks.ellipsis | masks.new_axis) % (1 << count)).count_ones() as usize;
        let Some(unmentioned) = from.len().checked_sub(indexed) else {
            bail!("{indexed} indices are too many for the shape {from:?}");
        };
        let (mut view, mut shape, mut axis) = (Strided::whole(from), Dims::new(), 0);
        for entry in 0..count {
            let is_in = |mask: u32| mask >> entry & 1 == 1;
            if is_in(masks.ellipsis) {
                shape.extend_from_slice(&from[axis..axis + unmentioned]);
                axis += unmentioned;
            } else if is_in(masks.new_axis) {
                shape.push(1);
            } else if is_in(masks.shrink_axis) {
                ensure!(steps[entry] > 0, "a single index cannot have the step {}", steps[entry]);
                let (index, size) = (starts[entry], from[axis]);
                let Some(index) = from_either_end(index, size) else {
                    bail!("the index {index} is out of range for axis {axis} of size {size}");
                };
                view.narrow(axis, index, 1, 1);
                axis += 1;
            } else {
                let start = (!is_in(masks.begin)).then_some(starts[entry]);
                let end = (!is_in(masks.end)).then_some(ends[entry]);
                narrow(&mut view, axis, start, end, steps[entry])?;
                shape.push(view.axes[axis].len);
                axis += 1;
            }
        }
        shape.extend_from_slice(&from[axis..]);
        Ok((view, shape))
    }
}

impl Op for StridedSlice {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let (view, shape) = self.select(data.shape(), args)?;
        Ok(view.read_as(cx, data, &shape)?.into())
    }
}

/// Operands: those of [`StridedSlice`], then a value that broadcasts to the slice and replaces it.
#[derive(Debug)]
pub struct SliceUpdate(pub StridedSlice);

impl SliceUpdate {
    /// Changes `data`, which stands in for operand 0, in place unless it is shared.
    pub fn assign(&self, cx: &mut Context, data: &mut Tensor, args: &Args) -> OpResult<()> {
        let (view, shape) = self.0.select(data.shape(), args)?;
        let value = args.tensor(4)?;
        expect_same_dtype(data, value)?;
        // Leading axes of size 1 may be more than the slice has.
        let (extra, own) = value.shape().split_at(value.rank().saturating_sub(shape.len()));
        ensure!(volume(extra) == 1, "cannot broadcast {:?} to {shape:?}", value.shape());
        let value = broadcast_to(cx, &value.reshape(own)?, &shape)?;
        make_writable(cx, data)?;
        view.write(data, &value)
    }
}

impl Op for SliceUpdate {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut data = args.take(0)?;
        self.assign(cx, &mut data, args)?;
        Ok(data.into())
    }
}
