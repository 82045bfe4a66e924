//! Ops that report a shape, or change one without touching the elements.

use ndtensor::{DType, Tensor};

use super::axes::{axis_flags, index_tensor, resolve_axis, volume};
use crate::exec::{Args, Context, Dims, Op, OpResult, Outputs, bail, ensure};

/// The sizes `start..end` of its operand. The bounds are Python's.
#[derive(Debug)]
pub(crate) struct Shape {
    pub(crate) dtype: DType,
    pub(crate) start: i64,
    pub(crate) end: Option<i64>,
}

impl Shape {
    pub(crate) fn whole(dtype: DType) -> Self {
        Self { dtype, start: 0, end: None }
    }
}

impl Op for Shape {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs> {
        let shape = args.tensor(0)?.shape();
        let rank = shape.len() as i64;
        let clamp = |at: i64| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize;
        let kept = clamp(self.start)..clamp(self.end.unwrap_or(rank));
        let sizes = shape.get(kept).unwrap_or_default();
        let values = sizes.iter().map(|&size| size as i64);
        Ok(index_tensor(cx, self.dtype, &[sizes.len()], values)?.into())
    }
}

/// The number of elements.
#[derive(Debug)]
pub(crate) struct Size {
    pub(crate) dtype: DType,
}

impl Op for Size {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs> {
        Ok(index_tensor(cx, self.dtype, &[], [args.tensor(0)?.len() as i64])?.into())
    }
}

/// The number of axes, as an i32.
#[derive(Debug)]
pub(crate) struct Rank;

impl Op for Rank {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        Ok(Tensor::scalar(args.tensor(0)?.rank() as i32).into())
    }
}

/// Operands: data, and a shape in which one -1 stands for what is left.
#[derive(Debug)]
pub(crate) struct Reshape {
    /// Whether 0 stands for the data's size on that axis.
    pub(crate) zero_copies: bool,
}

impl Reshape {
    fn resolve(&self, old: &[usize], wanted: &[i64]) -> OpResult<Dims> {
        let mut shape = Dims::new();
        let mut open = None;
        for (axis, &size) in wanted.iter().enumerate() {
            shape.push(match size {
                -1 => {
                    ensure!(open.replace(axis).is_none(), "the shape {wanted:?} has -1 twice");
                    1
                }
                ..0 => bail!("the shape {wanted:?} has a negative size"),
                0 if self.zero_copies => match old.get(axis) {
                    Some(&size) => size,
                    None => bail!("the shape {wanted:?} copies axis {axis}, which {old:?} lacks"),
                },
                _ => size as usize,
            });
        }
        if let Some(axis) = open {
            // Where both shapes have an empty axis, the other axes still tell what is left.
            let total = if shape.contains(&0) { span(old) } else { volume(old) };
            shape[axis] = total / span(&shape);
        }
        let (len, count) = (volume(old), if shape.contains(&0) { 0 } else { span(&shape) });
        ensure!(len == count, "cannot reshape {old:?}, which has {len} elements, to {wanted:?}");
        Ok(shape)
    }
}

/// The product of the sizes that are not zero.
fn span(shape: &[usize]) -> usize {
    shape.iter().fold(1, |span, &size| span.saturating_mul(size.max(1)))
}

impl Op for Reshape {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        let [data, wanted] = args.tensors()?;
        ensure!(wanted.rank() <= 1, "the new shape must be a vector");
        let shape = self.resolve(data.shape(), &args.ints(1)?)?;
        reshaped(args, &shape)
    }
}

/// Operands: data, and the axes of size 1 to drop. With none given, all such axes go.
#[derive(Debug)]
pub(crate) struct Squeeze;

impl Op for Squeeze {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        const DROPPED: usize = usize::MAX;
        let old = args.tensor(0)?.shape();
        let axes = if args.has(1) { args.ints(1)? } else { Default::default() };
        let mut shape = Dims::from_slice(old);
        for &axis in &axes {
            let axis = resolve_axis(axis, old.len())?;
            ensure!(old[axis] == 1, "cannot squeeze axis {axis}, whose size is {}", old[axis]);
            shape[axis] = DROPPED;
        }
        shape.retain(|&mut size| size != if axes.is_empty() { 1 } else { DROPPED });
        reshaped(args, &shape)
    }
}

/// Operands: data, and the places in the result of new axes of size 1.
#[derive(Debug)]
pub(crate) struct Unsqueeze;

impl Op for Unsqueeze {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        let axes = args.ints(1)?;
        let mut old = args.tensor(0)?.shape().iter().copied();
        let is_new = axis_flags(&axes, old.len() + axes.len())?;
        let shape: Dims =
            is_new.iter().filter_map(|&is_new| if is_new { Some(1) } else { old.next() }).collect();
        reshaped(args, &shape)
    }
}

/// Makes a matrix, whose columns are the axes from `axis` on.
#[derive(Debug)]
pub(crate) struct Flatten {
    pub(crate) axis: i64,
}

impl Op for Flatten {
    fn run(&self, args: &mut Args<'_>, _: &mut Context<'_>) -> OpResult<Outputs> {
        let old = args.tensor(0)?.shape();
        let rank = old.len();
        let axis = if self.axis == rank as i64 { rank } else { resolve_axis(self.axis, rank)? };
        let shape = [volume(&old[..axis]), volume(&old[axis..])];
        reshaped(args, &shape)
    }
}

#[inline]
fn reshaped(args: &mut Args<'_>, shape: &[usize]) -> OpResult<Outputs> {
    Ok(args.take(0)?.into_shape(shape)?.into())
}
