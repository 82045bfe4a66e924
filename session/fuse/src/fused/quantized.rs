//! Steps that work on quantised bytes.

use ndtensor::{DType, Tensor};
use ops::quant::byte_dtype;
use ops::quant::product::{IntegerProduct, slot};
use runtime::{Args, Context, Op, OpResult};
use tensorill_kernels::{Activation, Epilogue, Quantization, Residual, add_quantized};

use super::FastPath;

/// `activation(product + bias + residual)`, for a product that is scaled to floats.
///
/// Operands: those of the product, then the residual if there is one.
#[derive(Debug)]
pub struct IntegerGemm {
    pub product: IntegerProduct,
    pub bias: Option<Vec<f32>>,
    pub activation: Activation,
    /// The constants that were folded in would broadcast a result of lower rank.
    pub min_rank: usize,
}

impl FastPath for IntegerGemm {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        const RESIDUAL: usize = slot::COUNT;
        let shape = self.product.channels_last_shape(args).ok();
        let shape = shape.filter(|_| !self.product.has_row_scales(args));
        let Some(shape) = shape.filter(|shape| shape.len() >= self.min_rank) else {
            return Ok(None);
        };
        let residual = match args.floats(RESIDUAL) {
            Some((tensor, values)) if tensor.shape() == &shape[..] => Residual::Slice(values),
            _ if args.has(RESIDUAL) => return Ok(None),
            _ => Residual::None,
        };
        let epilogue =
            Epilogue { bias: self.bias.as_deref(), residual, activation: self.activation };
        self.product.compute(args, cx, epilogue).map(Some)
    }

    fn name(&self) -> &'static str {
        self.product.name()
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        self.product.flops(operands, result)
    }
}

/// The sum of two operands of one shape.
#[derive(Debug)]
pub struct ByteSum {
    pub addends: [Quantization; 2],
    pub result: Quantization,
}

impl FastPath for ByteSum {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let [a, b] = args.tensors()?;
        if a.shape() != b.shape() || [a.dtype(), b.dtype()] != self.addends.map(byte_dtype) {
            return Ok(None);
        }
        let mut sums = cx.alloc(byte_dtype(self.result), a.shape())?;
        let addends = [(self.addends[0], a.as_bits()?), (self.addends[1], b.as_bits()?)];
        add_quantized(cx.cpu, addends, self.result, sums.as_bits_mut()?);
        Ok(Some(sums))
    }

    fn name(&self) -> &'static str {
        "ByteSum"
    }
}

/// A function of each byte, by its values.
#[derive(Debug)]
pub struct ByteTable {
    pub from: DType,
    pub to: DType,
    pub values: [u8; 256],
}

impl FastPath for ByteTable {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let x = args.tensor(0)?;
        if x.dtype() != self.from {
            return Ok(None);
        }
        let (bytes, mut result) = (x.as_bits::<u8>()?, cx.alloc(self.to, x.shape())?);
        cx.cpu.for_each_rows(result.as_bits_mut::<u8>()?, 1, 2, |range, part| {
            for (place, &byte) in part.iter_mut().zip(&bytes[range]) {
                *place = self.values[usize::from(byte)];
            }
        });
        Ok(Some(result))
    }

    fn name(&self) -> &'static str {
        "ByteTable"
    }
}
