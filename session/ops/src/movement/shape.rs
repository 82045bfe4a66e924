//! Ops that report a shape, or change one without touching the elements.

use ndtensor::{DType, Tensor};
use runtime::{
    Args, CacheUse, Context, Dims, Input, Op, OpResult, Outputs, Role, View, bail, ensure, ints,
    to_size,
};

use crate::util::{axis_flags, index_tensor, resolve_axis, volume};

/// The sizes `start..end` of its operand. The bounds are Python's.
#[derive(Debug)]
pub struct Shape {
    pub dtype: DType,
    pub start: i64,
    pub end: Option<i64>,
}

impl Shape {
    pub fn whole(dtype: DType) -> Self {
        Self { dtype, start: 0, end: None }
    }
}

impl Op for Shape {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let shape = args.shape(0)?;
        let rank = shape.len() as i64;
        let clamp = |at: i64| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize;
        let kept = clamp(self.start)..clamp(self.end.unwrap_or(rank));
        let sizes = shape.get(kept).unwrap_or_default();
        let values = sizes.iter().map(|&size| size as i64);
        Ok(index_tensor(cx, self.dtype, &[sizes.len()], values)?.into())
    }

    fn on_cache(&self, _: usize) -> CacheUse {
        CacheUse::Read
    }

    fn role(&self) -> Role {
        Role::Shape { dtype: self.dtype, start: self.start, end: self.end }
    }
}

/// The number of elements.
#[derive(Debug)]
pub struct Size {
    pub dtype: DType,
}

impl Op for Size {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Ok(index_tensor(cx, self.dtype, &[], [args.tensor(0)?.len() as i64])?.into())
    }
}

/// The number of axes, as an i32.
#[derive(Debug)]
pub struct Rank;

impl Op for Rank {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(Tensor::scalar(args.tensor(0)?.rank() as i32).into())
    }
}

/// Operands: data, and a shape in which one -1 stands for what is left.
#[derive(Debug)]
pub struct Reshape {
    /// Whether 0 stands for the data's size on that axis.
    pub zero_copies: bool,
}

impl View for Reshape {
    fn shape(&self, old: &[usize], wanted: Option<&Tensor>) -> OpResult<Dims> {
        let Some(wanted) = wanted.filter(|wanted| wanted.rank() <= 1) else {
            bail!("the new shape must be a vector")
        };
        let wanted = ints(wanted)?;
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
                _ => to_size(size)?,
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

    fn role(&self) -> Role {
        Role::Reshape { shape: Input(1), zero_copies: self.zero_copies }
    }
}

/// The product of the sizes that are not zero.
fn span(shape: &[usize]) -> usize {
    shape.iter().fold(1, |span, &size| span.saturating_mul(size.max(1)))
}

/// Operands: data, and the axes of size 1 to drop. With none given, all such axes go.
#[derive(Debug)]
pub struct Squeeze;

impl View for Squeeze {
    fn shape(&self, old: &[usize], axes: Option<&Tensor>) -> OpResult<Dims> {
        const DROPPED: usize = usize::MAX;
        let axes = axes.map(ints).transpose()?.unwrap_or_default();
        let mut shape = Dims::from_slice(old);
        for &axis in &axes {
            let axis = resolve_axis(axis, old.len())?;
            ensure!(old[axis] == 1, "cannot squeeze axis {axis}, whose size is {}", old[axis]);
            shape[axis] = DROPPED;
        }
        shape.retain(|&mut size| size != if axes.is_empty() { 1 } else { DROPPED });
        Ok(shape)
    }

    fn role(&self) -> Role {
        Role::Squeeze { axes: Input(1) }
    }
}

/// Operands: data, and the places in the result of new axes of size 1.
#[derive(Debug)]
pub struct Unsqueeze;

impl View for Unsqueeze {
    fn shape(&self, old: &[usize], axes: Option<&Tensor>) -> OpResult<Dims> {
        let Some(axes) = axes else { bail!("it has no axes") };
        let (is_new, mut old) =
            (axis_flags(&ints(axes)?, old.len() + axes.len())?, old.iter().copied());
        Ok(is_new.iter().filter_map(|&is_new| if is_new { Some(1) } else { old.next() }).collect())
    }

    fn role(&self) -> Role {
        Role::Unsqueeze { axes: Input(1) }
    }
}

/// Makes a matrix, whose columns are the axes from `axis` on.
#[derive(Debug)]
pub struct Flatten {
    pub axis: i64,
}

impl View for Flatten {
    fn shape(&self, old: &[usize], _: Option<&Tensor>) -> OpResult<Dims> {
        let rank = old.len();
        let axis = if self.axis == rank as i64 { rank } else { resolve_axis(self.axis, rank)? };
        Ok([volume(&old[..axis]), volume(&old[axis..])][..].into())
    }

    fn role(&self) -> Role {
        Role::Flatten { axis: self.axis }
    }
}
