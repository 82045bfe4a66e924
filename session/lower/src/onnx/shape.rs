//! Shapes, and tensors that are made from one.

use ndtensor::{DType, Tensor};
use ops::index::Eye;
use ops::movement::{
    Bitcast, Expand, Fill, Flatten, Range, Reshape, Shape, Size, Squeeze, Tile, Unsqueeze,
};
use runtime::{OpResult, bail};

use super::operands::{list, optional_list};
use super::{Follow, Keep, Node, Ports, Read, Table};

pub const RULES: Table = &[
    ("BitCast", Keep, bitcast),
    ("ConstantOfShape", Keep, constant_of_shape),
    ("Expand", Follow, |n| n.direct(Expand { mutual: true })),
    ("EyeLike", Keep, |n| {
        n.direct(Eye { diagonal: n.attr_or("k", 0)?, dtype: n.element_type("dtype")? })
    }),
    ("Flatten", Follow, |n| n.direct(Flatten { axis: n.attr_or("axis", 1)? })),
    ("Range", Keep, range),
    ("Reshape", Follow, |n| n.direct(Reshape { zero_copies: !n.attr_or("allowzero", false)? })),
    ("Shape", Read, shape),
    ("Size", Read, |n| n.direct(Size { dtype: DType::I64 })),
    ("Squeeze", Follow, |n| {
        Ok(vec![n.emit(Squeeze, [Some(n.input(0)?), optional_list(n, "axes", 1, 13)?])])
    }),
    ("Tile", Keep, |n| n.direct(Tile)),
    ("Unsqueeze", Follow, |n| Ok(vec![n.emit(Unsqueeze, [n.input(0)?, list(n, "axes", 1, 13)?])])),
];

fn constant_of_shape(n: &Node) -> OpResult<Ports> {
    let value = n.optional_attr::<&Tensor>("value")?.cloned().unwrap_or(Tensor::scalar(0.0f32));
    Ok(vec![n.emit(Fill, [n.input(0)?, n.constant(value)])])
}

fn shape(n: &Node) -> OpResult<Ports> {
    let (start, end) = (n.attr_or("start", 0)?, n.optional_attr("end")?);
    n.direct(Shape { dtype: DType::I64, start, end })
}

fn range(n: &Node) -> OpResult<Ports> {
    // Halves are computed in f32, which is the default.
    n.require("stash_type", 1i64)?;
    n.direct(Range { strict: false, counts_in_f64: true, accumulates: true })
}

fn bitcast(n: &Node) -> OpResult<Ports> {
    let Some(dtype) = n.element_type("to")? else { bail!("the attribute 'to' is missing") };
    n.direct(Bitcast { dtype, regroups: false })
}
