//! Keeps the arithmetic of a quantised model in integers.
//!
//! Files spell it as ops on floats between conversions: `quantize(op(dequantize(bytes)))`.

pub mod bytes;
pub mod product;

use graphpass::{NodeId, Port};
use ndtensor::{DType, Tensor};
use ops::quant::{Dequantize, FitBytes, Quantize};
use ops::util::is_byte;
use tensorill_kernels::Quantization;

use crate::Editor;

impl Editor<'_> {
    fn is_one_scale(&self, port: Port) -> bool {
        self.op::<FitBytes>(port).is_some()
            || self.float_constant(port).is_some_and(|scale| scale.len() == 1 && scale.rank() <= 1)
    }

    /// Whether no control edge touches the node.
    pub fn is_free(&self, node: NodeId) -> bool {
        self.graph.control_inputs(node).is_empty()
            && self.graph.control_outputs(node).is_empty()
            && !self.graph.is_target(node)
    }

    fn constant_input(&self, node: NodeId, slot: usize) -> Option<&Tensor> {
        self.constant(self.input(node, slot)?)
    }

    /// The bytes that the floats at `port` are made from, and what they mean.
    fn dequantized(&self, port: Port) -> Option<(Port, Quantization)> {
        let Dequantize { dtype: None | Some(DType::F32), .. } = self.op(port)? else {
            return None;
        };
        Some((self.input(port.node, 0)?, self.quantization(port.node)?))
    }

    /// The floats that `node` turns into bytes, and what those mean.
    fn quantized(&self, node: NodeId) -> Option<(Port, Quantization)> {
        let (&Quantize { dtype, .. }, zero) = (self.op(node)?, self.constant_input(node, 2)?);
        let meaning =
            self.quantization(node).filter(|_| dtype.is_none_or(|to| to == zero.dtype()))?;
        Some((self.input(node, 0)?, meaning))
    }

    /// The one constant scale and zero point of a conversion.
    fn quantization(&self, node: NodeId) -> Option<Quantization> {
        let scale = self.scalar(self.input(node, 1)?).filter(|&x| x.is_normal() && x > 0.0)?;
        let zero = self.constant_input(node, 2).filter(|zero| is_byte(zero.dtype()))?;
        let &[zero_point] = zero.as_bits().ok()? else { return None };
        let signed = zero.dtype() == DType::I8;
        self.is_free(node).then_some(Quantization { scale, zero_point, signed })
    }
}
