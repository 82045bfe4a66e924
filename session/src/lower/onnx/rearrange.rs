//! Joining, cutting, padding and reordering.

use super::operands::{axis, list, optional_list};
use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::concat::{Concat, Split};
use crate::ops::pad::{Pad, PadMode, PairPads};
use crate::ops::shape::Rank;
use crate::ops::slice::Slice;
use crate::ops::transpose::Transpose;

pub(super) const RULES: Table = &[
    ("Concat", concat),
    ("Pad", pad),
    ("Slice", slice),
    ("Split", split),
    ("Transpose", transpose),
];

fn concat(n: &Node<'_>) -> OpResult<Ports> {
    let axis = n.scalar(n.attr::<i64>("axis")?);
    Ok(vec![n.emit(Concat, [axis].into_iter().chain(n.inputs()?))])
}

fn pad(n: &Node<'_>) -> OpResult<Ports> {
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

fn slice(n: &Node<'_>) -> OpResult<Ports> {
    let required = [n.input(0)?, list(n, "starts", 1, 10)?, list(n, "ends", 2, 10)?];
    let optional = [optional_list(n, "axes", 3, 10)?, n.optional(4)];
    Ok(vec![n.emit(Slice, required.map(Some).into_iter().chain(optional))])
}

fn split(n: &Node<'_>) -> OpResult<Ports> {
    let parts = n.output_count();
    n.require("num_outputs", parts)?;
    let operands = [Some(n.input(0)?), Some(axis(n, 0)?), optional_list(n, "split", 1, 13)?];
    Ok(n.emit_many(Split { parts, uneven: n.version() >= 18 }, operands, parts))
}

fn transpose(n: &Node<'_>) -> OpResult<Ports> {
    let perm = n.optional_attr::<Vec<i64>>("perm")?.map(|perm| n.ints(&perm));
    Ok(vec![n.emit(Transpose, [Some(n.input(0)?), perm])])
}
