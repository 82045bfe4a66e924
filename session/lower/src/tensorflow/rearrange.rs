//! Joining, cutting, padding and reordering.

use graphpass::{Layout, Port};
use ops::movement::{
    BatchToSpace, Blocks, Concat, DepthToSpace, FillLike, Pad, PadMode, RefuseCrops, Reverse,
    ReverseSequence, Roll, SliceBySize, SliceUpdate, SpaceToBatch, SpaceToDepth, Split, Stack,
    StridedSlice, Transpose, Unstack,
};
use runtime::{Op, OpResult};

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("BatchToSpace", |n| with_square_blocks(n, BatchToSpace)),
    ("BatchToSpaceND", |n| n.direct(BatchToSpace)),
    ("Concat", |n| n.direct(Concat)),
    ("ConcatV2", concat_with_axis_last),
    ("DepthToSpace", |n| n.direct(DepthToSpace(blocks(n)?))),
    ("MirrorPad", |n| pad(n, n.choice("mode", MIRRORS)?)),
    ("Pack", |n| n.direct(Stack { axis: n.attr("axis")? })),
    ("Pad PadV2", |n| pad(n, PadMode::Constant)),
    ("ParallelConcat", concat_rows),
    ("Reverse ReverseV2", |n| n.direct(Reverse)),
    ("ReverseSequence", reverse_sequence),
    ("Roll", |n| n.direct(Roll)),
    ("Slice", slice),
    ("SpaceToBatch", |n| with_square_blocks(n, SpaceToBatch)),
    ("SpaceToBatchND", |n| n.direct(SpaceToBatch)),
    ("SpaceToDepth", |n| n.direct(SpaceToDepth(blocks(n)?))),
    ("Split", |n| split(n, &[n.input(1)?, n.input(0)?])),
    ("SplitV", |n| split(n, &[n.input(0)?, n.input(2)?, n.input(1)?])),
    ("StridedSlice", |n| n.direct(strided_slice(n)?)),
    ("StridedSliceGrad", slice_gradient),
    ("TensorStridedSliceUpdate", |n| n.direct(SliceUpdate(strided_slice(n)?))),
    ("Transpose", |n| n.direct(Transpose)),
    ("Unpack", |n| n.direct(Unstack { axis: n.attr("axis")?, parts: n.attr("num")? })),
];

pub const MIRRORS: &[(&str, PadMode)] =
    &[("REFLECT", PadMode::ReflectOnce), ("SYMMETRIC", PadMode::SymmetricOnce)];

fn concat_with_axis_last(n: &Node) -> OpResult<Ports> {
    let mut parts = n.inputs()?;
    Ok(vec![n.emit(Concat, parts.pop().into_iter().chain(parts))])
}

fn pad(n: &Node, mode: PadMode) -> OpResult<Ports> {
    let mut operands = vec![n.input(0)?, n.emit(RefuseCrops, [n.input(1)?])];
    operands.extend(n.optional(2));
    Ok(vec![n.emit(Pad { mode }, operands)])
}

fn slice(n: &Node) -> OpResult<Ports> {
    n.ignore(&["Index"]);
    n.direct(SliceBySize)
}

fn split(n: &Node, operands: &[Port]) -> OpResult<Ports> {
    n.ignore(&["num_split"]);
    let parts = n.output_count();
    Ok(n.emit_many(Split { parts, uneven: false }, operands.iter().copied(), parts))
}

pub fn strided_slice(n: &Node) -> OpResult<StridedSlice> {
    n.ignore(&["Index"]);
    Ok(StridedSlice { masks: n.slice_masks()? })
}

fn slice_gradient(n: &Node) -> OpResult<Ports> {
    let [shape, starts, ends, steps, value] = n.first_inputs()?;
    let zeros = n.emit(FillLike::Zeros, [value, shape]);
    Ok(vec![n.emit(SliceUpdate(strided_slice(n)?), [zeros, starts, ends, steps, value])])
}

fn concat_rows(n: &Node) -> OpResult<Ports> {
    n.ignore(&["shape"]);
    Ok(vec![n.emit(Concat, [n.scalar(0i64)].into_iter().chain(n.inputs()?))])
}

fn reverse_sequence(n: &Node) -> OpResult<Ports> {
    n.direct(ReverseSequence { batch_axis: n.attr("batch_dim")?, time_axis: n.attr("seq_dim")? })
}

fn blocks(n: &Node) -> OpResult<Blocks> {
    let layouts = [("NHWC", Layout::ChannelsLast), ("NCHW", Layout::ChannelsFirst)];
    let layout = n.choice("data_format", &layouts)?;
    Ok(Blocks { size: n.attr("block_size")?, layout, by_channel: false })
}

fn with_square_blocks(n: &Node, op: impl Op) -> OpResult<Ports> {
    let sizes = n.ints(&[n.attr("block_size")?; 2]);
    Ok(vec![n.emit(op, [n.input(0)?, sizes, n.input(1)?])])
}
