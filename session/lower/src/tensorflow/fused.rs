//! The ops that TensorFlow's optimisers make of a product and its neighbours. They are taken apart, and
//! fused again like any others.

use graphpass::Port;
use ops::elementwise::{BiasAdd, Binary, Unary};
use ops::nn::MatMul;
use ops::nn::conv::FilterLayout;
use ops::nn::resize::{Coordinates, Method};
use runtime::{OpResult, bail, ensure};

use super::image::over_height_and_width;
use super::window::{channels_first, conv, mirrored_conv};
use super::{Node, Ports, Table};
use crate::formulas::batch_norm;

pub const RULES: Table = &[
    ("FusedResizeAndPadConv2D", resized_conv),
    ("_FusedConv2D _FusedConv3D", |n| fused_conv(n, FilterLayout::OutputsLast)),
    ("_FusedDepthwiseConv2dNative", |n| fused_conv(n, FilterLayout::Depthwise)),
    ("_FusedMatMul", |n| {
        let product = MatMul::new(n.attr("transpose_a")?, n.attr("transpose_b")?);
        epilogue(n, n.emit(product, n.first_inputs::<2>()?))
    }),
];

fn resized_conv(n: &Node) -> OpResult<Ports> {
    let ([images, size, pads, filter], aligns_corners) =
        (n.first_inputs()?, n.attr("resize_align_corners")?);
    let coordinates =
        Coordinates::Stepped { aligns_corners, adds_half: false, subtracts_half: false };
    let resized = n.emit(over_height_and_width(Method::LINEAR, coordinates), [images, size]);
    mirrored_conv(n, [resized, pads, filter])
}

fn fused_conv(n: &Node, layout: FilterLayout) -> OpResult<Ports> {
    n.require("filter_format", "HWIO")?;
    n.require("num_host_args", 0i64)?;
    n.require("padding_list", Vec::<i64>::new())?;
    epilogue(n, n.emit(conv(n, layout)?, n.first_inputs::<2>()?))
}

/// Each of the `fused_ops` takes as many of the further inputs as it needs.
fn epilogue(n: &Node, mut x: Port) -> OpResult<Ports> {
    n.ignore(&["num_args"]);
    let (epsilon, slope) = (n.attr("epsilon")?, n.attr("leakyrelu_alpha")?);
    let (channels_first, mut slots) = (channels_first(n)?, 2..);
    let mut next = || n.input(slots.next().unwrap_or(usize::MAX));
    for name in n.attr::<Vec<Vec<u8>>>("fused_ops")? {
        let unary = |op| n.emit(op, [x]);
        x = match &name[..] {
            b"Add" => n.emit(Binary::Add, [x, next()?]),
            b"BiasAdd" => n.emit(BiasAdd { channels_first }, [x, next()?]),
            b"FusedBatchNorm" => {
                batch_norm(n, x, [next()?, next()?, next()?, next()?], epsilon, channels_first)
            }
            b"Elu" => unary(Unary::Elu { alpha: 1.0, scale: 1.0 }),
            b"GeluApproximate" => unary(Unary::GeluTanh),
            b"GeluExact" => unary(Unary::Gelu),
            b"LeakyRelu" => unary(Unary::LeakyRelu(slope)),
            b"Relu" => unary(Unary::Relu),
            b"Relu6" => unary(Unary::Relu6),
            b"Sigmoid" => unary(Unary::Sigmoid),
            b"Softplus" => unary(Unary::Softplus),
            b"Tanh" => unary(Unary::Tanh),
            b"_FusedHardSwish" => unary(Unary::HardSwish),
            b"Mish" | b"_MklFusedMish" => unary(Unary::Mish),
            b"_MklSwish" => n.emit(Binary::Mul, [x, unary(Unary::Sigmoid)]),
            _ => bail!("the fused op {:?} is not supported", String::from_utf8_lossy(&name)),
        };
    }
    ensure!(next().is_err(), "it has more inputs than its fused ops take");
    Ok(vec![x])
}
