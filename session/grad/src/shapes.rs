//! Small ops that bring a cotangent back to an operand's shape.

use ndtensor::Tensor;
use ops::movement::Split;
use ops::reduce::Reduction;
use ops::util::{resolve_axes, resolve_axis};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, ensure};

/// Operands: a tensor, and a shape that broadcasts to its own. Sums what broadcasting would repeat.
#[derive(Debug)]
pub struct SumTo;

impl Op for SumTo {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (shape, x) = (args.dims(1)?, args.take(0)?);
        if x.len() == ops::util::volume(&shape) {
            return Ok(x.into_shape(&shape)?.into());
        }
        let kept = |axis: usize| (axis + shape.len()).checked_sub(x.rank()).map(|axis| shape[axis]);
        let summed: Vec<bool> =
            (0..x.rank()).map(|axis| kept(axis) != Some(x.shape()[axis])).collect();
        let sums = Reduction::Sum.apply(cx, &x, &summed)?.into_shape(&shape)?;
        cx.recycle(x);
        Ok(sums.into())
    }
}

/// Operands: a reduction's result, the shape of its data, and optionally its axes. Puts those axes back,
/// with the size 1.
#[derive(Debug)]
pub struct KeepAxes {
    pub empty_is_all: bool,
}

impl Op for KeepAxes {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let mut shape = args.dims(1)?;
        let axes = args.has(2).then(|| args.ints(2)).transpose()?;
        match axes.filter(|axes| !(axes.is_empty() && self.empty_is_all)) {
            Some(axes) => axes.iter().try_for_each(|&axis| {
                resolve_axes(&[axis], shape.len()).map(|axis| shape[axis[0]] = 1)
            })?,
            None => shape.fill(1),
        }
        Ok(args.take(0)?.into_shape(&shape)?.into())
    }
}

/// Operands: joined tensors, the axis, and each part's shape.
#[derive(Debug)]
pub struct SplitLike;

impl Op for SplitLike {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let shapes =
            (2..args.len()).map(|slot| args.dims(slot)).collect::<OpResult<Vec<Dims>>>()?;
        let rank = args.tensor(0)?.rank();
        let axis = resolve_axis(args.int(1)?, rank)?;
        ensure!(shapes.iter().all(|shape| shape.len() == rank), "the parts differ in rank");
        let lengths = Tensor::vector(shapes.iter().map(|shape| shape[axis] as i64).collect());
        cx.run(
            &Split { parts: shapes.len(), uneven: false },
            [args.take_value(0), args.take_value(1), lengths.into()],
        )
    }
}

/// Passes a cotangent on if it has the shape in operand 1.
#[derive(Debug)]
pub struct ExpectShape;

impl Op for ExpectShape {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let (found, expected) = (args.tensor(0)?.shape(), args.dims(1)?);
        ensure!(
            found == &expected[..],
            "a cotangent has the shape {found:?}, but its fetch has {expected:?}"
        );
        Ok(args.take_value(0).into())
    }
}
