//! Reading and writing by index.

use graphpass::Port;
use ndtensor::DType;
use ops::index::{
    Bounds, Combine, Gather, Indexing, NonZero, OneHot, Overwrite, Scatter, ScatterMean,
};
use ops::movement::{Reshape, Split, Transpose};
use ops::reduce::{TopK, Unique};
use runtime::OpResult;

use super::operands::axis;
use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("Compress", Keep, compress),
    ("Gather", Keep, |n| gather(n, Indexing::Axis { batch_dims: 0 })),
    ("GatherElements", Keep, |n| gather(n, Indexing::Elements)),
    ("GatherND", Keep, gather_by_tuples),
    ("NonZero", Keep, |n| Ok(vec![n.emit(Transpose, [n.emit(NonZero, [n.input(0)?])])])),
    ("OneHot", Keep, one_hot),
    ("Scatter ScatterElements", Keep, |n| scatter(n, Indexing::Elements, Some(axis(n, 0)?))),
    ("ScatterND", Keep, |n| scatter(n, Indexing::Tuples { batch_dims: 0 }, None)),
    ("TensorScatter", Keep, overwrite),
    ("TopK", Keep, top_k),
    ("Unique", Keep, unique),
];

fn gather(n: &Node, indexing: Indexing) -> OpResult<Ports> {
    let gather = Gather { indexing, bounds: Bounds::FromEnd };
    Ok(vec![n.emit(gather, [n.input(0)?, n.input(1)?, axis(n, 0)?])])
}

fn gather_by_tuples(n: &Node) -> OpResult<Ports> {
    let indexing = Indexing::Tuples { batch_dims: n.attr_or("batch_dims", 0)? };
    n.direct(Gather { indexing, bounds: Bounds::FromEnd })
}

fn scatter(n: &Node, indexing: Indexing, axis: Option<Port>) -> OpResult<Ports> {
    let reductions = [
        ("none", Some(Combine::Replace)),
        ("add", Some(Combine::Add)),
        ("mul", Some(Combine::Mul)),
        ("max", Some(Combine::Max)),
        ("min", Some(Combine::Min)),
        ("mean", None),
    ];
    let operands = n.first_inputs::<3>()?.into_iter().chain(axis);
    Ok(vec![match n.choice("reduction", &reductions)? {
        Some(combine) => n.emit(Scatter { indexing, bounds: Bounds::FromEnd, combine }, operands),
        None => n.emit(ScatterMean { indexing }, operands),
    }])
}

fn overwrite(n: &Node) -> OpResult<Ports> {
    let circular = n.choice("mode", &[("linear", false), ("circular", true)])?;
    n.direct(Overwrite { axis: n.attr_or("axis", -2)?, circular })
}

fn flatten(n: &Node, data: Port) -> Port {
    n.emit(Reshape { zero_copies: false }, [data, n.ints(&[-1])])
}

/// Input 0 and its attribute `axis`. Without that attribute, the input is taken as a vector.
fn data_and_axis(n: &Node) -> OpResult<[Port; 2]> {
    let data = n.input(0)?;
    Ok(match n.optional_attr::<i64>("axis")? {
        Some(axis) => [data, n.scalar(axis)],
        None => [flatten(n, data), n.scalar(0i64)],
    })
}

fn compress(n: &Node) -> OpResult<Ports> {
    let [data, axis] = data_and_axis(n)?;
    let indices = flatten(n, n.emit(NonZero, [flatten(n, n.input(1)?)]));
    Ok(vec![n.emit(Gather::STRICT, [data, indices, axis])])
}

fn one_hot(n: &Node) -> OpResult<Ports> {
    let [indices, depth, values] = n.first_inputs()?;
    let off_and_on = n.emit_many(Split { parts: 2, uneven: false }, [values, n.scalar(0i64)], 2);
    let op = OneHot { axis: n.attr_or("axis", -1)?, wraps: n.version() >= 11 };
    Ok(vec![n.emit(op, [indices, depth, off_and_on[1], off_and_on[0]])])
}

fn top_k(n: &Node) -> OpResult<Ports> {
    // Where any order will do, the sorted one does too.
    n.ignore(&["sorted"]);
    let k = if n.version() < 10 { n.scalar(n.attr::<i64>("k")?) } else { n.input(1)? };
    let (axis, largest) = (n.attr_or("axis", -1)?, n.attr_or("largest", true)?);
    Ok(n.emit_many(TopK { axis, largest, index_dtype: DType::I64 }, [n.input(0)?, k], 2))
}

fn unique(n: &Node) -> OpResult<Ports> {
    let sorted = n.attr_or("sorted", true)?;
    let op = Unique { sorted, equal_nans: true, index_dtype: DType::I64 };
    let mut outputs = n.emit_many(op, data_and_axis(n)?, 4);
    // The first occurrences come second here.
    outputs[1..].rotate_right(1);
    outputs.truncate(n.output_count());
    Ok(outputs)
}
