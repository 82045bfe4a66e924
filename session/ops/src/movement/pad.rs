//! Padding, with a value or with the tensor's own elements.

use ndtensor::{Element, Tensor};
use runtime::{
    Args, Context, Dims, Input, Ints, Op, OpResult, Outputs, Role, bail, dispatch, ensure, to_size,
};
use smallvec::{SmallVec, smallvec};
use tensorill_kernels::Cpu;

use crate::util::{copy_cost, resolve_axes, strides};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PadMode {
    Constant,
    /// Repeats the outermost element.
    Edge,
    /// Carries on from the other end.
    Wrap,
    /// Mirrors about the outermost element, back and forth as often as it takes.
    Reflect,
    /// Mirrors about the outermost element, and refuses to go past the far end.
    ReflectOnce,
    /// Mirrors with the outermost element repeated, and refuses to go past the far end.
    SymmetricOnce,
}

/// Operands: data, the amounts before and after each axis as `[rank, 2]`, and optionally the value
/// to pad with. Negative amounts crop, before anything is padded.
#[derive(Debug)]
pub struct Pad {
    pub mode: PadMode,
}

impl Op for Pad {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, pads] = args.tensors()?;
        let (rank, given) = (data.rank(), pads.shape());
        ensure!(given == [rank, 2], "the pads must have the shape [{rank}, 2], not {given:?}");
        Ok(pad(cx, data, &args.ints(1)?, self.mode, args.optional(2)?)?.into())
    }

    fn role(&self) -> Role {
        Role::Pad { pads: Input(1), paired: true }
    }
}

/// [`Pad`], with two amounts for each axis in `pads`.
pub fn pad(
    cx: &mut Context,
    data: &Tensor,
    pads: &[i64],
    mode: PadMode,
    value: Option<&Tensor>,
) -> OpResult<Tensor> {
    ensure!(pads.len() == 2 * data.rank(), "the pads {pads:?} are not two for each axis");
    if pads.iter().all(|&amount| amount == 0) {
        return Ok(data.clone());
    }
    let axes = (data.shape().iter().zip(strides(data.shape())).zip(pads.chunks_exact(2)))
        .map(|((&size, stride), pads)| PaddedAxis::new(size, stride, [pads[0], pads[1]], mode))
        .collect::<OpResult<PaddedAxes>>()?;
    let shape: Dims = axes.iter().map(|axis| axis.len).collect();
    let mut result = cx.alloc(data.dtype(), &shape)?;
    if !result.is_empty() {
        let value = value.filter(|value| mode == PadMode::Constant && !value.is_empty());
        let value = value.map(|value| value.cast(data.dtype())).transpose()?;
        dispatch!(data.dtype(), width, T => {
            let value = match value.as_ref().map(Tensor::as_bits::<T>).transpose()? {
                None => T::default(),
                Some([value]) => value.to_owned(),
                Some(_) => bail!("the value to pad with must be a scalar"),
            };
            fill_rows(cx.cpu, result.as_bits_mut()?, data.as_bits()?, &merged(&axes), mode, &value)
        });
    }
    Ok(result)
}

#[derive(Clone, Copy)]
struct PaddedAxis {
    /// The length in the result.
    len: usize,
    before: usize,
    /// How many of the data's places are cropped at the front, and how many are kept.
    skipped: usize,
    kept: usize,
    stride: usize,
    is_unchanged: bool,
}

type PaddedAxes = SmallVec<[PaddedAxis; 6]>;

impl PaddedAxis {
    fn new(size: usize, stride: usize, pads: [i64; 2], mode: PadMode) -> OpResult<Self> {
        let [before, after] = pads.map(|amount| to_size(amount.max(0)));
        let [skipped, dropped] = pads.map(|amount| to_size(amount.min(0).unsigned_abs()));
        let (before, after, skipped, dropped) = (before?, after?, skipped?, dropped?);
        let kept = size.saturating_sub(skipped).saturating_sub(dropped);
        let most = match mode {
            PadMode::Constant => usize::MAX,
            PadMode::ReflectOnce => kept.saturating_sub(1),
            PadMode::SymmetricOnce => kept,
            _ if kept == 0 => 0,
            _ => usize::MAX,
        };
        match usize::try_from(size as i128 + i128::from(pads[0]) + i128::from(pads[1])) {
            Ok(len) if before.max(after) <= most => {
                Ok(Self { len, before, skipped, kept, stride, is_unchanged: pads == [0, 0] })
            }
            _ => bail!("an axis of size {size} cannot take the pads {pads:?} in mode {mode:?}"),
        }
    }

    /// The offset in the data of what goes to a place, unless that is the constant.
    #[inline]
    fn source(&self, place: usize, mode: PadMode) -> Option<usize> {
        let (at, kept) = (place as isize - self.before as isize, self.kept as isize);
        let index = match mode {
            _ if (0..kept).contains(&at) => at,
            PadMode::Constant => return None,
            PadMode::Edge => at.clamp(0, kept - 1),
            PadMode::Wrap => at.rem_euclid(kept),
            PadMode::Reflect | PadMode::ReflectOnce => {
                let period = (2 * kept - 2).max(1);
                at.rem_euclid(period).min(period - at.rem_euclid(period))
            }
            PadMode::SymmetricOnce => (if at < 0 { -1 } else { 2 * kept - 1 }) - at,
        };
        Some((self.skipped + index as usize) * self.stride)
    }
}

/// Joins neighbours that are unchanged. Those at the end go: the last stride stands for them.
fn merged(axes: &[PaddedAxis]) -> PaddedAxes {
    let mut merged = PaddedAxes::new();
    for &axis in axes {
        match merged.last_mut() {
            Some(outer) if outer.is_unchanged && axis.is_unchanged => {
                let len = outer.len * axis.len;
                *outer = PaddedAxis { len, kept: len, ..axis };
            }
            _ => merged.push(axis),
        }
    }
    if merged.last().is_some_and(|last| last.is_unchanged) {
        merged.pop();
    }
    merged
}

fn fill_rows<T: Element>(
    cpu: &Cpu,
    result: &mut [T],
    data: &[T],
    axes: &[PaddedAxis],
    mode: PadMode,
    value: &T,
) {
    let Some((last, outer)) = axes.split_last().filter(|(last, _)| last.kept > 0) else {
        return result.fill(value.clone());
    };
    let row_len = last.len * last.stride;
    cpu.for_each_rows(result, row_len, copy_cost(row_len), |rows, result| {
        for (index, row) in rows.zip(result.chunks_exact_mut(row_len)) {
            match row_source(outer, index, mode) {
                Some(start) => fill_row(row, &data[start..], last, mode, value),
                None => row.fill(value.clone()),
            }
        }
    });
}

#[inline]
fn row_source(outer: &[PaddedAxis], mut row: usize, mode: PadMode) -> Option<usize> {
    let Some((first, rest)) = outer.split_first() else { return Some(0) };
    let mut start = 0;
    for axis in rest.iter().rev() {
        start += axis.source(row % axis.len, mode)?;
        row /= axis.len;
    }
    Some(start + first.source(row, mode)?)
}

#[inline]
fn fill_row<T: Clone>(row: &mut [T], data: &[T], axis: &PaddedAxis, mode: PadMode, value: &T) {
    let (unit, end) = (axis.stride, axis.before + axis.kept);
    row[axis.before * unit..end * unit]
        .clone_from_slice(&data[axis.skipped * unit..][..axis.kept * unit]);
    if mode == PadMode::Constant {
        row[..axis.before * unit].fill(value.clone());
        return row[end * unit..].fill(value.clone());
    }
    for place in (0..axis.before).chain(end..axis.len) {
        if let Some(start) = axis.source(place, mode) {
            row[place * unit..][..unit].clone_from_slice(&data[start..][..unit]);
        }
    }
}

/// Makes the pads of [`Pad`] from a list of all amounts before, then all after. Operands: that
/// list and, if it is only for some axes, those axes and the data's rank.
#[derive(Debug)]
pub struct PairPads;

impl Op for PairPads {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let amounts = args.ints(0)?;
        let (axes, rank) = if args.has(1) {
            let rank = args.int(2)? as usize;
            (resolve_axes(&args.ints(1)?, rank)?, rank)
        } else {
            ((0..amounts.len() / 2).collect(), amounts.len() / 2)
        };
        ensure!(amounts.len() == 2 * axes.len(), "the pads {amounts:?} are not two for each axis");
        let mut pairs: Ints = smallvec![0; 2 * rank];
        for (entry, &axis) in axes.iter().enumerate() {
            pairs[2 * axis] = amounts[entry];
            pairs[2 * axis + 1] = amounts[axes.len() + entry];
        }
        Ok(cx.collect(&[rank, 2], pairs)?.into())
    }
}

/// Passes pads on, unless they would crop.
#[derive(Debug)]
pub struct RefuseCrops;

impl Op for RefuseCrops {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let pads = args.ints(0)?;
        ensure!(pads.iter().all(|&amount| amount >= 0), "the pads {pads:?} include a negative one");
        Ok(args.take(0)?.into())
    }
}

/// Makes the pads that centre a tensor in a window. Operands: the tensor's shape, the window's
/// sizes, and optionally the axes that those are for.
#[derive(Debug)]
pub struct CenterPads;

impl Op for CenterPads {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (shape, window) = (args.ints(0)?, args.dims(1)?);
        let rank = shape.len();
        let axes =
            if args.has(2) { resolve_axes(&args.ints(2)?, rank)? } else { (0..rank).collect() };
        ensure!(window.len() == axes.len(), "the sizes {window:?} are not one for each axis");
        let mut pairs: Ints = smallvec![0; 2 * rank];
        for (&axis, &size) in axes.iter().zip(&window) {
            let growth = size as i64 - shape[axis];
            pairs[2 * axis] = growth / 2;
            pairs[2 * axis + 1] = growth - growth / 2;
        }
        Ok(cx.collect(&[rank, 2], pairs)?.into())
    }
}
