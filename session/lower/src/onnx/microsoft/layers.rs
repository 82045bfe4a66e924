//! Products, activations and norms with their neighbours fused in.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::{BiasAdd, Binary, Cast, Clip, Unary};
use ops::index::Gather;
use ops::movement::{BatchAxesFirst, Fill, Range, Shape};
use ops::nn::{LayerNorm, MatMul};
use ops::reduce::{Reduce, Reduction};
use runtime::{OpResult, bail, ensure};

use crate::onnx::image::grid_sample;
use crate::onnx::layers::{gemm, times};
use crate::onnx::window::conv;
use crate::onnx::{Keep, Node, Ports, Table, Widen};

pub const RULES: Table = &[
    ("com.microsoft.BiasGelu", Keep, |n| biased(n, Unary::Gelu)),
    ("com.microsoft.EmbedLayerNormalization", Keep, embed_and_norm),
    ("com.microsoft.FastGelu", Keep, |n| biased(n, Unary::GeluTanh)),
    ("com.microsoft.FusedConv", Keep, fused_conv),
    ("com.microsoft.FusedGemm", Keep, fused_gemm),
    ("com.microsoft.FusedMatMul", Widen, fused_matmul),
    ("com.microsoft.Gelu", Keep, |n| n.direct(Unary::Gelu)),
    ("com.microsoft.GridSample", Keep, grid_sample),
    ("com.microsoft.QuickGelu", Keep, quick_gelu),
    ("com.microsoft.SkipLayerNormalization", Keep, |n| skip_and_norm(n, true)),
    ("com.microsoft.SkipSimplifiedLayerNormalization", Keep, |n| skip_and_norm(n, false)),
];

/// `x`, plus the input at `slot` if there is one.
pub fn plus_input(n: &Node, x: Port, slot: usize) -> Port {
    n.optional(slot).map_or(x, |addend| n.emit(Binary::Add, [x, addend]))
}

/// The size of one axis of `x`, as a scalar.
pub fn size_of(n: &Node, x: Port, axis: i64) -> Port {
    n.emit(Gather::STRICT, [n.emit(Shape::whole(DType::I64), [x]), n.scalar(axis)])
}

fn biased(n: &Node, function: Unary) -> OpResult<Ports> {
    Ok(vec![n.emit(function, [plus_input(n, n.input(0)?, 1)])])
}

fn quick_gelu(n: &Node) -> OpResult<Ports> {
    let x = n.input(0)?;
    let gate = n.emit(Unary::Sigmoid, [times(n, x, n.attr_or("alpha", 1.702)?)]);
    Ok(vec![n.emit(Binary::Mul, [x, gate])])
}

fn fused_matmul(n: &Node) -> OpResult<Ports> {
    let operand = |slot, flag| {
        let x = n.input(slot)?;
        OpResult::Ok(if n.attr_or(flag, false)? { n.emit(BatchAxesFirst, [x]) } else { x })
    };
    let operands = [operand(0, "transBatchA")?, operand(1, "transBatchB")?];
    let (transpose_a, transpose_b) = (n.attr_or("transA", false)?, n.attr_or("transB", false)?);
    let product = n.emit(MatMul::new(transpose_a, transpose_b), operands);
    Ok(vec![times(n, product, n.attr_or("alpha", 1.0)?)])
}

fn fused_conv(n: &Node) -> OpResult<Ports> {
    let images = n.emit(conv(n)?, n.first_inputs::<2>()?);
    let add = |bias| n.emit(BiasAdd { channels_first: true }, [images, bias]);
    let sum = plus_input(n, n.optional(2).map_or(images, add), 3);
    activated(n, sum, &n.attr_or::<Vec<f32>>("activation_params", Vec::new())?)
}

fn fused_gemm(n: &Node) -> OpResult<Ports> {
    let given = [n.optional_attr("activation_alpha")?, n.optional_attr("activation_beta")?];
    activated(n, gemm(n)?[0], &given.into_iter().map_while(|x| x).collect::<Vec<f32>>())
}

fn activated(n: &Node, x: Port, parameters: &[f32]) -> OpResult<Ports> {
    let function = match (n.attr_or("activation", "")?, parameters) {
        ("", _) => return Ok(vec![x]),
        ("Clip", &[min, max]) => {
            return Ok(vec![n.emit(Clip, [x, n.scalar_like(min, x), n.scalar_like(max, x)])]);
        }
        ("Relu", _) => Unary::Relu,
        ("Sigmoid", _) => Unary::Sigmoid,
        ("Tanh", _) => Unary::Tanh,
        ("HardSwish", _) => Unary::HardSwish,
        ("Softplus", _) => Unary::Softplus,
        ("Softsign", _) => Unary::Softsign,
        ("Elu", &[alpha]) => Unary::Elu { alpha, scale: 1.0 },
        ("LeakyRelu", &[alpha]) => Unary::LeakyRelu(alpha),
        ("HardSigmoid", &[alpha, beta]) => Unary::HardSigmoid { alpha, beta },
        (name, _) => bail!("the activation {name:?} with {parameters:?} is not supported"),
    };
    Ok(vec![n.emit(function, [x])])
}

fn row_norm(n: &Node, centers: bool) -> OpResult<LayerNorm> {
    let epsilon = n.attr_or("epsilon", 1e-12)?;
    Ok(LayerNorm { axis: -1, epsilon, centers, gives_statistics: false })
}

fn skip_and_norm(n: &Node, centers: bool) -> OpResult<Ports> {
    ensure!(!n.is_used(1) && !n.is_used(2), "the statistics for training are not supported");
    let [x, skip, scale] = n.first_inputs()?;
    let (shift, bias_slot) = if centers { (n.optional(3), 4) } else { (None, 3) };
    let sum = n.emit(Binary::Add, [plus_input(n, x, bias_slot), skip]);
    let normalized = n.emit(row_norm(n, centers)?, [Some(sum), Some(scale), shift]);
    Ok([normalized, sum, sum, sum].into_iter().take(n.output_count()).collect())
}

fn embed_and_norm(n: &Node) -> OpResult<Ports> {
    // It describes the second output, which holds lengths whatever it says.
    n.ignore(&["mask_index_type"]);
    let tokens = n.input(0)?;
    let rows = |table, indices| OpResult::Ok(n.emit(Gather::STRICT, [n.input(table)?, indices]));
    let count =
        || n.emit(Range::default(), [n.scalar(0i64), size_of(n, tokens, 1), n.scalar(1i64)]);
    let positions = n.optional(8).unwrap_or_else(count);
    let mut sum = n.emit(Binary::Add, [rows(2, tokens)?, rows(3, positions)?]);
    if let Some(segments) = n.optional(1) {
        sum = n.emit(Binary::Add, [sum, rows(4, segments)?]);
    }
    let lengths = match n.optional(7) {
        Some(mask) => {
            let total = Reduce::new(Reduction::Sum);
            n.emit(Cast(DType::I32), [n.emit(total, [mask, n.ints(&[1])])])
        }
        None => {
            let batch = n.emit(Shape { dtype: DType::I64, start: 0, end: Some(1) }, [tokens]);
            n.emit(Fill, [batch, n.scalar(0i32)])
        }
    };
    let normalized = n.emit(row_norm(n, true)?, [sum, n.input(5)?, n.input(6)?]);
    Ok([normalized, lengths, sum].into_iter().take(n.output_count()).collect())
}
