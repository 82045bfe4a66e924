//! Shapes, and joining, cutting, padding and reordering.

use graphpass::{Layout, Port};
use ops::elementwise::Binary;
use ops::movement::{
    BatchToSpace, Bitcast, Blocks, BroadcastShapes, Concat, DepthToSpace, Expand, Fill, FillLike,
    Pad, PadMode, Range, Rank, RefuseCrops, Reshape, Reverse, ReverseSequence, Shape, SliceBySize,
    SpaceToBatch, SpaceToDepth, Split, Squeeze, Stack, StridedSlice, Tile, Transpose, Unsqueeze,
    Unstack,
};
use runtime::OpResult;

use super::elementwise::activated;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("BATCH_TO_SPACE_ND", |n| n.direct(BatchToSpace)),
    ("BITCAST", |n| n.direct(Bitcast { dtype: n.attr("dtype")?, regroups: true })),
    ("BROADCAST_ARGS", |n| n.direct(BroadcastShapes)),
    ("BROADCAST_TO", |n| n.direct(Expand { mutual: false })),
    ("CONCATENATION", concatenate),
    ("DEPTH_TO_SPACE", |n| n.direct(DepthToSpace(blocks(n)?))),
    ("EXPAND_DIMS", |n| n.direct(Unsqueeze)),
    ("FILL", |n| n.direct(Fill)),
    ("MIRROR_PAD", mirror),
    ("PACK", |n| n.direct(Stack { axis: n.attr("axis")? })),
    ("PAD PADV2", |n| pad(n, PadMode::Constant)),
    ("RANGE", |n| n.direct(Range { strict: true, accumulates: true, ..Range::default() })),
    ("RANK", |n| n.direct(Rank)),
    ("RESHAPE", |n| n.direct(Reshape { zero_copies: false })),
    ("REVERSE_SEQUENCE", reverse_sequence),
    ("REVERSE_V2", |n| n.direct(Reverse)),
    ("SHAPE", |n| n.direct(Shape::whole(n.attr("dtype")?))),
    ("SLICE", |n| n.direct(SliceBySize)),
    ("SPACE_TO_BATCH_ND", |n| n.direct(SpaceToBatch)),
    ("SPACE_TO_DEPTH", |n| n.direct(SpaceToDepth(blocks(n)?))),
    ("SPLIT", |n| split(n, &[n.input(1)?, n.input(0)?])),
    ("SPLIT_V", |n| split(n, &[n.input(0)?, n.input(2)?, n.input(1)?])),
    ("SQUEEZE", squeeze),
    ("STRIDED_SLICE", strided_slice),
    ("TILE", |n| n.direct(Tile)),
    ("TRANSPOSE", |n| n.direct(Transpose)),
    ("UNPACK", |n| n.direct(Unstack { axis: n.attr("axis")?, parts: n.output_count() })),
    ("ZEROS_LIKE", |n| n.direct(FillLike::Zeros)),
];

fn concatenate(n: &Node) -> OpResult<Ports> {
    let axis = n.scalar(n.attr::<i64>("axis")?);
    activated(n, n.emit(Concat, [axis].into_iter().chain(n.inputs()?)))
}

fn blocks(n: &Node) -> OpResult<Blocks> {
    Ok(Blocks { size: n.attr("block_size")?, layout: Layout::ChannelsLast, by_channel: false })
}

fn mirror(n: &Node) -> OpResult<Ports> {
    let modes = [("REFLECT", PadMode::ReflectOnce), ("SYMMETRIC", PadMode::SymmetricOnce)];
    pad(n, n.choice("mode", &modes)?)
}

fn pad(n: &Node, mode: PadMode) -> OpResult<Ports> {
    let operands = [n.input(0)?, n.emit(RefuseCrops, [n.input(1)?])];
    Ok(vec![n.emit(Pad { mode }, operands.into_iter().chain(n.optional(2)))])
}

fn reverse_sequence(n: &Node) -> OpResult<Ports> {
    n.direct(ReverseSequence { batch_axis: n.attr("batch_dim")?, time_axis: n.attr("seq_dim")? })
}

fn split(n: &Node, operands: &[Port]) -> OpResult<Ports> {
    let parts = n.output_count();
    Ok(n.emit_many(Split { parts, uneven: false }, operands.iter().copied(), parts))
}

fn squeeze(n: &Node) -> OpResult<Ports> {
    let axes = Some(n.attr::<Vec<i64>>("squeeze_dims")?).filter(|axes| !axes.is_empty());
    Ok(vec![n.emit(Squeeze, [Some(n.input(0)?), axes.map(|axes| n.ints(&axes))])])
}

fn strided_slice(n: &Node) -> OpResult<Ports> {
    let [x, starts, mut ends, steps] = n.first_inputs()?;
    if n.attr("offset")? {
        ends = n.emit(Binary::Add, [starts, ends]);
    }
    Ok(vec![n.emit(StridedSlice { masks: n.slice_masks()? }, [x, starts, ends, steps])])
}
