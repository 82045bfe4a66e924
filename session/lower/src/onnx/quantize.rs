//! Quantisation, and products of quantised tensors.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::{Binary, Cast};
use ops::nn::conv::Conv;
use ops::quant::product::{IntegerProduct, RowScales};
use ops::quant::{Dequantize, FitBytes, Granularity, Quantize};
use runtime::{OpResult, ensure};

use super::window::conv;
use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("ConvInteger", Keep, |n| n.direct(IntegerProduct::new(Some(conv(n)?)))),
    ("DequantizeLinear", Keep, dequantize),
    ("DynamicQuantizeLinear", Keep, |n| Ok(quantize_to_fit(n, n.input(0)?).to_vec())),
    ("MatMulInteger", Keep, |n| n.direct(IntegerProduct::new(None))),
    ("QLinearConv", Keep, |n| requantized_product(n, Some(conv(n)?))),
    ("QLinearMatMul", Keep, |n| requantized_product(n, None)),
    ("QuantizeLinear", Keep, quantize),
];

fn granularity(n: &Node) -> OpResult<Granularity> {
    Ok(Granularity { axis: n.attr_or("axis", 1)?, block: n.attr_or("block_size", 0)? })
}

pub fn quantize(n: &Node) -> OpResult<Ports> {
    // Only floats of 8 bits can do otherwise than saturate.
    n.ignore(&["saturate"]);
    let precision = n.element_type("precision")?.unwrap_or(DType::F32);
    ensure!(precision == DType::F32, "the attribute 'precision' = {precision} is not supported");
    n.direct(Quantize { granularity: granularity(n)?, dtype: n.element_type("output_dtype")? })
}

pub fn dequantize(n: &Node) -> OpResult<Ports> {
    n.direct(Dequantize { granularity: granularity(n)?, dtype: n.element_type("output_dtype")? })
}

/// The bytes, their scale and their zero point.
pub fn quantize_to_fit(n: &Node, x: Port) -> [Port; 3] {
    let fit = n.emit_many(FitBytes, [x], 2);
    [n.emit(Quantize::default(), [x, fit[0], fit[1]]), fit[0], fit[1]]
}

fn requantized_product(n: &Node, conv: Option<Conv>) -> OpResult<Ports> {
    let [x, x_scale, x_zero, weights, weights_scale, weights_zero, scale, zero] =
        n.first_inputs()?;
    let [x_scale, weights_scale, scale] =
        [x_scale, weights_scale, scale].map(|scale| n.emit(Cast(DType::F32), [scale]));
    let x_scale = if conv.is_none() { n.emit(RowScales, [x_scale]) } else { x_scale };
    let scales = n.emit(Binary::Div, [n.emit(Binary::Mul, [x_scale, weights_scale]), scale]);
    let operands = [x, weights, x_zero, weights_zero].map(Some).into_iter();
    let operands = operands.chain([n.optional(8), Some(scales), Some(zero)]);
    Ok(vec![n.emit(IntegerProduct::new(conv), operands)])
}
