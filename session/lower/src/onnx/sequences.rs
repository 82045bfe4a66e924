//! Sequences and optionals.

use graphpass::Body;
use ndtensor::DType;
use ops::state::list::items::{GetItem, InsertItem, ListLength, ListOf, NewList, RemoveItem};
use ops::state::list::optional::{HasValue, Nothing, Unwrap};
use ops::state::list::sequence::{JoinList, MapList, SplitToList};
use runtime::OpResult;

use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("ConcatFromSequence", Keep, join),
    ("Optional", Keep, optional),
    ("OptionalGetElement", Keep, |n| n.direct(Unwrap)),
    ("OptionalHasElement", Keep, |n| n.direct(HasValue)),
    ("SequenceAt", Keep, |n| n.direct(GetItem { wraps: true })),
    ("SequenceConstruct", Keep, |n| n.direct(ListOf)),
    ("SequenceEmpty", Keep, |n| n.direct(NewList(n.element_type("dtype")?.or(Some(DType::F32))))),
    ("SequenceErase", Keep, |n| Ok(vec![n.emit(RemoveItem, [n.optional(0), None, n.optional(1)])])),
    ("SequenceInsert", Keep, |n| n.direct(InsertItem)),
    ("SequenceLength", Keep, |n| n.direct(ListLength(DType::I64))),
    ("SequenceMap", Keep, map),
    ("SplitToSequence", Keep, split),
];

fn join(n: &Node) -> OpResult<Ports> {
    n.direct(JoinList { axis: n.attr("axis")?, is_new_axis: n.attr_or("new_axis", false)? })
}

fn split(n: &Node) -> OpResult<Ports> {
    n.direct(SplitToList { axis: n.attr_or("axis", 0)?, keeps_axis: n.attr_or("keepdims", true)? })
}

fn optional(n: &Node) -> OpResult<Ports> {
    n.ignore(&["type"]);
    n.optional(0).map_or_else(|| n.direct(Nothing), |value| Ok(vec![value]))
}

fn map(n: &Node) -> OpResult<Ports> {
    let body: &Body = n.attr("body")?;
    let mapped = n.input_count().saturating_sub(n.attr_or("__captures", 0)?);
    n.with_bodies(MapList { mapped, results: n.output_count() }, &[body])
}
