//! Shapes, and tensors that are made from one.

use ndtensor::{DType, Tensor};

use super::operands::{list, optional_list};
use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::range::Range;
use crate::ops::repeat::{Expand, Fill, Tile};
use crate::ops::shape::{Flatten, Reshape, Shape, Size, Squeeze, Unsqueeze};

pub(super) const RULES: Table = &[
    ("ConstantOfShape", constant_of_shape),
    ("Expand", |n| n.direct(Expand { mutual: true })),
    ("Flatten", |n| n.direct(Flatten { axis: n.attr_or("axis", 1)? })),
    ("Range", |n| n.direct(Range { strict: false })),
    ("Reshape", |n| n.direct(Reshape { zero_copies: !n.attr_or("allowzero", false)? })),
    ("Shape", shape),
    ("Size", |n| n.direct(Size { dtype: DType::I64 })),
    ("Squeeze", |n| {
        Ok(vec![n.emit(Squeeze, [Some(n.input(0)?), optional_list(n, "axes", 1, 13)?])])
    }),
    ("Tile", |n| n.direct(Tile)),
    ("Unsqueeze", |n| Ok(vec![n.emit(Unsqueeze, [n.input(0)?, list(n, "axes", 1, 13)?])])),
];

fn constant_of_shape(n: &Node<'_>) -> OpResult<Ports> {
    let value = n.optional_attr::<&Tensor>("value")?.cloned().unwrap_or(Tensor::scalar(0.0f32));
    Ok(vec![n.emit(Fill, [n.input(0)?, n.constant(value)])])
}

fn shape(n: &Node<'_>) -> OpResult<Ports> {
    let (start, end) = (n.attr_or("start", 0)?, n.optional_attr("end")?);
    n.direct(Shape { dtype: DType::I64, start, end })
}
