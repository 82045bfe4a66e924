//! Reductions, scans and segments.

use ops::elementwise::Binary;
use ops::reduce::{
    Accumulation, ArgExtreme, Cumulative, Fold, Reduce, Reduction, Segment, SegmentOp,
};
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("All Min", |n| reduce(n, Reduction::Min)),
    ("Any Max", |n| reduce(n, Reduction::Max)),
    ("ArgMax", |n| arg_extreme(n, true)),
    ("ArgMin", |n| arg_extreme(n, false)),
    ("Cumprod", |n| cumulative(n, Accumulation::Prod)),
    ("Cumsum", |n| cumulative(n, Accumulation::Sum)),
    ("CumulativeLogsumexp", |n| cumulative(n, Accumulation::LogSumExp)),
    ("EuclideanNorm", |n| reduce(n, Reduction::L2)),
    ("L2Loss", l2_loss),
    ("Mean", |n| reduce(n, Reduction::Mean)),
    ("Prod", |n| reduce(n, Reduction::Prod)),
    ("SegmentMax SegmentMaxV2", |n| segment(n, Fold::Max, true)),
    ("SegmentMean", |n| n.direct(Segment { op: SegmentOp::Mean, is_sorted: true })),
    ("SegmentMin SegmentMinV2", |n| segment(n, Fold::Min, true)),
    ("SegmentProd SegmentProdV2", |n| segment(n, Fold::Prod, true)),
    ("SegmentSum SegmentSumV2", |n| segment(n, Fold::Sum, true)),
    ("SparseSegmentMean SparseSegmentMeanWithNumSegments", |n| sparse_segment(n, SegmentOp::Mean)),
    ("SparseSegmentSqrtN", |n| sparse_segment(n, SegmentOp::SqrtN)),
    ("SparseSegmentSqrtNWithNumSegments", |n| sparse_segment(n, SegmentOp::SqrtN)),
    ("SparseSegmentSum", |n| sparse_segment(n, SegmentOp::Fold(Fold::Sum))),
    ("SparseSegmentSumWithNumSegments", |n| sparse_segment(n, SegmentOp::Fold(Fold::Sum))),
    ("Sum", |n| reduce(n, Reduction::Sum)),
    ("UnsortedSegmentMax", |n| segment(n, Fold::Max, false)),
    ("UnsortedSegmentMin", |n| segment(n, Fold::Min, false)),
    ("UnsortedSegmentProd", |n| segment(n, Fold::Prod, false)),
    ("UnsortedSegmentSum", |n| segment(n, Fold::Sum, false)),
];

fn reduce(n: &Node, op: Reduction) -> OpResult<Ports> {
    n.direct(Reduce { keep_dims: n.attr("keep_dims")?, ..Reduce::new(op) })
}

fn l2_loss(n: &Node) -> OpResult<Ports> {
    let op = Reduce { empty_is_all: true, ..Reduce::new(Reduction::SumSquare) };
    let sum = n.emit(op, [n.input(0)?]);
    Ok(vec![n.emit(Binary::Mul, [sum, n.scalar_like(0.5, sum)])])
}

fn arg_extreme(n: &Node, largest: bool) -> OpResult<Ports> {
    n.direct(ArgExtreme { largest, last: false, keep_dims: false, dtype: n.attr("output_type")? })
}

fn cumulative(n: &Node, op: Accumulation) -> OpResult<Ports> {
    n.direct(Cumulative { op, exclusive: n.attr("exclusive")?, reverse: n.attr("reverse")? })
}

fn segment(n: &Node, fold: Fold, is_sorted: bool) -> OpResult<Ports> {
    n.direct(Segment { op: SegmentOp::Fold(fold), is_sorted })
}

fn sparse_segment(n: &Node, op: SegmentOp) -> OpResult<Ports> {
    n.ignore(&["sparse_gradient"]);
    let [data, rows, ids] = n.first_inputs()?.map(Some);
    Ok(vec![n.emit(Segment { op, is_sorted: true }, [data, ids, n.optional(3), rows])])
}
