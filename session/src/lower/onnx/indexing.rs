//! Reading and writing by index.

use super::operands::axis;
use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::gather::Gather;
use crate::ops::indexing::{Bounds, Indexing};

pub(super) const RULES: Table = &[
    ("Gather", |n| gather(n, Indexing::Axis { batch_dims: 0 })),
    ("GatherElements", |n| gather(n, Indexing::Elements)),
    ("GatherND", gather_by_tuples),
];

fn gather(n: &Node<'_>, indexing: Indexing) -> OpResult<Ports> {
    let gather = Gather { indexing, bounds: Bounds::FromEnd };
    Ok(vec![n.emit(gather, [n.input(0)?, n.input(1)?, axis(n, 0)?])])
}

fn gather_by_tuples(n: &Node<'_>) -> OpResult<Ports> {
    let indexing = Indexing::Tuples { batch_dims: n.attr_or("batch_dims", 0)? };
    n.direct(Gather { indexing, bounds: Bounds::FromEnd })
}
