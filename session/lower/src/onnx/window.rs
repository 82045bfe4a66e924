//! Convolution and pooling.

use graphpass::Port;
use ops::elementwise::BiasAdd;
use ops::nn::conv::{Conv, ConvTranspose, FilterLayout, ResultSize};
use ops::nn::{ArgMaxPool, GlobalPool, Overhang, Padding, PlaceIndex, Pool, Pooling, Window};
use runtime::{OpResult, bail, ensure};

use super::{Follow, Keep, Node, Ports, Table, Widen};

pub const RULES: Table = &[
    ("AveragePool", Widen, average_pool),
    ("Conv", Widen, |n| Ok(with_bias(n, n.emit(conv(n)?, n.first_inputs::<2>()?)))),
    ("ConvTranspose", Widen, conv_transpose),
    ("GlobalAveragePool", Widen, |n| n.direct(GlobalPool(Pooling::Mean { counts_padding: false }))),
    ("GlobalLpPool", Keep, |n| n.direct(GlobalPool(norm(n)?))),
    ("GlobalMaxPool", Follow, |n| n.direct(GlobalPool(Pooling::Max))),
    ("LpPool", Keep, |n| n.direct(pool(n, norm(n)?)?)),
    ("MaxPool", Follow, max_pool),
];

/// Reads `auto_pad`, `pads`, `strides` and `dilations`.
pub fn window(n: &Node) -> OpResult<Window> {
    let amounts: Vec<usize> = n.attr_or("pads", Vec::new())?;
    let fits = amounts.len().is_multiple_of(2);
    ensure!(fits, "the attribute 'pads' needs two entries for each axis");
    let (before, after) = amounts.split_at(amounts.len() / 2);
    let padding = match n.attr_or("auto_pad", "NOTSET")? {
        "NOTSET" | "" => {
            Padding::Explicit(before.iter().copied().zip(after.iter().copied()).collect())
        }
        "VALID" => Padding::default(),
        "SAME_UPPER" => Padding::SameUpper,
        "SAME_LOWER" => Padding::SameLower,
        other => bail!("the attribute 'auto_pad' = {other:?} is not supported"),
    };
    let [strides, dilations] = [n.attr_or("strides", vec![])?, n.attr_or("dilations", vec![])?];
    Ok(Window { channels_first: true, strides, dilations, padding, rounds_up: false })
}

/// Reads a window's attributes, `group` and `kernel_shape`.
pub fn conv(n: &Node) -> OpResult<Conv> {
    // It repeats the filter's shape.
    n.ignore(&["kernel_shape"]);
    Ok(Conv {
        window: window(n)?,
        layout: FilterLayout::OutputsFirst { groups: n.attr_or("group", 1)? },
    })
}

fn with_bias(n: &Node, images: Port) -> Ports {
    let add = |bias| n.emit(BiasAdd { channels_first: true }, [images, bias]);
    vec![n.optional(2).map_or(images, add)]
}

fn conv_transpose(n: &Node) -> OpResult<Ports> {
    let size = ResultSize::Derived {
        extra: n.attr_or("output_padding", Vec::new())?,
        wanted: n.attr_or("output_shape", Vec::new())?,
    };
    Ok(with_bias(n, n.emit(ConvTranspose { forward: conv(n)?, size }, n.first_inputs::<2>()?)))
}

pub fn pool(n: &Node, pooling: Pooling) -> OpResult<Pool> {
    let window = Window { rounds_up: n.attr_or("ceil_mode", false)?, ..window(n)? };
    // The standard leaves this open, and ONNX Runtime changed its mind with opset 19.
    let is_padded = n.version() < 19 && !window.rounds_up;
    let overhang = if is_padded { Overhang::Padded } else { Overhang::Clipped };
    Ok(Pool { overhang, ..Pool::new(pooling, n.attr("kernel_shape")?, window) })
}

fn norm(n: &Node) -> OpResult<Pooling> {
    let power: i64 = n.attr_or("p", 2)?;
    ensure!(power > 0, "the attribute 'p' = {power} is not supported");
    Ok(Pooling::Norm { power: power as f64 })
}

fn average_pool(n: &Node) -> OpResult<Ports> {
    n.direct(pool(n, Pooling::Mean { counts_padding: n.attr_or("count_include_pad", false)? })?)
}

fn max_pool(n: &Node) -> OpResult<Ports> {
    let pool = pool(n, Pooling::Max)?;
    let index = PlaceIndex { counts_batch: true, column_major: n.attr_or("storage_order", false)? };
    match n.is_used(1) {
        true => n.direct(ArgMaxPool { pool, index }),
        false => Ok(vec![n.emit(pool, [n.input(0)?])]),
    }
}
