//! Shapes, and tensors that are made from one.

use ndtensor::DType;

use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::range::Range;
use crate::ops::repeat::{Expand, Fill, Tile};
use crate::ops::shape::{Rank, Reshape, Shape, Size, Squeeze, Unsqueeze};

pub(super) const RULES: Table = &[
    ("BroadcastTo", |n| n.direct(Expand { mutual: false })),
    ("ExpandDims", |n| n.direct(Unsqueeze)),
    ("Fill", fill),
    ("Range", |n| n.direct(Range { strict: true })),
    ("Rank", |n| n.direct(Rank)),
    ("Reshape", |n| n.direct(Reshape { zero_copies: false })),
    ("Shape", shapes),
    ("ShapeN", shapes),
    ("Size", |n| n.direct(Size { dtype: n.attr("out_type")? })),
    ("Squeeze", squeeze),
    ("Tile", |n| n.direct(Tile)),
];

fn fill(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(&["index_type"]);
    n.direct(Fill)
}

fn shapes(n: &Node<'_>) -> OpResult<Ports> {
    let dtype: DType = n.attr("out_type")?;
    Ok(n.inputs()?.into_iter().map(|input| n.emit(Shape::whole(dtype), [input])).collect())
}

fn squeeze(n: &Node<'_>) -> OpResult<Ports> {
    let axes: Vec<i64> = n.attr("squeeze_dims")?;
    let axes = (!axes.is_empty()).then(|| n.ints(&axes));
    Ok(vec![n.emit(Squeeze, [Some(n.input(0)?), axes])])
}
