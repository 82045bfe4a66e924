//! Reading and writing by index.

use crate::exec::OpResult;
use crate::lower::{Node, Ports, Table};
use crate::ops::gather::Gather;
use crate::ops::indexing::{Bounds, Indexing};

pub(super) const RULES: Table = &[
    ("Gather", gather),
    ("GatherNd", |n| n.direct(Gather { indexing: TUPLES, bounds: bounds(n)? })),
    ("GatherV2", gather),
];

const TUPLES: Indexing = Indexing::Tuples { batch_dims: 0 };

fn gather(n: &Node<'_>) -> OpResult<Ports> {
    // TensorFlow checks the indices whatever this says.
    n.ignore(&["validate_indices"]);
    let indexing = Indexing::Axis { batch_dims: n.attr_or("batch_dims", 0)? };
    n.direct(Gather { indexing, bounds: Bounds::Strict })
}

pub(super) fn bounds(n: &Node<'_>) -> OpResult<Bounds> {
    use Bounds::{Skip, Strict};
    let policies = [("", Strict), ("DEFAULT", Strict), ("ERROR", Strict), ("IGNORE", Skip)];
    n.choice("bad_indices_policy", &policies)
}
