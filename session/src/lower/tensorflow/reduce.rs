//! Reductions, scans and segments.

use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::reduce::{Reduce, Reduction};

pub(super) const RULES: Table = &[
    ("All", |n| reduce(n, Reduction::Min)),
    ("Any", |n| reduce(n, Reduction::Max)),
    ("EuclideanNorm", |n| reduce(n, Reduction::L2)),
    ("Max", |n| reduce(n, Reduction::Max)),
    ("Mean", |n| reduce(n, Reduction::Mean)),
    ("Min", |n| reduce(n, Reduction::Min)),
    ("Prod", |n| reduce(n, Reduction::Prod)),
    ("Sum", |n| reduce(n, Reduction::Sum)),
];

fn reduce(n: &Node<'_>, op: Reduction) -> OpResult<Ports> {
    n.direct(Reduce { op, keep_dims: n.attr("keep_dims")?, empty_is_all: false })
}
