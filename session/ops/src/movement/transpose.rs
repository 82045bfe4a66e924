//! Permuting axes.

use ndtensor::Tensor;
use runtime::{Args, Context, Dims, Input, Op, OpResult, Outputs, Role, ensure};

use super::strided::Strided;
use crate::util::resolve_axes;

/// Operands: data and, for each axis of the result, the axis that it was. Without that, the axes
/// are reversed.
#[derive(Debug)]
pub struct Transpose;

impl Op for Transpose {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let perm: Dims = match args.has(1) {
            true => resolve_axes(&args.ints(1)?, data.rank())?,
            false => (0..data.rank()).rev().collect(),
        };
        Ok(transpose(cx, data, &perm)?.into())
    }

    fn role(&self) -> Role {
        Role::Transpose { perm: Input(1) }
    }

    /// An embedding that is also the output layer's weights is read by strides, and not copied.
    fn waits_for_fusion(&self, x: &Tensor) -> bool {
        x.dtype().is_float() && x.rank() == 2 && x.len() >= 1 << 22
    }
}

/// Moves the first axis behind the batch axes that follow it, to be the last but one.
#[derive(Debug)]
pub struct BatchAxesFirst;

impl Op for BatchAxesFirst {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        ensure!(data.rank() >= 3, "matrices of the shape {:?} have no batch axes", data.shape());
        let last = data.rank() - 1;
        Ok(transpose(cx, data, &(1..last).chain([0, last]).collect::<Dims>())?.into())
    }
}

/// `data` with axis `perm[i]` as axis `i`. No axis may come twice. If only axes of size 1 move,
/// nothing is copied.
pub fn transpose(cx: &mut Context, data: &Tensor, perm: &[usize]) -> OpResult<Tensor> {
    let rank = data.rank();
    let fits = perm.len() == rank && perm.iter().all(|&axis| axis < rank);
    ensure!(fits, "{perm:?} does not permute the {rank} axes of {:?}", data.shape());
    let whole = Strided::whole(data.shape());
    Strided { offset: 0, axes: perm.iter().map(|&axis| whole.axes[axis]).collect() }.read(cx, data)
}
