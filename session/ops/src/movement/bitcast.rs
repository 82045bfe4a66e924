//! Reading a tensor's bytes as another dtype.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, ensure};

#[derive(Debug)]
pub struct Bitcast {
    pub dtype: DType,
    /// Whether the widths may differ. A last axis then holds the pieces of each wider element.
    pub regroups: bool,
}

impl Op for Bitcast {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (data, to) = (args.tensor(0)?, self.dtype);
        let (from, bytes) = (data.dtype(), data.as_bytes()?);
        ensure!(self.regroups || from.size() == to.size(), "{from} and {to} differ in width");
        let mut shape = Dims::from_slice(data.shape());
        if from.size() > to.size() {
            shape.push(from.size() / to.size());
        } else if from.size() < to.size() {
            let pieces = to.size() / from.size();
            ensure!(shape.pop() == Some(pieces), "the last axis must hold {pieces} {from} values");
        }
        if to == DType::Bool {
            return Ok(Tensor::from_bytes(to, &shape, bytes)?.into());
        }
        let mut result = cx.alloc(to, &shape)?;
        result.as_bytes_mut()?.copy_from_slice(bytes);
        Ok(result.into())
    }
}
