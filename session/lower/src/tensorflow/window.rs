//! Convolution and pooling.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::Cast;
use ops::movement::{Pad, RefuseCrops, Shape};
use ops::nn::conv::{Conv, ConvTranspose, Dilation, FilterLayout, ResultSize};
use ops::nn::{ArgMaxPool, MaxPoolBy, Padding, PlaceIndex, Pool, Pooling, Window};
use runtime::{OpResult, bail, ensure};

use super::rearrange::MIRRORS;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("AvgPool AvgPool3D", |n| n.direct(pool(n, Pooling::Mean { counts_padding: false })?)),
    ("Conv", conv_of_any_rank),
    ("Conv2D Conv3D", |n| n.direct(conv(n, FilterLayout::OutputsLast)?)),
    ("Conv2DBackpropInput Conv3DBackpropInputV2", |n| conv_transpose(n, FilterLayout::OutputsLast)),
    ("Conv2DBackpropInputV2 Conv3DBackpropInput", conv_transpose_like),
    ("DepthwiseConv2dNative", |n| n.direct(conv(n, FilterLayout::Depthwise)?)),
    ("DepthwiseConv2dNativeBackpropInput", |n| conv_transpose(n, FilterLayout::Depthwise)),
    ("Dilation2D", dilation),
    ("FusedPadConv2D", |n| mirrored_conv(n, n.first_inputs()?)),
    ("MaxPool MaxPool3D", |n| Ok(vec![max_pool_of(n, n.input(0)?)?])),
    ("MaxPoolV2", max_pool_by_operands),
    ("MaxPoolWithArgmax", max_pool_with_argmax),
];

/// Reads `data_format`. An op that has none is channels-last.
pub fn channels_first(n: &Node) -> OpResult<bool> {
    let formats = [
        ("NHWC", false),
        ("NDHWC", false),
        ("CHANNELS_LAST", false),
        ("NCHW", true),
        ("NCDHW", true),
        ("CHANNELS_FIRST", true),
    ];
    n.choice("data_format", &formats)
}

/// The spatial part of an attribute that has an entry for every axis. The others must be `neutral`.
pub fn spatial<T: Copy + PartialEq>(
    name: &str,
    entries: &[T],
    channels_first: bool,
    neutral: T,
) -> OpResult<Vec<T>> {
    match (entries, channels_first) {
        ([], _) => Ok(Vec::new()),
        ([batch, channels, spatial @ ..], true) | ([batch, spatial @ .., channels], false)
            if [*batch, *channels] == [neutral; 2] =>
        {
            Ok(spatial.to_vec())
        }
        _ => bail!("the attribute '{name}' is only supported on the spatial axes"),
    }
}

fn padding(n: &Node, channels_first: bool) -> OpResult<Padding> {
    let amounts: Vec<usize> = n.attr_or("explicit_paddings", Vec::new())?;
    match (n.attr("padding")?, amounts.as_chunks()) {
        ("VALID", ([], [])) => Ok(Padding::default()),
        ("SAME", ([], [])) => Ok(Padding::SameUpper),
        ("EXPLICIT", (pairs @ [_, ..], [])) => {
            let pairs: Vec<_> = pairs.iter().map(|&[before, after]| (before, after)).collect();
            Ok(Padding::Explicit(spatial("explicit_paddings", &pairs, channels_first, (0, 0))?))
        }
        (other, _) => {
            bail!("the padding {other:?}, with the amounts {amounts:?}, is not supported")
        }
    }
}

pub fn window(n: &Node, dilations: &str) -> OpResult<Window> {
    let channels_first = channels_first(n)?;
    let steps =
        |name| spatial(name, &n.attr_or::<Vec<usize>>(name, Vec::new())?, channels_first, 1);
    let (strides, dilations) = (steps("strides")?, steps(dilations)?);
    let padding = padding(n, channels_first)?;
    Ok(Window { channels_first, strides, dilations, padding, rounds_up: false })
}

pub fn conv(n: &Node, layout: FilterLayout) -> OpResult<Conv> {
    n.ignore(&["use_cudnn_on_gpu"]);
    Ok(Conv { window: window(n, "dilations")?, layout })
}

fn conv_of_any_rank(n: &Node) -> OpResult<Ports> {
    // The op finds both from the operands' shapes.
    n.ignore(&["groups", "batch_dims"]);
    n.direct(conv(n, FilterLayout::OutputsLast)?)
}

fn conv_transpose(n: &Node, layout: FilterLayout) -> OpResult<Ports> {
    let [sizes, filter, images] = n.first_inputs()?;
    let op = ConvTranspose { forward: conv(n, layout)?, size: ResultSize::Operand };
    Ok(vec![n.emit(op, [images, filter, sizes])])
}

/// The first input has the result's shape.
fn conv_transpose_like(n: &Node) -> OpResult<Ports> {
    let ([like, filter, images], forward) =
        (n.first_inputs()?, conv(n, FilterLayout::OutputsLast)?);
    let op = ConvTranspose { forward, size: ResultSize::Operand };
    Ok(vec![n.emit(op, [images, filter, n.emit(Shape::whole(DType::I64), [like])])])
}

pub fn mirrored_conv(n: &Node, [images, pads, filter]: [Port; 3]) -> OpResult<Ports> {
    let mode = n.choice("mode", MIRRORS)?;
    let padded = n.emit(Pad { mode }, [images, n.emit(RefuseCrops, [pads])]);
    Ok(vec![n.emit(conv(n, FilterLayout::OutputsLast)?, [padded, filter])])
}

fn dilation(n: &Node) -> OpResult<Ports> {
    n.direct(Dilation(window(n, "rates")?))
}

pub fn pool(n: &Node, pooling: Pooling) -> OpResult<Pool> {
    let window = window(n, "dilations")?;
    let taps = spatial("ksize", &n.attr::<Vec<usize>>("ksize")?, window.channels_first, 1)?;
    // Only the maximum over two axes starts from a finite number.
    Ok(Pool { is_finite: taps.len() == 2, ..Pool::new(pooling, taps, window) })
}

pub fn max_pool_of(n: &Node, images: Port) -> OpResult<Port> {
    let taps: Vec<i64> = n.attr("ksize")?;
    if channels_first(n)? || taps.last() == Some(&1) {
        return Ok(n.emit(pool(n, Pooling::Max)?, [images]));
    }
    let operands = [images, n.ints(&taps), n.ints(&n.attr::<Vec<i64>>("strides")?)];
    Ok(n.emit(MaxPoolBy(window_of_operands(n)?), operands))
}

fn max_pool_by_operands(n: &Node) -> OpResult<Ports> {
    n.direct(MaxPoolBy(window_of_operands(n)?))
}

pub fn window_of_operands(n: &Node) -> OpResult<Window> {
    let channels_first = channels_first(n)?;
    Ok(Window { channels_first, padding: padding(n, channels_first)?, ..Window::default() })
}

fn max_pool_with_argmax(n: &Node) -> OpResult<Ports> {
    let index = PlaceIndex { counts_batch: n.attr("include_batch_in_index")?, column_major: false };
    let dtype: DType = n.attr("Targmax")?;
    ensure!(dtype.is_integer(), "the attribute 'Targmax' = {dtype} is not supported");
    let outputs = n.emit_many(ArgMaxPool { pool: pool(n, Pooling::Max)?, index }, [n.input(0)?], 2);
    Ok(vec![outputs[0], n.emit(Cast(dtype), [outputs[1]])])
}
