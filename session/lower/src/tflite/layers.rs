//! Matrix products, softmax, normalisation and the Fourier transform.

use ndtensor::DType;
use ops::elementwise::Binary;
use ops::movement::{Concat, Reshape, Shape};
use ops::nn::{LocalResponse, MatMul, Softmax};
use ops::reduce::{Reduce, Reduction};
use ops_extra::signal::fourier::{Fourier, Transform, Transformer};
use runtime::OpResult;

use super::elementwise::activated;
use super::quantize::as_multiplied;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("BATCH_MATMUL", batch_matmul),
    ("FULLY_CONNECTED", fully_connected),
    ("L2_NORMALIZATION", l2_normalization),
    ("LOCAL_RESPONSE_NORMALIZATION", local_response),
    ("LOG_SOFTMAX", |n| n.direct(Softmax { axis: -1, log: true })),
    ("RFFT2D", |n| {
        n.direct(Fourier { transformer: Transformer::new(Transform::RealForward), rank: 2 })
    }),
    ("SOFTMAX", softmax),
];

fn batch_matmul(n: &Node) -> OpResult<Ports> {
    let ([mut a, b], transposes_a) = (n.first_inputs()?, n.attr("adj_x")?);
    // The rows of a transposed operand are not contiguous, and it is left as exact as it is.
    a = if transposes_a { a } else { as_multiplied(n, a)? };
    n.ignore(&["asymmetric_quantize_inputs", "dynamic_range"]);
    Ok(vec![n.emit(MatMul::new(transposes_a, n.attr("adj_y")?), [a, b])])
}

fn fully_connected(n: &Node) -> OpResult<Ports> {
    n.require("weights_format", "DEFAULT")?;
    let [mut x, weights] = n.first_inputs()?;
    if !n.attr::<bool>("keep_num_dims")? {
        let depth = n.emit(Shape { start: -1, ..Shape::whole(DType::I64) }, [weights]);
        let shape = n.emit(Concat, [n.scalar(0i64), n.ints(&[-1]), depth]);
        x = n.emit(Reshape { zero_copies: false }, [x, shape]);
    }
    let product = n.emit(MatMul::new(false, true), [as_multiplied(n, x)?, weights]);
    activated(n, n.optional(2).map_or(product, |bias| n.emit(Binary::Add, [product, bias])))
}

fn l2_normalization(n: &Node) -> OpResult<Ports> {
    const LEAST_NORM: f32 = 1e-6;
    let (x, norm) = (n.input(0)?, Reduce { keep_dims: true, ..Reduce::new(Reduction::L2) });
    let norm = n.emit(Binary::Max, [n.emit(norm, [x, n.ints(&[-1])]), n.scalar(LEAST_NORM)]);
    activated(n, n.emit(Binary::Div, [x, norm]))
}

fn local_response(n: &Node) -> OpResult<Ports> {
    let radius = n.attr("radius")?;
    let (bias, alpha, beta) = (n.attr("bias")?, n.attr("alpha")?, n.attr("beta")?);
    n.direct(LocalResponse { channels_first: false, radius: (radius, radius), bias, alpha, beta })
}

fn softmax(n: &Node) -> OpResult<Ports> {
    let logits = match n.attr::<f32>("beta")? {
        1.0 => n.input(0)?,
        beta => n.emit(Binary::Mul, [n.input(0)?, n.scalar(beta)]),
    };
    Ok(vec![n.emit(Softmax { axis: -1, log: false }, [logits])])
}
