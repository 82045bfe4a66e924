//! Reductions and scans.

use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::reduce::{Reduce, Reduction};

pub(super) const RULES: Table = &[
    ("ReduceL1", |n| reduce(n, Reduction::L1)),
    ("ReduceL2", |n| reduce(n, Reduction::L2)),
    ("ReduceLogSum", |n| reduce(n, Reduction::LogSum)),
    ("ReduceLogSumExp", |n| reduce(n, Reduction::LogSumExp)),
    ("ReduceMax", |n| reduce(n, Reduction::Max)),
    ("ReduceMean", |n| reduce(n, Reduction::Mean)),
    ("ReduceMin", |n| reduce(n, Reduction::Min)),
    ("ReduceProd", |n| reduce(n, Reduction::Prod)),
    ("ReduceSum", |n| reduce(n, Reduction::Sum)),
    ("ReduceSumSquare", |n| reduce(n, Reduction::SumSquare)),
];

/// The axes were an attribute before they became an input.
fn reduce(n: &Node<'_>, op: Reduction) -> OpResult<Ports> {
    let empty_is_all = !n.attr_or("noop_with_empty_axes", false)?;
    let listed = n.optional_attr::<Vec<i64>>("axes")?.map(|axes| n.ints(&axes));
    let axes = listed.or(n.optional(1)).or_else(|| (!empty_is_all).then(|| n.ints(&[])));
    let kernel = Reduce { op, keep_dims: n.attr_or("keepdims", true)?, empty_is_all };
    Ok(vec![n.emit(kernel, [Some(n.input(0)?), axes])])
}
