//! Reference and resource variables, and files.

use std::sync::Arc;

use graphpass::{Attr, Dim, NamedOp};
use ndtensor::DType;
use ops::elementwise::Binary;
use ops::index::{Bounds, Combine, Gather, Indexing, Scatter};
use ops::movement::{Shape, SliceUpdate};
use ops::state::{
    Assign, CountUpTo, Dereference, Handle, IsInitialized, NewVariable, Unreadable, Variable,
};
use runtime::{Op, OpResult, bail};

use super::indexing::scatter;
use super::own_ops::files::ReadFile;
use super::rearrange::strided_slice;
use super::{Node, Ports, Table};
use crate::environment::Environment;

pub const RULES: Table = &[
    ("Assign AssignVariableOp", assign),
    ("AssignAdd AssignAddVariableOp", |n| through(n, Assign::Combine(Binary::Add))),
    ("AssignSub AssignSubVariableOp", |n| through(n, Assign::Combine(Binary::Sub))),
    ("CountUpTo ResourceCountUpTo", |n| through(n, CountUpTo(n.attr("limit")?))),
    ("DestroyResourceOp", destroy),
    ("DestroyTemporaryVariable ReadVariableOp", read),
    ("DisableCopyOnRead", |_| Ok(Ports::new())),
    ("IsVariableInitialized VarIsInitializedOp", |n| through(n, IsInitialized)),
    ("ReadFile", |n| n.direct(ReadFile(n.environment().folder.clone()))),
    ("ResourceGather", gather),
    ("ResourceGatherNd", |n| pick(n, Indexing::Tuples { batch_dims: 0 }, 0)),
    ("ResourceScatterAdd ScatterAdd", |n| rows(n, Combine::Add)),
    ("ResourceScatterDiv ScatterDiv", |n| rows(n, Combine::Div)),
    ("ResourceScatterMax ScatterMax", |n| rows(n, Combine::Max)),
    ("ResourceScatterMin ScatterMin", |n| rows(n, Combine::Min)),
    ("ResourceScatterMul ScatterMul", |n| rows(n, Combine::Mul)),
    ("ResourceScatterNdAdd ScatterNdAdd", |n| tuples(n, Combine::Add)),
    ("ResourceScatterNdMax ScatterNdMax", |n| tuples(n, Combine::Max)),
    ("ResourceScatterNdMin ScatterNdMin", |n| tuples(n, Combine::Min)),
    ("ResourceScatterNdSub ScatterNdSub", |n| tuples(n, Combine::Sub)),
    ("ResourceScatterNdUpdate ScatterNdUpdate", |n| tuples(n, Combine::Replace)),
    ("ResourceScatterSub ScatterSub", |n| rows(n, Combine::Sub)),
    ("ResourceScatterUpdate ScatterUpdate", |n| rows(n, Combine::Replace)),
    ("ResourceStridedSliceAssign StridedSliceAssign", slice),
    ("TemporaryVariable", temporary),
    ("VarHandleOp Variable VariableV2", variable),
    ("VariableShape", shape),
];

/// The shared name that asks for a new resource each time.
const ANONYMOUS: &str = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

/// The name that a node gives its resource, and the key under which the session keeps that.
pub fn resource_name<'a>(kind: &str, op: &'a NamedOp, node: &'a str) -> (&'a str, String) {
    let text = |name| op.attr(name).and_then(Attr::as_str).filter(|text| !text.is_empty());
    let name = text("shared_name").unwrap_or(node);
    (name, format!("{kind} {:?} {name}", text("container").unwrap_or("localhost")))
}

/// The session's variable that a node stands for; none if it makes a new one each time it runs.
pub fn variable_of(env: &Environment, op: &NamedOp, node: &str) -> OpResult<Option<Arc<Variable>>> {
    let (name, key) = resource_name("variable", op, node);
    let Some(dtype) = op.attr("dtype").and_then(Attr::as_dtype) else {
        bail!("a variable of its dtype is not supported");
    };
    let variable = || env.resources.get_or_create(&key, || Variable::new(name, dtype));
    (name != ANONYMOUS).then(variable).transpose()
}

/// Such a variable is refused where it is read, so that a model may hold one that no fetch needs.
fn has_unsupported_dtype(n: &Node) -> bool {
    n.op().attr("dtype").or(n.op().attr("T")).is_some_and(|dtype| dtype.as_dtype().is_none())
}

fn variable(n: &Node) -> OpResult<Ports> {
    n.ignore(&["container", "shared_name", "dtype", "shape", "debug_name", "allowed_devices"]);
    if has_unsupported_dtype(n) {
        return n.direct(Handle(Arc::new(Unreadable)));
    }
    match variable_of(n.environment(), n.op(), n.name())? {
        Some(variable) => n.direct(Handle(variable)),
        None => {
            n.direct(NewVariable { name: n.name().into(), dtype: n.attr("dtype")?, shape: None })
        }
    }
}

fn temporary(n: &Node) -> OpResult<Ports> {
    n.ignore(&["var_name"]);
    let size = |dim: &Dim| usize::try_from(dim.known()?).ok();
    let shape = n.attr::<Option<&[Dim]>>("shape")?.and_then(|dims| dims.iter().map(size).collect());
    n.direct(NewVariable { name: n.name().into(), dtype: n.attr("dtype")?, shape })
}

/// An op that takes the variable itself, and then the node's other inputs.
fn through(n: &Node, op: impl Op) -> OpResult<Ports> {
    // Every change is made under the variable's lock.
    n.ignore(&["use_locking", "Index"]);
    n.optional_attr::<DType>("dtype")?;
    let others = (1..n.input_count()).map(|slot| n.input(slot));
    let inputs = [n.reference(0)].into_iter().chain(others).collect::<OpResult<Ports>>()?;
    Ok(n.emit_many(op, inputs, n.output_count()))
}

fn read(n: &Node) -> OpResult<Ports> {
    n.ignore(&["var_name"]);
    through(n, Dereference)
}

fn shape(n: &Node) -> OpResult<Ports> {
    Ok(vec![n.emit(Shape::whole(n.attr("out_type")?), read(n)?)])
}

fn gather(n: &Node) -> OpResult<Ports> {
    n.ignore(&["validate_indices"]);
    let axis: i64 = n.attr("batch_dims")?;
    pick(n, Indexing::Axis { batch_dims: n.attr("batch_dims")? }, axis)
}

fn pick(n: &Node, indexing: Indexing, axis: i64) -> OpResult<Ports> {
    n.optional_attr::<DType>("dtype")?;
    let [variable, indices] = n.first_inputs()?;
    let value = n.emit(Dereference, [variable, indices]);
    Ok(vec![n.emit(Gather { indexing, bounds: Bounds::Strict }, [value, indices, n.scalar(axis)])])
}

fn assign(n: &Node) -> OpResult<Ports> {
    if has_unsupported_dtype(n) {
        // Nothing can read the value, so nothing need keep it.
        n.ignore_all();
        return (0..n.output_count()).map(|_| n.reference(0)).collect();
    }
    through(n, Assign::Replace { keeps_shape: n.attr_or("validate_shape", false)? })
}

fn rows(n: &Node, combine: Combine) -> OpResult<Ports> {
    through(n, Assign::Scatter(Scatter::rows(combine)))
}

fn tuples(n: &Node, combine: Combine) -> OpResult<Ports> {
    through(n, Assign::Scatter(scatter(n, combine)?))
}

fn slice(n: &Node) -> OpResult<Ports> {
    through(n, Assign::Slice(SliceUpdate(strided_slice(n)?)))
}

fn destroy(n: &Node) -> OpResult<Ports> {
    n.ignore(&["ignore_lookup_error"]);
    through(n, Assign::Clear)
}
