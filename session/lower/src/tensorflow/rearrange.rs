//! Joining, cutting, padding and reordering.

use graphpass::{Layout, Port, SliceMasks};
use ops::movement::{
    BatchToSpace, Blocks, Concat, DepthToSpace, FillLike, Pad, PadMode, RefuseCrops, Reverse,
    ReverseSequence, Roll, SliceBySize, SliceUpdate, SpaceToBatch, SpaceToDepth, Split, Stack,
    StridedSlice, Transpose, Unstack,
};
use runtime::{Op, OpResult};

use super::Table;
use crate::{Node, Ports};

pub(super) const RULES: Table = &[
    ("BatchToSpace", |n| with_square_blocks(n, BatchToSpace)),
    ("BatchToSpaceND", |n| n.direct(BatchToSpace)),
    ("Concat", |n| n.direct(Concat)),
    ("ConcatV2", concat_with_axis_last),
    ("DepthToSpace", |n| n.direct(DepthToSpace(blocks(n)?))),
    ("MirrorPad", |n| pad(n, n.choice("mode", MIRRORS)?)),
    ("Pack", |n| n.direct(Stack { axis: n.attr("axis")? })),
    ("Pad", |n| pad(n, PadMode::Constant)),
    ("PadV2", |n| pad(n, PadMode::Constant)),
    ("ParallelConcat", concat_rows),
    ("Reverse", |n| n.direct(Reverse)),
    ("ReverseSequence", reverse_sequence),
    ("ReverseV2", |n| n.direct(Reverse)),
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

pub(super) const MIRRORS: &[(&str, PadMode)] =
    &[("REFLECT", PadMode::ReflectOnce), ("SYMMETRIC", PadMode::SymmetricOnce)];

fn concat_with_axis_last(n: &Node<'_>) -> OpResult<Ports> {
    let mut parts = n.inputs()?;
    Ok(vec![n.emit(Concat, parts.pop().into_iter().chain(parts))])
}

fn pad(n: &Node<'_>, mode: PadMode) -> OpResult<Ports> {
    let mut operands = vec![n.input(0)?, n.emit(RefuseCrops, [n.input(1)?])];
    operands.extend(n.optional(2));
    Ok(vec![n.emit(Pad { mode }, operands)])
}

fn slice(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(&["Index"]);
    n.direct(SliceBySize)
}

fn split(n: &Node<'_>, operands: &[Port]) -> OpResult<Ports> {
    n.ignore(&["num_split"]);
    let parts = n.output_count();
    Ok(n.emit_many(Split { parts, uneven: false }, operands.iter().copied(), parts))
}

pub(super) fn strided_slice(n: &Node<'_>) -> OpResult<StridedSlice> {
    n.ignore(&["Index"]);
    let mask = |name| n.attr::<i64>(name).map(|bits| bits as u32);
    let masks = SliceMasks {
        begin: mask("begin_mask")?,
        end: mask("end_mask")?,
        ellipsis: mask("ellipsis_mask")?,
        new_axis: mask("new_axis_mask")?,
        shrink_axis: mask("shrink_axis_mask")?,
    };
    Ok(StridedSlice { masks })
}

fn slice_gradient(n: &Node<'_>) -> OpResult<Ports> {
    let [shape, starts, ends, steps, value] = n.first_inputs()?;
    let zeros = n.emit(FillLike::Zeros, [value, shape]);
    Ok(vec![n.emit(SliceUpdate(strided_slice(n)?), [zeros, starts, ends, steps, value])])
}

fn concat_rows(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(&["shape"]);
    Ok(vec![n.emit(Concat, [n.scalar(0i64)].into_iter().chain(n.inputs()?))])
}

fn reverse_sequence(n: &Node<'_>) -> OpResult<Ports> {
    n.direct(ReverseSequence { batch_axis: n.attr("batch_dim")?, time_axis: n.attr("seq_dim")? })
}

fn blocks(n: &Node<'_>) -> OpResult<Blocks> {
    let layouts = [("NHWC", Layout::ChannelsLast), ("NCHW", Layout::ChannelsFirst)];
    let layout = n.choice("data_format", &layouts)?;
    Ok(Blocks { size: n.attr("block_size")?, layout, by_channel: false })
}

fn with_square_blocks(n: &Node<'_>, kernel: impl Op) -> OpResult<Ports> {
    let sizes = n.ints(&[n.attr("block_size")?; 2]);
    Ok(vec![n.emit(kernel, [n.input(0)?, sizes, n.input(1)?])])
}
