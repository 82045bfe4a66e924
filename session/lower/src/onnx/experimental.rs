//! Ops that ONNX called experimental and dropped after opset 9. ONNX Runtime still runs them.

use graphpass::Port;
use ndtensor::Tensor;
use ops::elementwise::{BiasAdd, Binary, CastLike, Unary};
use ops::movement::{Slice, SliceBySize};
use runtime::{OpResult, bail};

use super::layers::times;
use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("Affine", Keep, affine),
    ("Crop", Keep, crop),
    ("DynamicSlice", Keep, |n| n.direct(Slice)),
    ("ImageScaler", Keep, scale_image),
    ("ParametricSoftplus", Keep, |n| stretched(n, Unary::Softplus)),
    ("Scale", Keep, |n| Ok(vec![scaled(n, "scale")?])),
    ("ScaledTanh", Keep, |n| stretched(n, Unary::Tanh)),
];

fn scaled(n: &Node, factor: &str) -> OpResult<Port> {
    Ok(times(n, n.input(0)?, n.attr_or(factor, 1.0)?))
}

fn affine(n: &Node) -> OpResult<Ports> {
    let x = scaled(n, "alpha")?;
    Ok(vec![n.emit(Binary::Add, [x, n.scalar_like(n.attr_or("beta", 0f32)?, x)])])
}

/// `alpha * function(beta * x)`.
fn stretched(n: &Node, function: Unary) -> OpResult<Ports> {
    Ok(vec![times(n, n.emit(function, [scaled(n, "beta")?]), n.attr_or("alpha", 1.0)?)])
}

fn scale_image(n: &Node) -> OpResult<Ports> {
    let (x, bias) = (scaled(n, "scale")?, n.attr_or::<Vec<f32>>("bias", Vec::new())?);
    if bias.is_empty() {
        return Ok(vec![x]);
    }
    let bias = n.emit(CastLike, [n.constant(Tensor::vector(bias)), x]);
    Ok(vec![n.emit(BiasAdd { channels_first: true }, [x, bias])])
}

fn crop(n: &Node) -> OpResult<Ports> {
    let [left @ (0..), top @ (0..), right @ (0..), bottom @ (0..)] =
        n.attr::<Vec<i64>>("border")?[..]
    else {
        bail!("its border must be four sizes");
    };
    let (x, starts) = (n.input(0)?, n.ints(&[0, 0, top, left]));
    let end = |margin: i64| if margin == 0 { i64::MAX } else { -margin };
    Ok(vec![match n.attr_or::<Vec<i64>>("scale", Vec::new())?[..] {
        [] => n.emit(Slice, [x, starts, n.ints(&[0, 0, bottom, right].map(end))]),
        [height @ (0..), width @ (0..)] => {
            n.emit(SliceBySize, [x, starts, n.ints(&[-1, -1, height, width])])
        }
        _ => bail!("its scale must be a height and a width"),
    }])
}
