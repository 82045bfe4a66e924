//! Sequences and optionals.

use graphpass::Body;
use ndtensor::DType;

use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::list::items::{GetItem, InsertItem, ListLength, ListOf, NewList, RemoveItem};
use crate::ops::list::optional::{HasValue, Nothing, Unwrap};
use crate::ops::list::sequence::{JoinList, MapList, SplitToList};

pub(super) const RULES: Table = &[
    ("ConcatFromSequence", join),
    ("Optional", optional),
    ("OptionalGetElement", |n| n.direct(Unwrap)),
    ("OptionalHasElement", |n| n.direct(HasValue)),
    ("SequenceAt", |n| n.direct(GetItem { wraps: true })),
    ("SequenceConstruct", |n| n.direct(ListOf)),
    ("SequenceEmpty", |n| n.direct(NewList(n.element_type("dtype")?.or(Some(DType::F32))))),
    ("SequenceErase", |n| Ok(vec![n.emit(RemoveItem, [n.optional(0), None, n.optional(1)])])),
    ("SequenceInsert", |n| n.direct(InsertItem)),
    ("SequenceLength", |n| n.direct(ListLength(DType::I64))),
    ("SequenceMap", map),
    ("SplitToSequence", split),
];

fn join(n: &Node<'_>) -> OpResult<Ports> {
    n.direct(JoinList { axis: n.attr("axis")?, is_new_axis: n.attr_or("new_axis", false)? })
}

fn split(n: &Node<'_>) -> OpResult<Ports> {
    n.direct(SplitToList { axis: n.attr_or("axis", 0)?, keeps_axis: n.attr_or("keepdims", true)? })
}

fn optional(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(&["type"]);
    n.optional(0).map_or_else(|| n.direct(Nothing), |value| Ok(vec![value]))
}

fn map(n: &Node<'_>) -> OpResult<Ports> {
    let body: &Body = n.attr("body")?;
    let mapped = n.input_count().saturating_sub(n.attr_or("__captures", 0)?);
    n.direct(MapList { body: n.body(body)?, mapped, results: n.output_count() })
}
