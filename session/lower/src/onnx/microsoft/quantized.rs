//! Quantised ops, as the ops on floats that they stand for between two conversions.

use graphpass::Port;
use ops::elementwise::{Binary, Select, Unary};
use ops::movement::{Concat, Reshape, Transpose};
use ops::nn::recurrent::Recurrent;
use ops::nn::{GlobalPool, MatMul, Pooling, Softmax, TrailingSoftmax};
use ops::quant::product::IntegerProduct;
use ops::quant::{Dequantize, Granularity, Quantize, QuantizeLike};
use runtime::OpResult;

use super::layers::plus_input;
use crate::onnx::layers::times;
use crate::onnx::quantize::{dequantize, quantize, quantize_to_fit};
use crate::onnx::recurrent::lstm;
use crate::onnx::window::pool;
use crate::onnx::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("com.microsoft.DequantizeLinear", Keep, dequantize),
    ("com.microsoft.DynamicQuantizeLSTM", Keep, dynamic_lstm),
    ("com.microsoft.DynamicQuantizeMatMul", Keep, dynamic_matmul),
    ("com.microsoft.MatMulIntegerToFloat", Keep, matmul_to_float),
    ("com.microsoft.QGemm", Keep, gemm),
    ("com.microsoft.QLinearAdd", Keep, |n| binary(n, Binary::Add)),
    ("com.microsoft.QLinearAveragePool", Keep, average_pool),
    ("com.microsoft.QLinearConcat", Keep, concat),
    ("com.microsoft.QLinearGlobalAveragePool", Keep, global_average_pool),
    ("com.microsoft.QLinearLeakyRelu", Keep, leaky_relu),
    ("com.microsoft.QLinearMul", Keep, |n| binary(n, Binary::Mul)),
    ("com.microsoft.QLinearSigmoid", Keep, |n| unary(n, |x| n.emit(Unary::Sigmoid, [x]))),
    ("com.microsoft.QLinearSoftmax", Keep, softmax),
    ("com.microsoft.QLinearWhere", Keep, select),
    ("com.microsoft.QuantizeLinear", Keep, quantize),
];

/// The floats that the bytes at `slot` stand for, by the scale and the zero point after them.
fn floats(n: &Node, slot: usize) -> OpResult<Port> {
    floats_along(n, slot, 0)
}

fn floats_along(n: &Node, slot: usize, axis: i64) -> OpResult<Port> {
    let operands = [Some(n.input(slot)?), Some(n.input(slot + 1)?), n.optional(slot + 2)];
    Ok(n.emit(along(axis), operands))
}

fn along(axis: i64) -> Dequantize {
    Dequantize { granularity: Granularity { axis, block: 0 }, dtype: None }
}

/// `x` as bytes, by the scale at `slot` and the zero point after it. Without a zero point, they
/// have the dtype of the input at `like`.
fn bytes(n: &Node, x: Port, slot: usize, like: usize) -> OpResult<Ports> {
    Ok(vec![match n.optional(slot + 1) {
        Some(zero) => n.emit(Quantize::default(), [x, n.input(slot)?, zero]),
        None => n.emit(QuantizeLike, [x, n.input(slot)?, n.input(like)?]),
    }])
}

fn unary(n: &Node, function: impl FnOnce(Port) -> Port) -> OpResult<Ports> {
    bytes(n, function(floats(n, 0)?), 3, 0)
}

fn binary(n: &Node, op: Binary) -> OpResult<Ports> {
    bytes(n, n.emit(op, [floats(n, 0)?, floats(n, 3)?]), 6, 0)
}

fn select(n: &Node) -> OpResult<Ports> {
    bytes(n, n.emit(Select, [n.input(0)?, floats(n, 1)?, floats(n, 4)?]), 7, 1)
}

fn leaky_relu(n: &Node) -> OpResult<Ports> {
    let function = Unary::LeakyRelu(n.attr_or("alpha", 0.01)?);
    unary(n, |x| n.emit(function, [x]))
}

fn softmax(n: &Node) -> OpResult<Ports> {
    let axis = n.attr_or("axis", -1)?;
    match n.attr::<i64>("opset")? {
        ..13 => unary(n, |x| n.emit(TrailingSoftmax { axis, log: false }, [x])),
        _ => unary(n, |x| n.emit(Softmax { axis, log: false }, [x])),
    }
}

fn average_pool(n: &Node) -> OpResult<Ports> {
    let mean = Pooling::Mean { counts_padding: n.attr_or("count_include_pad", false)? };
    let mut pool = pool(n, mean)?;
    pool.window.channels_first = !n.attr_or("channels_last", false)?;
    unary(n, |x| n.emit(pool, [x]))
}

fn global_average_pool(n: &Node) -> OpResult<Ports> {
    n.require("channels_last", false)?;
    unary(n, |x| n.emit(GlobalPool(Pooling::Mean { counts_padding: false }), [x]))
}

fn concat(n: &Node) -> OpResult<Ports> {
    let mut operands = vec![n.scalar(n.attr::<i64>("axis")?)];
    for slot in (2..n.input_count()).step_by(3) {
        operands.push(floats(n, slot)?);
    }
    bytes(n, n.emit(Concat, operands), 0, 2)
}

fn gemm(n: &Node) -> OpResult<Ports> {
    let (transpose_a, transpose_b) = (n.attr_or("transA", false)?, n.attr_or("transB", false)?);
    let operands = [floats(n, 0)?, floats_along(n, 3, i64::from(!transpose_b))?];
    let mut sum = n.emit(MatMul::new(transpose_a, transpose_b), operands);
    if let Some(bias) = n.optional(6) {
        let step = n.emit(Binary::Mul, [n.input(1)?, n.input(4)?]);
        sum = n.emit(Binary::Add, [sum, n.emit(along(-1), [bias, step])]);
    }
    let result = times(n, sum, n.attr_or("alpha", 1.0)?);
    if n.optional(7).is_some() { bytes(n, result, 7, 0) } else { Ok(vec![result]) }
}

/// The product of two tensors of bytes, each with its scales and zero points, as floats.
pub fn scaled_product(n: &Node, operands: [(Port, Port, Option<Port>); 2]) -> Port {
    let [(a, a_scale, a_zero), (b, b_scales, b_zeros)] = operands;
    let scales = n.emit(Binary::Mul, [a_scale, b_scales]);
    n.emit(IntegerProduct::new(None), [Some(a), Some(b), a_zero, b_zeros, None, Some(scales)])
}

fn dynamic_matmul(n: &Node) -> OpResult<Ports> {
    let [x, weights, scales] = n.first_inputs()?;
    let [x, scale, zero] = quantize_to_fit(n, x);
    let product = scaled_product(n, [(x, scale, Some(zero)), (weights, scales, n.optional(3))]);
    Ok(vec![plus_input(n, product, 4)])
}

fn matmul_to_float(n: &Node) -> OpResult<Ports> {
    let [a, b, a_scale, b_scales] = n.first_inputs()?;
    let product = scaled_product(n, [(a, a_scale, n.optional(4)), (b, b_scales, n.optional(5))]);
    Ok(vec![plus_input(n, product, 6)])
}

fn dynamic_lstm(n: &Node) -> OpResult<Ports> {
    let layer = Recurrent { rounds_to_bytes: true, ..lstm(n)? };
    let by_direction = n.ints(&[layer.directions.len() as i64, 1, -1]);
    let mut operands: Vec<_> = (0..8).map(|slot| n.optional(slot)).collect();
    for (slot, first) in [(1, 8), (2, 10)] {
        let spread = |port| n.emit(Reshape { zero_copies: false }, [port, by_direction]);
        let steps = |bytes| n.emit(along(0), [bytes, n.scalar(1.0f32)]);
        let centered =
            n.emit(Binary::Sub, [steps(n.input(slot)?), steps(spread(n.input(first + 1)?))]);
        let weights = n.emit(Binary::Mul, [centered, spread(n.input(first)?)]);
        operands[slot] = Some(n.emit(Transpose, [weights, n.ints(&[0, 2, 1])]));
    }
    Ok(n.emit_many(layer, operands, n.output_count()))
}
