//! Reading and writing by index.

use graphpass::SliceMasks;
use ndtensor::DType;
use ops::elementwise::{Binary, Cast};
use ops::index::{
    Alignment, Bounds, Combine, FromDiagonals, Gather, Indexing, NonZero, OneHot, Scatter,
    SetDiagonals,
};
use ops::movement::{FillLike, Shape, SliceUpdate, StridedSlice};
use ops_extra::sparse::rearrange::ToDense;
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("DYNAMIC_UPDATE_SLICE", update_slice),
    ("EMBEDDING_LOOKUP", |n| Ok(vec![n.emit(Gather::STRICT, [n.input(1)?, n.input(0)?])])),
    ("GATHER", gather),
    ("GATHER_ND", |n| n.direct(Gather { indexing: TUPLES, bounds: Bounds::Strict })),
    ("MATRIX_DIAG", |n| n.direct(FromDiagonals(LEFT))),
    ("MATRIX_SET_DIAG", |n| n.direct(SetDiagonals(LEFT))),
    ("ONE_HOT", |n| n.direct(OneHot { axis: n.attr("axis")?, wraps: false })),
    ("SCATTER_ND", scatter),
    ("SPARSE_TO_DENSE", to_dense),
    ("WHERE", |n| n.direct(NonZero)),
];

const TUPLES: Indexing = Indexing::Tuples { batch_dims: 0 };
const LEFT: Alignment = Alignment { upper_right: false, lower_right: false };

fn gather(n: &Node) -> OpResult<Ports> {
    let op =
        Gather { indexing: Indexing::Axis { batch_dims: n.attr("batch_dims")? }, ..Gather::STRICT };
    Ok(vec![n.emit(op, [n.input(0)?, n.input(1)?, n.scalar(n.attr::<i64>("axis")?)])])
}

fn scatter(n: &Node) -> OpResult<Ports> {
    let [indices, updates, shape] = n.first_inputs()?;
    let op = Scatter { indexing: TUPLES, bounds: Bounds::Strict, combine: Combine::Add };
    Ok(vec![n.emit(op, [n.emit(FillLike::Zeros, [updates, shape]), indices, updates])])
}

fn to_dense(n: &Node) -> OpResult<Ports> {
    // The interpreter takes any order, whatever this says.
    n.ignore(&["validate_indices"]);
    n.direct(ToDense { checks_order: false })
}

/// The starts are moved as far as it takes for the update to fit.
fn update_slice(n: &Node) -> OpResult<Ports> {
    let [x, update, starts] = n.first_inputs()?;
    let [whole, part] = [x, update].map(|x| n.emit(Shape::whole(DType::I64), [x]));
    let latest = n.emit(Binary::Sub, [whole, part]);
    let starts = n.emit(Binary::Min, [n.emit(Cast(DType::I64), [starts]), latest]);
    let starts = n.emit(Binary::Max, [starts, n.scalar(0i64)]);
    let (ends, steps) = (n.emit(Binary::Add, [starts, part]), n.emit(FillLike::Ones, [starts]));
    let op = SliceUpdate(StridedSlice { masks: SliceMasks::default() });
    Ok(vec![n.emit(op, [x, starts, ends, steps, update])])
}
