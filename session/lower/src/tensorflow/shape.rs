//! Shapes, and tensors that are made from one.

use ndtensor::{DType, Tensor};
use ops::movement::{
    BroadcastAxes, BroadcastShapes, ConcatOffsets, Expand, Fill, FillLike, LinSpace, Range, Rank,
    Reshape, Shape, Size, Squeeze, Tile, Unsqueeze,
};
use ops_extra::sparse::boxed::OnBoxes;
use runtime::OpResult;

use super::lists::is_variant;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("Bitcast", super::quantize::bitcast),
    ("BroadcastArgs", |n| n.direct(BroadcastShapes)),
    ("BroadcastGradientArgs", |n| n.direct(BroadcastAxes)),
    ("BroadcastTo", |n| n.direct(Expand { mutual: false })),
    ("ConcatOffset", concat_offsets),
    ("Empty", empty),
    ("ExpandDims", |n| n.direct(Unsqueeze)),
    ("Fill", fill),
    ("LinSpace", |n| n.direct(LinSpace)),
    ("OnesLike", |n| n.direct(FillLike::Ones)),
    ("Range", |n| n.direct(Range { strict: true, ..Range::default() })),
    ("Rank", |n| n.direct(Rank)),
    ("Reshape", |n| n.direct(Reshape { zero_copies: false })),
    ("Shape", shape),
    ("ShapeN", shapes),
    ("Size", |n| n.direct(Size { dtype: n.attr("out_type")? })),
    ("Squeeze", squeeze),
    ("Tile", |n| n.direct(Tile)),
    ("ZerosLike", |n| {
        if super::lists::is_variant(n, "T")? {
            n.direct(ops::state::list::gradient::ZerosOf)
        } else {
            n.direct(FillLike::Zeros)
        }
    }),
];

fn fill(n: &Node) -> OpResult<Ports> {
    n.ignore(&["index_type"]);
    n.direct(Fill)
}

fn shape(n: &Node) -> OpResult<Ports> {
    if is_variant(n, "T")? { n.direct(OnBoxes::Shape(n.attr("out_type")?)) } else { shapes(n) }
}

fn shapes(n: &Node) -> OpResult<Ports> {
    let dtype: DType = n.attr("out_type")?;
    Ok(n.inputs()?.into_iter().map(|input| n.emit(Shape::whole(dtype), [input])).collect())
}

fn squeeze(n: &Node) -> OpResult<Ports> {
    let axes: Vec<i64> = n.attr("squeeze_dims")?;
    let axes = (!axes.is_empty()).then(|| n.ints(&axes));
    Ok(vec![n.emit(Squeeze, [Some(n.input(0)?), axes])])
}

fn concat_offsets(n: &Node) -> OpResult<Ports> {
    n.ignore(&["shape_type"]);
    n.direct(ConcatOffsets)
}

/// Zeros serve whether or not the model asks for them.
fn empty(n: &Node) -> OpResult<Ports> {
    n.ignore(&["init"]);
    let zero = n.constant(Tensor::zeros(n.attr("dtype")?, &[])?);
    Ok(vec![n.emit(Fill, [n.input(0)?, zero])])
}
