//! Reductions and scans.

use ndtensor::DType;
use ops::reduce::{Accumulation, ArgExtreme, Cumulative, Hardmax, Reduce, Reduction};
use runtime::OpResult;

use super::operands::axis;
use super::{Follow, Keep, Node, Ports, Table, Widen};

pub const RULES: Table = &[
    ("ArgMax", Keep, |n| arg_extreme(n, true)),
    ("ArgMin", Keep, |n| arg_extreme(n, false)),
    ("CumProd", Keep, |n| cumulative(n, Accumulation::Prod)),
    ("CumSum", Widen, |n| cumulative(n, Accumulation::Sum)),
    ("Hardmax", Keep, hardmax),
    ("LogCumSumExp", Keep, log_cumulative_sum_exp),
    ("ReduceL1", Widen, |n| reduce(n, Reduction::L1)),
    ("ReduceL2", Widen, |n| reduce(n, Reduction::L2)),
    ("ReduceLogSum", Widen, |n| reduce(n, Reduction::LogSum)),
    ("ReduceLogSumExp", Widen, |n| reduce(n, Reduction::LogSumExp)),
    ("ReduceMax", Follow, |n| reduce(n, Reduction::Max)),
    ("ReduceMean", Widen, |n| reduce(n, Reduction::Mean)),
    ("ReduceMin", Follow, |n| reduce(n, Reduction::Min)),
    ("ReduceProd", Widen, |n| reduce(n, Reduction::Prod)),
    ("ReduceSum", Widen, |n| reduce(n, Reduction::Sum)),
    ("ReduceSumSquare", Widen, |n| reduce(n, Reduction::SumSquare)),
];

/// The axes were an attribute before they became an input.
fn reduce(n: &Node, op: Reduction) -> OpResult<Ports> {
    let empty_is_all = !n.attr_or("noop_with_empty_axes", false)?;
    let listed = n.optional_attr::<Vec<i64>>("axes")?.map(|axes| n.ints(&axes));
    let axes = listed.or(n.optional(1)).or_else(|| (!empty_is_all).then(|| n.ints(&[])));
    let keep_dims = n.attr_or("keepdims", true)?;
    let op = Reduce { op, keep_dims, empty_is_all, empty_mean_is_zero: true };
    Ok(vec![n.emit(op, [Some(n.input(0)?), axes])])
}

fn arg_extreme(n: &Node, largest: bool) -> OpResult<Ports> {
    let (last, keep_dims) = (n.attr_or("select_last_index", false)?, n.attr_or("keepdims", true)?);
    let op = ArgExtreme { largest, last, keep_dims, dtype: DType::I64 };
    Ok(vec![n.emit(op, [n.input(0)?, axis(n, 0)?])])
}

fn hardmax(n: &Node) -> OpResult<Ports> {
    let spans_trailing_axes = n.version() < 13;
    let axis = n.attr_or("axis", if spans_trailing_axes { 1 } else { -1 })?;
    n.direct(Hardmax { axis, spans_trailing_axes })
}

fn cumulative(n: &Node, op: Accumulation) -> OpResult<Ports> {
    let (exclusive, reverse) = (n.attr_or("exclusive", false)?, n.attr_or("reverse", false)?);
    n.direct(Cumulative { op, exclusive, reverse })
}

fn log_cumulative_sum_exp(n: &Node) -> OpResult<Ports> {
    let op = Cumulative { op: Accumulation::LogSumExp, exclusive: false, reverse: false };
    Ok(vec![n.emit(op, [n.input(0)?, axis(n, 0)?])])
}
