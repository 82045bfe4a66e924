//! Matrix products, softmax and normalisation.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::{Binary, Cast, CastLike, Unary};
use ops::nn::{ChannelMoments, LocalResponse, MatMul, Softmax};
use runtime::OpResult;

use super::window::channels_first;
use super::{Node, Ports, Table};
use crate::einsum::einsum;
use crate::formulas::batch_norm;

pub const RULES: Table = &[
    ("BatchMatMul BatchMatMulV2 BatchMatMulV3", batch_matmul),
    ("BatchNormWithGlobalNormalization", global_batch_norm),
    ("Einsum", einsum),
    ("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", fused_batch_norm),
    ("LRN", |n| n.direct(local_response(n)?)),
    ("LogSoftmax", |n| n.direct(Softmax { axis: -1, log: true })),
    ("MatMul", |n| n.direct(matmul(n)?)),
    ("Softmax", |n| n.direct(Softmax { axis: -1, log: false })),
    ("SparseMatMul", sparse_matmul),
];

fn matmul(n: &Node) -> OpResult<MatMul> {
    n.ignore(&["grad_a", "grad_b"]);
    Ok(MatMul::new(n.attr("transpose_a")?, n.attr("transpose_b")?))
}

fn sparse_matmul(n: &Node) -> OpResult<Ports> {
    n.ignore(&["a_is_sparse", "b_is_sparse"]);
    let operands = n.first_inputs::<2>()?.map(|x| n.emit(Cast(DType::F32), [x]));
    Ok(vec![n.emit(matmul(n)?, operands)])
}

fn batch_matmul(n: &Node) -> OpResult<Ports> {
    n.ignore(&["grad_x", "grad_y"]);
    let result: Option<DType> = n.optional_attr("Tout")?;
    let operand = |slot, dtype_attr, is_adjoint| -> OpResult<Port> {
        let dtype = n.optional_attr::<DType>(dtype_attr)?.or(n.optional_attr("T")?);
        let mut x = n.input(slot)?;
        if is_adjoint && dtype.is_some_and(DType::is_complex) {
            x = n.emit(Unary::Conj, [x]);
        }
        Ok(result.filter(|_| result != dtype).map_or(x, |result| n.emit(Cast(result), [x])))
    };
    let (transpose_a, transpose_b) = (n.attr("adj_x")?, n.attr("adj_y")?);
    let operands = [operand(0, "Ta", transpose_a)?, operand(1, "Tb", transpose_b)?];
    Ok(vec![n.emit(MatMul::new(transpose_a, transpose_b), operands)])
}

fn fused_batch_norm(n: &Node) -> OpResult<Ports> {
    n.ignore(&["U"]);
    let [x, scale, offset, old_mean, old_variance] = n.first_inputs()?;
    let (epsilon, channels_first) = (n.attr("epsilon")?, channels_first(n)?);
    let rate: f32 = n.attr("exponential_avg_factor")?;
    // Only a GPU has a use for the last result.
    let unused = n.scalar(0f32);
    if !n.attr::<bool>("is_training")? {
        let y = batch_norm(n, x, [scale, offset, old_mean, old_variance], epsilon, channels_first);
        return Ok(vec![y, old_mean, old_variance, old_mean, old_variance, unused]);
    }

    let moments = n.emit_many(ChannelMoments { channels_first }, [x], 3);
    let (mean, variance, unbiased_variance) = (moments[0], moments[1], moments[2]);
    let y = batch_norm(n, x, [scale, offset, mean, variance], epsilon, channels_first);
    // At the rate 1 the old statistics are not read, and may be empty.
    let running = |old, new| match rate {
        1.0 => new,
        _ => {
            let kept = n.emit(Binary::Mul, [old, n.scalar(1.0 - rate)]);
            n.emit(Binary::Add, [kept, n.emit(Binary::Mul, [new, n.scalar(rate)])])
        }
    };
    Ok(vec![
        y,
        running(old_mean, mean),
        running(old_variance, unbiased_variance),
        mean,
        variance,
        unused,
    ])
}

fn global_batch_norm(n: &Node) -> OpResult<Ports> {
    let [x, mean, variance, offset, mut scale] = n.first_inputs()?;
    if !n.attr::<bool>("scale_after_normalization")? {
        scale = n.emit(CastLike, [n.scalar(1.0f32), scale]);
    }
    Ok(vec![batch_norm(n, x, [scale, offset, mean, variance], n.attr("variance_epsilon")?, false)])
}

pub fn local_response(n: &Node) -> OpResult<LocalResponse> {
    let radius = n.attr("depth_radius")?;
    let (bias, alpha, beta) = (n.attr("bias")?, n.attr("alpha")?, n.attr("beta")?);
    Ok(LocalResponse { channels_first: false, radius: (radius, radius), bias, alpha, beta })
}
