//! Reading and writing by index.

use ops::index::{
    Bounds, Combine, Gather, Indexing, InvertPermutation, NonZero, OneHot, Partition, Scatter,
    Stitch, Unravel,
};
use ops::movement::FillLike;
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("DynamicPartition", partition),
    ("DynamicStitch ParallelDynamicStitch", |n| n.direct(Stitch)),
    ("Gather GatherV2", gather),
    ("GatherNd", |n| n.direct(Gather { indexing: TUPLES, bounds: bounds(n)? })),
    ("InplaceAdd", |n| update_rows(n, Combine::Add)),
    ("InplaceSub", |n| update_rows(n, Combine::Sub)),
    ("InplaceUpdate", |n| update_rows(n, Combine::Replace)),
    ("InvertPermutation", |n| n.direct(InvertPermutation)),
    ("OneHot", |n| n.direct(OneHot { axis: n.attr("axis")?, wraps: false })),
    ("ScatterNd", scatter_into_zeros),
    ("ScatterNdNonAliasingAdd TensorScatterAdd", |n| n.direct(scatter(n, Combine::Add)?)),
    ("TensorScatterMax", |n| n.direct(scatter(n, Combine::Max)?)),
    ("TensorScatterMin", |n| n.direct(scatter(n, Combine::Min)?)),
    ("TensorScatterSub", |n| n.direct(scatter(n, Combine::Sub)?)),
    ("TensorScatterUpdate", |n| n.direct(scatter(n, Combine::Replace)?)),
    ("UnravelIndex", |n| n.direct(Unravel)),
    ("Where", |n| n.direct(NonZero)),
];

const TUPLES: Indexing = Indexing::Tuples { batch_dims: 0 };

fn gather(n: &Node) -> OpResult<Ports> {
    // TensorFlow checks the indices whatever this says.
    n.ignore(&["validate_indices"]);
    let indexing = Indexing::Axis { batch_dims: n.attr_or("batch_dims", 0)? };
    n.direct(Gather { indexing, bounds: Bounds::Strict })
}

pub fn bounds(n: &Node) -> OpResult<Bounds> {
    use Bounds::{Skip, Strict};
    let policies = [("", Strict), ("DEFAULT", Strict), ("ERROR", Strict), ("IGNORE", Skip)];
    n.choice("bad_indices_policy", &policies)
}

pub fn scatter(n: &Node, combine: Combine) -> OpResult<Scatter> {
    Ok(Scatter { indexing: TUPLES, bounds: bounds(n)?, combine })
}

fn scatter_into_zeros(n: &Node) -> OpResult<Ports> {
    let [indices, updates, shape] = n.first_inputs()?;
    let zeros = n.emit(FillLike::Zeros, [updates, shape]);
    Ok(vec![n.emit(scatter(n, Combine::Add)?, [zeros, indices, updates])])
}

fn update_rows(n: &Node, combine: Combine) -> OpResult<Ports> {
    n.direct(Scatter { bounds: Bounds::FromEnd, ..Scatter::rows(combine) })
}

fn partition(n: &Node) -> OpResult<Ports> {
    n.ignore(&["num_partitions"]);
    n.direct(Partition { parts: n.output_count() })
}
