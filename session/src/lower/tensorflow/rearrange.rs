//! Joining, cutting, padding and reordering.

use graphpass::{Port, SliceMasks};

use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::concat::{Concat, Split, Stack, Unstack};
use crate::ops::pad::{Pad, PadMode, RefuseCrops};
use crate::ops::slice::{SliceBySize, StridedSlice};
use crate::ops::transpose::Transpose;

pub(super) const RULES: Table = &[
    ("Concat", |n| n.direct(Concat)),
    ("ConcatV2", concat_with_axis_last),
    ("MirrorPad", |n| pad(n, n.choice("mode", MIRRORS)?)),
    ("Pack", |n| n.direct(Stack { axis: n.attr("axis")? })),
    ("Pad", |n| pad(n, PadMode::Constant)),
    ("PadV2", |n| pad(n, PadMode::Constant)),
    ("Slice", slice),
    ("Split", |n| split(n, &[n.input(1)?, n.input(0)?])),
    ("SplitV", |n| split(n, &[n.input(0)?, n.input(2)?, n.input(1)?])),
    ("StridedSlice", |n| n.direct(strided_slice(n)?)),
    ("Transpose", |n| n.direct(Transpose)),
    ("Unpack", |n| n.direct(Unstack { axis: n.attr("axis")?, parts: n.attr("num")? })),
];

const MIRRORS: &[(&str, PadMode)] =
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
