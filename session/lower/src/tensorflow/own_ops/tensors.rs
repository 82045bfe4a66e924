//! Tensors as serialised `TensorProto`s.

use ndtensor::{ByteString, DType, Tensor};
use runtime::{Args, Context, Fault, Op, OpResult, Outputs, ensure};
use tensorill_tensorflow::{parse_tensor, serialize_tensor};

#[derive(Debug)]
pub struct ParseTensor {
    pub dtype: DType,
    /// How large a message that repeats its last element may make the tensor.
    pub max_bytes: usize,
}

impl Op for ParseTensor {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        ensure!(args.tensor(0)?.rank() == 0, "it takes one string, as a scalar");
        let message = args.tensor(0)?.to_scalar::<ByteString>()?;
        let tensor = parse_tensor(&message, self.max_bytes).map_err(Fault::new)?;
        ensure!(tensor.dtype() == self.dtype, "it holds {}, not {}", tensor.dtype(), self.dtype);
        cx.count(tensor.dtype(), tensor.shape())?;
        Ok(tensor.into())
    }
}

#[derive(Debug)]
pub struct SerializeTensor;

impl Op for SerializeTensor {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        cx.reserve(DType::U8, &[args.value(0).byte_len() + args.value(0).text_bytes()])?;
        let message = serialize_tensor(args.tensor(0)?).map_err(Fault::new)?;
        Ok(Tensor::scalar(ByteString::from(message)).into())
    }
}
