//! Tensors that repeat a value or another tensor.

use ndtensor::Tensor;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, ensure};

use super::strided::{Axis, Strided};
use crate::util::broadcast_shapes;

/// Operands: a shape, and the one value to fill it with.
#[derive(Debug)]
pub struct Fill;

impl Op for Fill {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        ensure!(args.tensor(0)?.rank() <= 1, "the shape must be a vector");
        Ok(fill(cx, &args.dims(0)?, args.tensor(1)?)?.into())
    }
}

/// A tensor with the one element of `value` throughout.
pub fn fill(cx: &mut Context, shape: &[usize], value: &Tensor) -> OpResult<Tensor> {
    ensure!(value.len() == 1, "the value must be a scalar, not of shape {:?}", value.shape());
    let axes = shape.iter().map(|&len| Axis::repeat(len)).collect();
    Strided { offset: 0, axes }.read_as(cx, value, shape)
}

/// Operands: data, and a shape to broadcast it to.
#[derive(Debug)]
pub struct Expand {
    /// Whether the shape is broadcast against the data's too.
    pub mutual: bool,
}

impl Op for Expand {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (data, mut shape) = (args.tensor(0)?, args.dims(1)?);
        if self.mutual {
            shape = broadcast_shapes(data.shape(), &shape)?;
        }
        Ok(broadcast_to(cx, data, &shape)?.into())
    }
}

/// NumPy's `broadcast_to`. If nothing repeats, nothing is copied.
pub fn broadcast_to(cx: &mut Context, data: &Tensor, shape: &[usize]) -> OpResult<Tensor> {
    let own = data.shape();
    let fits = own.len() <= shape.len()
        && own.iter().rev().zip(shape.iter().rev()).all(|(&own, &size)| own == size || own == 1);
    ensure!(fits, "cannot broadcast the shape {own:?} to {shape:?}");
    let mut view =
        Strided { offset: 0, axes: shape.iter().map(|&len| Axis::repeat(len)).collect() };
    for (axis, own) in view.axes.iter_mut().rev().zip(Strided::whole(own).axes.iter().rev()) {
        if own.len != 1 {
            axis.stride = own.stride;
        }
    }
    view.read_as(cx, data, shape)
}

/// Operands: data, and how often to repeat it along each axis.
#[derive(Debug)]
pub struct Tile;

impl Op for Tile {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (data, repeats) = (args.tensor(0)?, args.dims(1)?);
        ensure!(repeats.len() == data.rank(), "the repeats {repeats:?} are not one for each axis");
        let whole = Strided::whole(data.shape());
        let pairs = || whole.axes.iter().zip(&repeats);
        let shape: Dims = pairs().map(|(axis, &times)| axis.len.saturating_mul(times)).collect();
        let axes = pairs().flat_map(|(&axis, &times)| [Axis::repeat(times), axis]).collect();
        Ok(Strided { offset: 0, axes }.read_as(cx, data, &shape)?.into())
    }
}

/// Zeros or ones of its operand's dtype. The shape is that operand's too, unless a second gives one.
#[derive(Debug)]
pub enum FillLike {
    Zeros,
    Ones,
}

impl Op for FillLike {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let like = args.tensor(0)?;
        let shape = if args.has(1) { args.dims(1)? } else { like.shape().into() };
        let value = match self {
            Self::Zeros => Tensor::zeros(like.dtype(), &[])?,
            Self::Ones => Tensor::scalar(1u8).cast(like.dtype())?,
        };
        Ok(fill(cx, &shape, &value)?.into())
    }
}
