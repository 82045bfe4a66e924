//! Convolution, pooling, resizing and non-maximum suppression.

use graphpass::Port;
use ops::elementwise::{BiasAdd, Unary};
use ops::nn::conv::{Conv, ConvTranspose, FilterLayout, ResultSize};
use ops::nn::resize::{Coordinates, Method, Resize, Rounding};
use ops::nn::{Padding, Pool, Pooling, Window};
use ops_extra::image::suppression::Suppress;
use runtime::OpResult;

use super::elementwise::activated;
use super::quantize::as_multiplied;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("AVERAGE_POOL_2D", |n| activated(n, pool(n, MEAN, n.input(0)?)?)),
    ("CONV_2D", |n| conv(n, FilterLayout::TapsBetween { outputs_first: true })),
    ("CONV_3D", |n| conv(n, FilterLayout::OutputsLast)),
    ("CONV_3D_TRANSPOSE", |n| conv_transpose(n, FilterLayout::OutputsLast)),
    ("DEPTHWISE_CONV_2D", |n| conv(n, FilterLayout::TapsBetween { outputs_first: false })),
    ("L2_POOL_2D", root_mean_square),
    ("MAX_POOL_2D", |n| activated(n, pool(n, Pooling::Max, n.input(0)?)?)),
    ("NON_MAX_SUPPRESSION_V4", |n| suppress(n).map(|all| vec![all[0], all[2]])),
    ("NON_MAX_SUPPRESSION_V5", suppress),
    ("RESIZE_BILINEAR", |n| resize(n, Method::LINEAR)),
    ("RESIZE_NEAREST_NEIGHBOR", resize_nearest),
    ("TRANSPOSE_CONV", |n| conv_transpose(n, FilterLayout::TapsBetween { outputs_first: false })),
];

const MEAN: Pooling = Pooling::Mean { counts_padding: false };

fn window(n: &Node) -> OpResult<Window> {
    let given = |names: [&str; 3]| {
        names.iter().filter_map(|name| n.optional_attr(name).transpose()).collect::<OpResult<_>>()
    };
    let is_padded = n.choice("padding", &[("SAME", true), ("VALID", false)])?;
    Ok(Window {
        strides: given(["stride_d", "stride_h", "stride_w"])?,
        dilations: given(["dilation_d_factor", "dilation_h_factor", "dilation_w_factor"])?,
        padding: if is_padded { Padding::SameUpper } else { Padding::default() },
        ..Window::default()
    })
}

fn with_bias(n: &Node, sums: Port, slot: usize) -> OpResult<Ports> {
    let add = |bias| n.emit(BiasAdd { channels_first: false }, [sums, bias]);
    activated(n, n.optional(slot).map_or(sums, add))
}

fn conv(n: &Node, layout: FilterLayout) -> OpResult<Ports> {
    let ([images, filter], op) = (n.first_inputs()?, Conv { window: window(n)?, layout });
    with_bias(n, n.emit(op, [as_multiplied(n, images)?, filter]), 2)
}

fn conv_transpose(n: &Node, layout: FilterLayout) -> OpResult<Ports> {
    let [shape, filter, images] = n.first_inputs()?;
    let op =
        ConvTranspose { forward: Conv { window: window(n)?, layout }, size: ResultSize::Operand };
    with_bias(n, n.emit(op, [as_multiplied(n, images)?, filter, shape]), 3)
}

fn pool(n: &Node, pooling: Pooling, images: Port) -> OpResult<Port> {
    let taps = vec![n.attr("filter_height")?, n.attr("filter_width")?];
    Ok(n.emit(Pool::new(pooling, taps, window(n)?), [images]))
}

fn root_mean_square(n: &Node) -> OpResult<Ports> {
    let means = pool(n, MEAN, n.emit(Unary::Square, [n.input(0)?]))?;
    activated(n, n.emit(Unary::Sqrt, [means]))
}

/// The indices, the scores and their number.
fn suppress(n: &Node) -> OpResult<Ports> {
    Ok(n.emit_many(Suppress { takes_overlaps: false, pads: true }, n.inputs()?, 3))
}

fn resize(n: &Node, method: Method) -> OpResult<Ports> {
    let (aligns_corners, adds_half) = (n.attr("align_corners")?, n.attr("half_pixel_centers")?);
    let subtracts_half = adds_half && !matches!(method, Method::Nearest(_));
    let coordinates = Coordinates::Stepped { aligns_corners, adds_half, subtracts_half };
    n.direct(Resize { axes: Some(vec![1, 2]), ..Resize::new(method, coordinates) })
}

fn resize_nearest(n: &Node) -> OpResult<Ports> {
    let rounding = if n.attr("align_corners")? { Rounding::Round } else { Rounding::Down };
    resize(n, Method::Nearest(rounding))
}
