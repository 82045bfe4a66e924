//! Reductions, scans, segments and ranking.

use ndtensor::Tensor;
use ops::reduce::{
    Accumulation, ArgExtreme, Bucketize, Cumulative, Fold, Reduce, Reduction, Segment, SegmentOp,
    TopK, Unique,
};
use runtime::{OpResult, ensure};

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("ARG_MAX", |n| arg_extreme(n, true)),
    ("ARG_MIN", |n| arg_extreme(n, false)),
    ("BUCKETIZE", bucketize),
    ("CUMSUM", cumulative_sum),
    ("MEAN", |n| reduce(n, Reduction::Mean)),
    ("REDUCE_ALL REDUCE_MIN", |n| reduce(n, Reduction::Min)),
    ("REDUCE_ANY REDUCE_MAX", |n| reduce(n, Reduction::Max)),
    ("REDUCE_PROD", |n| reduce(n, Reduction::Prod)),
    ("SEGMENT_SUM", |n| n.direct(Segment { op: SegmentOp::Fold(Fold::Sum), is_sorted: true })),
    ("SUM", |n| reduce(n, Reduction::Sum)),
    ("TOPK_V2", |n| n.direct(TopK { axis: -1, largest: true, index_dtype: n.attr("dtype")? })),
    ("UNIQUE", unique),
    ("UNSORTED_SEGMENT_MAX", |n| unsorted(n, Fold::Max)),
    ("UNSORTED_SEGMENT_MIN", |n| unsorted(n, Fold::Min)),
    ("UNSORTED_SEGMENT_PROD", |n| unsorted(n, Fold::Prod)),
    ("UNSORTED_SEGMENT_SUM", |n| unsorted(n, Fold::Sum)),
];

fn reduce(n: &Node, op: Reduction) -> OpResult<Ports> {
    n.direct(Reduce { keep_dims: n.attr("keep_dims")?, ..Reduce::new(op) })
}

fn arg_extreme(n: &Node, largest: bool) -> OpResult<Ports> {
    n.direct(ArgExtreme { largest, last: false, keep_dims: false, dtype: n.attr("dtype")? })
}

fn bucketize(n: &Node) -> OpResult<Ports> {
    let edges: Vec<f32> = n.attr("boundaries")?;
    ensure!(edges.is_sorted(), "the boundaries are not sorted");
    Ok(vec![n.emit(Bucketize, [n.input(0)?, n.constant(Tensor::vector(edges))])])
}

fn cumulative_sum(n: &Node) -> OpResult<Ports> {
    let (exclusive, reverse) = (n.attr("exclusive")?, n.attr("reverse")?);
    n.direct(Cumulative { op: Accumulation::Sum, exclusive, reverse })
}

fn unique(n: &Node) -> OpResult<Ports> {
    n.direct(Unique { sorted: false, equal_nans: false, index_dtype: n.attr("dtype")? })
}

fn unsorted(n: &Node, fold: Fold) -> OpResult<Ports> {
    n.direct(Segment { op: SegmentOp::Fold(fold), is_sorted: false })
}
