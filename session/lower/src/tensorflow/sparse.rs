//! Sparse and ragged tensors.

use graphpass::Port;
use ndtensor::{ByteString, DType};
use ops::elementwise::{Binary, CastLike, Compare, Unary};
use ops::index::{Bounds, Combine, Gather, Indexing, NonZero, Scatter};
use ops::movement::{Expand, FillLike};
use ops::state::list::items::ListOf;
use ops_extra::sparse::arithmetic::{Align, SparseProduct, SparseReduce};
use ops_extra::sparse::boxed::{BoxRows, Unbox};
use ops_extra::sparse::groups::SparseSoftmax;
use ops_extra::sparse::ragged::{
    Partition, RaggedGather, RaggedRange, RaggedToDense, RaggedToSparse,
};
use ops_extra::sparse::rearrange::{
    FillEmptyRows, Reorder, SparseConcat, SparseReshape, SparseSlice, SparseSplit, ToDense,
};
use ops_extra::text::cross::{Cross, Form};
use runtime::{OpResult, bail, ensure};

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("RaggedCross", ragged_cross),
    ("RaggedFillEmptyRows SparseFillEmptyRows", |n| n.direct(FillEmptyRows)),
    ("RaggedGather", ragged_gather),
    ("RaggedRange", |n| n.direct(RaggedRange(n.attr("Tsplits")?))),
    ("RaggedTensorFromVariant", unbox),
    ("RaggedTensorToSparse", |n| n.direct(RaggedToSparse(n.attr("RAGGED_RANK")?))),
    ("RaggedTensorToTensor", ragged_to_dense),
    ("RaggedTensorToVariant", to_box),
    ("SparseAdd", add),
    ("SparseConcat", concat),
    ("SparseCross SparseCrossV2", cross),
    ("SparseDenseCwiseAdd", |n| with_dense(n, Binary::Add)),
    ("SparseDenseCwiseDiv", |n| with_dense(n, Binary::Div)),
    ("SparseDenseCwiseMul", |n| with_dense(n, Binary::Mul)),
    ("SparseReduceMax", |n| reduce_to_dense(n, Combine::Max)),
    ("SparseReduceMaxSparse", |n| reduce(n, Combine::Max)),
    ("SparseReduceSum", |n| reduce_to_dense(n, Combine::Add)),
    ("SparseReduceSumSparse", |n| reduce(n, Combine::Add)),
    ("SparseReorder", |n| n.direct(Reorder)),
    ("SparseReshape", |n| n.direct(SparseReshape)),
    ("SparseSlice", |n| n.direct(SparseSlice)),
    ("SparseSparseMaximum", |n| with_sparse(n, Binary::Max)),
    ("SparseSparseMinimum", |n| with_sparse(n, Binary::Min)),
    ("SparseSoftmax", |n| n.direct(SparseSoftmax)),
    ("SparseSplit", split),
    ("SparseTensorDenseAdd", add_to_dense),
    ("SparseTensorDenseMatMul", product),
    ("SparseToDense", |n| n.direct(ToDense { checks_order: n.attr("validate_indices")? })),
];

const TUPLES: Indexing = Indexing::Tuples { batch_dims: 0 };
const AT_POINTS: Gather = Gather { indexing: TUPLES, bounds: Bounds::Strict };

/// The columns of ports that are given row by row.
pub fn regroup(ports: &[Port], width: usize) -> impl Iterator<Item = Port> {
    (0..width).flat_map(move |column| ports.iter().copied().skip(column).step_by(width))
}

fn concat(n: &Node) -> OpResult<Ports> {
    let inputs = n.inputs()?;
    Ok(n.emit_many(SparseConcat(n.attr("concat_dim")?), regroup(&inputs, inputs.len() / 3), 3))
}

fn split(n: &Node) -> OpResult<Ports> {
    let [axis, coordinates, values, shape] = n.first_inputs()?;
    let kernel = SparseSplit(n.attr("num_split")?);
    Ok(regroup(&n.emit_many(kernel, [coordinates, values, shape, axis], n.output_count()), 3)
        .collect())
}

fn reduce(n: &Node, combine: Combine) -> OpResult<Ports> {
    Ok(n.emit_many(SparseReduce { combine, keeps_dims: n.attr("keep_dims")? }, n.inputs()?, 3))
}

fn reduce_to_dense(n: &Node, combine: Combine) -> OpResult<Ports> {
    let sparse = reduce(n, combine)?;
    let zero = n.emit(CastLike, [n.scalar(0), sparse[1]]);
    Ok(vec![n.emit(ToDense { checks_order: false }, [sparse[0], sparse[2], sparse[1], zero])])
}

fn with_dense(n: &Node, op: Binary) -> OpResult<Ports> {
    let [coordinates, values, shape, dense] = n.first_inputs()?;
    let dense = n.emit(Expand { mutual: false }, [dense, shape]);
    Ok(vec![n.emit(op, [values, n.emit(AT_POINTS, [dense, coordinates])])])
}

fn with_sparse(n: &Node, op: Binary) -> OpResult<Ports> {
    let aligned = n.emit_many(Align, n.first_inputs::<6>()?, 3);
    Ok(vec![aligned[0], n.emit(op, [aligned[1], aligned[2]])])
}

/// A sum of two entries is dropped if it is below the threshold. An entry that only one has stays.
fn add(n: &Node) -> OpResult<Ports> {
    let [left, _, shape, right, _, _, threshold] = n.first_inputs()?;
    let sum = with_sparse(n, Binary::Add)?;
    let marks = |slot| n.emit(FillLike::Ones, [n.optional(slot)]);
    let present = n.emit_many(Align, [left, marks(1), shape, right, marks(4), shape], 3);
    let is_shared = n.emit(CastLike, [n.emit(Binary::Mul, [present[1], present[2]]), threshold]);
    let least = n.emit(Binary::Mul, [is_shared, threshold]);
    let is_small = n.emit(Compare::Less, [n.emit(Unary::Abs, [sum[1]]), least]);
    let kept = n.emit(NonZero, [n.emit(Compare::Equal, [is_small, n.scalar(false)])]);
    Ok(vec![n.emit(AT_POINTS, [sum[0], kept]), n.emit(AT_POINTS, [sum[1], kept]), shape])
}

fn add_to_dense(n: &Node) -> OpResult<Ports> {
    let [coordinates, values, _, dense] = n.first_inputs()?;
    let add = Scatter { indexing: TUPLES, bounds: Bounds::Strict, combine: Combine::Add };
    Ok(vec![n.emit(add, [dense, coordinates, values])])
}

fn product(n: &Node) -> OpResult<Ports> {
    let transposes = [n.attr("adjoint_a")?, n.attr("adjoint_b")?];
    let mut inputs = n.first_inputs::<4>()?;
    if n.attr::<DType>("T")?.is_complex() {
        for (slot, _) in [1, 3].into_iter().zip(transposes).filter(|&(_, is_adjoint)| is_adjoint) {
            inputs[slot] = n.emit(Unary::Conj, [inputs[slot]]);
        }
    }
    Ok(vec![n.emit(SparseProduct { transposes }, inputs)])
}

fn hashing(n: &Node, out_type: &str) -> OpResult<Option<(u64, u64)>> {
    let buckets = Some(n.attr_or("num_buckets", 0i64)?).filter(|&buckets| buckets > 0);
    let hashing = (n.attr_or("hash_key", 0i64)? as u64, buckets.unwrap_or(i64::MAX) as u64);
    // TensorFlow picks its kernel by the type of the result, whatever the flag says.
    n.ignore(&["hashed_output"]);
    Ok((n.attr_or(out_type, DType::String)? != DType::String).then_some(hashing))
}

fn cross(n: &Node) -> OpResult<Ports> {
    n.ignore(&["sparse_types", "dense_types", "internal_type"]);
    let (mut inputs, count) = (n.inputs()?, n.attr::<usize>("N")?);
    let given = inputs.pop_if(|_| n.op().name() == "SparseCrossV2");
    let separator = given.unwrap_or_else(|| n.scalar(ByteString::from("_X_")));
    let Some((sparse, dense)) = inputs.split_at_checked(count.saturating_mul(3)) else {
        bail!("it has too few inputs")
    };
    let forms = [vec![Form::Sparse; count], vec![Form::Dense; dense.len()]].concat();
    let operands =
        [separator].into_iter().chain(regroup(sparse, count)).chain(dense.iter().copied());
    Ok(n.emit_many(Cross { forms, hashing: hashing(n, "out_type")?, splits: None }, operands, 3))
}

fn ragged_cross(n: &Node) -> OpResult<Ports> {
    n.ignore(&["ragged_values_types", "ragged_splits_types", "sparse_values_types", "dense_types"]);
    n.ignore(&["Nsparse"]);
    let order: &[u8] = n.attr("input_order")?;
    let [ragged, sparse, dense] =
        b"RSD".map(|kind| order.iter().filter(|&&other| other == kind).count());
    let inputs = n.inputs()?;
    let fits =
        ragged + sparse + dense == order.len() && 2 * ragged + 3 * sparse + dense == inputs.len();
    ensure!(fits, "its input order does not describe its inputs");
    let mut ragged_parts = regroup(&inputs[..2 * ragged], ragged);
    let mut sparse_parts = regroup(&inputs[2 * ragged..][..3 * sparse], sparse);
    let mut dense_parts = inputs[2 * ragged + 3 * sparse..].iter().copied();
    let (mut forms, mut operands) = (Vec::new(), vec![n.scalar(ByteString::from("_X_"))]);
    for kind in order {
        let (form, parts, count): (_, &mut dyn Iterator<Item = Port>, _) = match kind {
            b'R' => (Form::Ragged, &mut ragged_parts, 2),
            b'S' => (Form::Sparse, &mut sparse_parts, 3),
            _ => (Form::Dense, &mut dense_parts, 1),
        };
        forms.push(form);
        operands.extend(parts.take(count));
    }
    let splits = Some(n.attr("out_row_splits_type")?);
    Ok(n.emit_many(Cross { forms, hashing: hashing(n, "out_values_type")?, splits }, operands, 2))
}

fn to_box(n: &Node) -> OpResult<Ports> {
    n.ignore(&["RAGGED_RANK"]);
    if n.attr("batched_input")? { n.direct(BoxRows) } else { n.direct(ListOf) }
}

fn unbox(n: &Node) -> OpResult<Ports> {
    // The boxes themselves tell it.
    n.ignore(&["input_ragged_rank"]);
    let levels = n.attr("output_ragged_rank")?;
    n.direct(Unbox { levels, splits: n.attr("Tsplits")?, values: n.attr("Tvalues")? })
}

fn ragged_gather(n: &Node) -> OpResult<Ports> {
    n.ignore(&["OUTPUT_RAGGED_RANK"]);
    n.direct(RaggedGather(n.attr("PARAMS_RAGGED_RANK")?))
}

fn ragged_to_dense(n: &Node) -> OpResult<Ports> {
    n.ignore(&["num_row_partition_tensors"]);
    let partition = |name: Vec<u8>| match &name[..] {
        b"FIRST_DIM_SIZE" => Ok(Partition::Count),
        b"ROW_SPLITS" => Ok(Partition::Splits),
        b"VALUE_ROWIDS" => Ok(Partition::Ids),
        other => bail!("the partition {} is not supported", other.escape_ascii()),
    };
    let names: Vec<Vec<u8>> = n.attr("row_partition_types")?;
    n.direct(RaggedToDense(names.into_iter().map(partition).collect::<OpResult<_>>()?))
}
