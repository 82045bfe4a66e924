//! Joining, cutting, padding and reordering.

use graphpass::Layout;
use ndtensor::DType;
use ops::index::Triangle;
use ops::movement::{
    Blocks, CenterPads, Concat, DepthToSpace, Pad, PadMode, PairPads, Rank, ReverseSequence, Shape,
    Slice, SpaceToDepth, Split, Transpose,
};
use runtime::OpResult;

use super::operands::{axis, list, optional_list};
use super::{Follow, Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("CenterCropPad", Keep, center),
    ("Concat", Follow, concat),
    ("DepthToSpace", Keep, |n| n.direct(DepthToSpace(blocks(n)?))),
    ("Pad", Follow, pad),
    ("ReverseSequence", Keep, reverse_sequence),
    ("Slice", Follow, slice),
    ("SpaceToDepth", Keep, |n| n.direct(SpaceToDepth(blocks(n)?))),
    ("Split", Follow, split),
    ("Transpose", Follow, transpose),
    ("Trilu", Keep, |n| n.direct(Triangle { upper: n.attr_or("upper", true)? })),
];

fn concat(n: &Node) -> OpResult<Ports> {
    let axis = n.scalar(n.attr::<i64>("axis")?);
    Ok(vec![n.emit(Concat, [axis].into_iter().chain(n.inputs()?))])
}

fn pad(n: &Node) -> OpResult<Ports> {
    use PadMode::{Constant, Edge, Reflect, Wrap};
    let modes = [("constant", Constant), ("reflect", Reflect), ("edge", Edge), ("wrap", Wrap)];
    let (data, amounts) = (n.input(0)?, list(n, "pads", 1, 11)?);
    let pads = match n.optional(3) {
        Some(axes) => n.emit(PairPads, [amounts, axes, n.emit(Rank, [data])]),
        None => n.emit(PairPads, [amounts]),
    };
    let value = match n.version() {
        ..11 => n.optional_attr::<f32>("value")?.map(|value| n.scalar(value)),
        _ => n.optional(2),
    };
    Ok(vec![n.emit(Pad { mode: n.choice("mode", &modes)? }, [Some(data), Some(pads), value])])
}

fn slice(n: &Node) -> OpResult<Ports> {
    let required = [n.input(0)?, list(n, "starts", 1, 10)?, list(n, "ends", 2, 10)?];
    let optional = [optional_list(n, "axes", 3, 10)?, n.optional(4)];
    Ok(vec![n.emit(Slice, required.map(Some).into_iter().chain(optional))])
}

fn split(n: &Node) -> OpResult<Ports> {
    let parts = n.output_count();
    n.require("num_outputs", parts)?;
    let operands = [Some(n.input(0)?), Some(axis(n, 0)?), optional_list(n, "split", 1, 13)?];
    Ok(n.emit_many(Split { parts, uneven: n.version() >= 18 }, operands, parts))
}

fn transpose(n: &Node) -> OpResult<Ports> {
    let perm = n.optional_attr::<Vec<i64>>("perm")?.map(|perm| n.ints(&perm));
    Ok(vec![n.emit(Transpose, [Some(n.input(0)?), perm])])
}

fn center(n: &Node) -> OpResult<Ports> {
    let [data, window] = n.first_inputs()?;
    let axes = n.optional_attr::<Vec<i64>>("axes")?.map(|axes| n.ints(&axes));
    let shape = n.emit(Shape::whole(DType::I64), [data]);
    let pads = n.emit(CenterPads, [Some(shape), Some(window), axes]);
    Ok(vec![n.emit(Pad { mode: PadMode::Constant }, [data, pads])])
}

fn blocks(n: &Node) -> OpResult<Blocks> {
    let by_channel = n.choice("mode", &[("DCR", false), ("CRD", true)])?;
    Ok(Blocks { size: n.attr("blocksize")?, layout: Layout::ChannelsFirst, by_channel })
}

fn reverse_sequence(n: &Node) -> OpResult<Ports> {
    let (batch_axis, time_axis) = (n.attr_or("batch_axis", 1)?, n.attr_or("time_axis", 0)?);
    n.direct(ReverseSequence { batch_axis, time_axis })
}
