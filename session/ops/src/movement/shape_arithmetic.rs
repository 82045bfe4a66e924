//! Ops whose operands are shapes, and not tensors that have them.

use runtime::{Args, Context, Dims, Ints, Op, OpResult, Outputs, ensure};

use crate::util::{broadcast_shapes, expect_rank, index_tensor, resolve_axis};

fn shape_operand(args: &Args, index: usize) -> OpResult<Dims> {
    expect_rank(args.tensor(index)?, 1, "a shape")?;
    args.dims(index)
}

/// The shape that two shapes broadcast to.
#[derive(Debug)]
pub struct BroadcastShapes;

impl Op for BroadcastShapes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let shape = broadcast_shapes(&shape_operand(args, 0)?, &shape_operand(args, 1)?)?;
        let sizes = shape.iter().map(|&size| size as i64);
        Ok(index_tensor(cx, args.tensor(0)?.dtype(), &[shape.len()], sizes)?.into())
    }
}

/// For each of two shapes, the axes of their broadcast on which it has size 1 or is missing.
/// Equal shapes have none.
#[derive(Debug)]
pub struct BroadcastAxes;

impl Op for BroadcastAxes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (left, right) = (shape_operand(args, 0)?, shape_operand(args, 1)?);
        let (rank, dtype) = (broadcast_shapes(&left, &right)?.len(), args.tensor(0)?.dtype());
        let axes_of = |shape: &Dims| {
            let missing = rank - shape.len();
            let repeats =
                |&axis: &usize| left != right && (axis < missing || shape[axis - missing] == 1);
            let axes: Ints = (0..rank).filter(repeats).map(|axis| axis as i64).collect();
            index_tensor(cx, dtype, &[axes.len()], axes)
        };
        [&left, &right].into_iter().map(axes_of).collect()
    }
}

/// Operands: an axis, and the shapes of tensors to be joined along it. Gives the coordinates at
/// which each would start.
#[derive(Debug)]
pub struct ConcatOffsets;

impl Op for ConcatOffsets {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (first, dtype) = (shape_operand(args, 1)?, args.tensor(1)?.dtype());
        let (rank, axis) = (first.len(), resolve_axis(args.int(0)?, first.len())?);
        let (mut outputs, mut start) = (Outputs::none(), 0i64);
        for index in 1..args.len() {
            let shape = shape_operand(args, index)?;
            let agrees =
                shape.len() == rank && (0..rank).all(|at| at == axis || shape[at] == first[at]);
            ensure!(
                agrees,
                "the shapes {first:?} and {shape:?} cannot be joined along axis {axis}"
            );
            let corner = (0..rank).map(|at| if at == axis { start } else { 0 });
            outputs.push(index_tensor(cx, dtype, &[rank], corner)?);
            start = start.saturating_add(shape[axis] as i64);
        }
        Ok(outputs)
    }
}
