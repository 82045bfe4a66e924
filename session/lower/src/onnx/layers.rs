//! Matrix products, softmax and normalisation.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::{Binary, Cast, CastLike, IntegersToF64, Unary};
use ops::nn::{
    ChannelMoments, GroupNorm, LayerNorm, LocalResponse, MatMul, Softmax, TrailingSoftmax,
};
use ops::reduce::{Reduce, Reduction};
use ops_extra::linalg::LinearAlgebra;
use runtime::{OpResult, bail, ensure};

use super::{Keep, Node, Ports, Table, Widen, WidenByScale};
use crate::einsum::einsum;
use crate::formulas::batch_norm;

pub const RULES: Table = &[
    ("BatchNormalization", Widen, batch_normalization),
    ("Det", Keep, |n| n.direct(LinearAlgebra::Determinant)),
    ("Einsum", Widen, einsum),
    ("Gemm", Widen, gemm),
    ("GroupNormalization", Widen, |n| group_norm(n, Some(n.attr("num_groups")?))),
    ("InstanceNormalization", Widen, |n| group_norm(n, None)),
    ("LRN", Keep, local_response),
    ("LayerNormalization", Widen, layer_norm),
    ("LogSoftmax", Widen, |n| softmax(n, true)),
    ("LpNormalization", Widen, lp_norm),
    ("MatMul", Widen, |n| n.direct(MatMul::default())),
    ("MeanVarianceNormalization", Widen, mean_variance_norm),
    ("RMSNormalization", WidenByScale, rms_norm),
    ("SimplifiedLayerNormalization", Keep, rms_norm),
    ("Softmax", Widen, |n| softmax(n, false)),
];

const DEFAULT_EPSILON: f32 = 1e-5;

pub fn times(n: &Node, x: Port, factor: f32) -> Port {
    if factor == 1.0 { x } else { n.emit(Binary::Mul, [x, n.scalar_like(factor, x)]) }
}

pub fn gemm(n: &Node) -> OpResult<Ports> {
    let (transpose_a, transpose_b) = (n.attr_or("transA", false)?, n.attr_or("transB", false)?);
    let [a, b] = n.first_inputs()?;
    let product = n.emit(MatMul::new(transpose_a, transpose_b), [a, b]);
    let (alpha, beta): (f32, f32) = (n.attr_or("alpha", 1.0)?, n.attr_or("beta", 1.0)?);
    // The factors are floats even for integer operands, whose result is truncated once, at the end.
    let is_float = n.constant_at(b).is_some_and(|b| b.dtype().is_float());
    let widens = !is_float && (alpha != 1.0 || ![0.0, 1.0].contains(&beta));
    let scaled = |x, factor| times(n, if widens { n.emit(IntegersToF64, [x]) } else { x }, factor);
    let mut sum = scaled(product, alpha);
    if let Some(c) = n.optional(2).filter(|_| beta != 0.0) {
        sum = n.emit(Binary::Add, [sum, scaled(c, beta)]);
    }
    Ok(vec![if widens { n.emit(CastLike, [sum, b]) } else { sum }])
}

fn softmax(n: &Node, log: bool) -> OpResult<Ports> {
    let spans_trailing_axes = n.version() < 13;
    match n.attr_or("axis", if spans_trailing_axes { 1 } else { -1 })? {
        axis if spans_trailing_axes && axis != -1 => n.direct(TrailingSoftmax { axis, log }),
        axis => n.direct(Softmax { axis, log }),
    }
}

fn batch_normalization(n: &Node) -> OpResult<Ports> {
    // With `spatial` = 0 the statistics cover all axes but the batch, as their shapes tell.
    let is_spatial = n.attr_or("spatial", true)?;
    let [x, scale, offset, old_mean, old_variance] = n.first_inputs()?;
    let epsilon = n.attr_or("epsilon", DEFAULT_EPSILON)?;
    let momentum = n.attr_or("momentum", 0.9)?;
    // Before there was an attribute for it, the further outputs asked for training mode.
    if !n.attr_or("training_mode", n.version() < 14 && n.output_count() > 1)? {
        return Ok(vec![batch_norm(n, x, [scale, offset, old_mean, old_variance], epsilon, true)]);
    }

    ensure!(is_spatial, "the attribute 'spatial' = 0 is not supported in training mode");
    let moments = n.emit_many(ChannelMoments { channels_first: true }, [x], 2);
    let running = |old, new| {
        let new = times(n, n.emit(CastLike, [new, old]), 1.0 - momentum);
        n.emit(Binary::Add, [times(n, old, momentum), new])
    };
    let y = batch_norm(n, x, [scale, offset, moments[0], moments[1]], epsilon, true);
    // ONNX Runtime's `saved_var` is the inverse of the deviation.
    let spread = n.emit(Binary::Add, [moments[1], n.scalar_like(epsilon, moments[1])]);
    let saved =
        [moments[0], n.emit(Unary::Rsqrt, [spread])].map(|saved| n.emit(CastLike, [saved, x]));
    let outputs = [y, running(old_mean, moments[0]), running(old_variance, moments[1])];
    Ok(outputs.into_iter().chain(saved).take(n.output_count()).collect())
}

/// Reads the precision that statistics are computed in. The ops use f32 or better.
fn statistics_dtype(n: &Node) -> OpResult<DType> {
    match n.attr_or::<i64>("stash_type", 1)? {
        1 => Ok(DType::F32),
        10 => Ok(DType::F16),
        11 => Ok(DType::F64),
        16 => Ok(DType::BF16),
        other => bail!("the attribute 'stash_type' = {other} is not supported"),
    }
}

fn group_norm(n: &Node, groups: Option<usize>) -> OpResult<Ports> {
    statistics_dtype(n)?;
    n.direct(GroupNorm { groups, epsilon: n.attr_or("epsilon", DEFAULT_EPSILON)? })
}

fn row_norm(n: &Node, centers: bool) -> OpResult<LayerNorm> {
    let (axis, epsilon) = (n.attr_or("axis", -1)?, n.attr_or("epsilon", DEFAULT_EPSILON)?);
    Ok(LayerNorm { axis, epsilon, centers, gives_statistics: n.is_used(1) || n.is_used(2) })
}

fn layer_norm(n: &Node) -> OpResult<Ports> {
    let (op, dtype) = (row_norm(n, true)?, statistics_dtype(n)?);
    let count = if op.gives_statistics { 3 } else { 1 };
    let mut outputs = n.emit_many(op, [Some(n.input(0)?), n.optional(1), n.optional(2)], count);
    outputs[1..].iter_mut().for_each(|statistic| *statistic = n.emit(Cast(dtype), [*statistic]));
    Ok(outputs)
}

fn rms_norm(n: &Node) -> OpResult<Ports> {
    statistics_dtype(n)?;
    Ok(vec![n.emit(row_norm(n, false)?, n.first_inputs::<2>()?)])
}

fn reduce(n: &Node, op: Reduction, x: Port, axes: &[i64]) -> Port {
    n.emit(Reduce { keep_dims: true, empty_is_all: true, ..Reduce::new(op) }, [x, n.ints(axes)])
}

fn lp_norm(n: &Node) -> OpResult<Ports> {
    let (x, axis) = (n.input(0)?, n.attr_or("axis", -1)?);
    let sum = |terms| reduce(n, Reduction::Sum, n.emit(terms, [x]), &[axis]);
    let norm = match n.attr_or::<i64>("p", 2)? {
        1 => sum(Unary::Abs),
        2 => n.emit(Unary::Sqrt, [sum(Unary::Square)]),
        other => bail!("the attribute 'p' = {other} is not supported"),
    };
    Ok(vec![n.emit(Binary::DivNoNan, [x, norm])])
}

fn mean_variance_norm(n: &Node) -> OpResult<Ports> {
    let epsilon = n.attr_or("epsilon", 1e-9f32)?;
    let (x, is_experimental) = (n.input(0)?, n.version() < 9);
    let axes = match is_experimental && n.attr_or("across_channels", false)? {
        true => vec![0, 1, 2, 3],
        false => n.attr_or("axes", vec![0, 2, 3])?,
    };
    let centered = n.emit(Binary::Sub, [x, reduce(n, Reduction::Mean, x, &axes)]);
    if is_experimental && !n.attr_or("normalize_variance", true)? {
        return Ok(vec![centered]);
    }
    let variance = reduce(n, Reduction::Mean, n.emit(Unary::Square, [centered]), &axes);
    let spread = n.emit(Binary::Add, [n.emit(Unary::Sqrt, [variance]), n.scalar_like(epsilon, x)]);
    Ok(vec![n.emit(Binary::Div, [centered, spread])])
}

fn local_response(n: &Node) -> OpResult<Ports> {
    let size: usize = n.attr("size")?;
    let Some(others) = size.checked_sub(1) else { bail!("the attribute 'size' must be positive") };
    n.direct(LocalResponse {
        channels_first: true,
        radius: (others / 2, others.div_ceil(2)),
        bias: n.attr_or("bias", 1.0)?,
        alpha: n.attr_or("alpha", 1e-4)? / size as f32,
        beta: n.attr_or("beta", 0.75)?,
    })
}
