//! Control flow, variables, tables and random numbers.

use std::sync::Arc;

use graphpass::{Attr, Body, NamedOp};
use ndtensor::DType;
use ops::elementwise::Cast;
use ops::movement::Reshape;
use ops::state::{Assign, Dereference, Handle, Variable};
use ops_extra::random::{Categorical, Distribution, RandomFloats};
use ops_extra::table::{self, Layout, OnTable, OpenTable};
use runtime::control::{Case, If, While};
use runtime::{Dims, OpResult, bail, ensure};

use super::{Node, Ports, Table};
use crate::environment::Environment;
use crate::random::fresh_key;
use crate::structure::structural;

pub const RULES: Table = &[
    ("ASSIGN_VARIABLE", |n| n.direct(Assign::Replace { keeps_shape: false })),
    ("CALL_ONCE STABLEHLO_COMPOSITE", structural),
    ("HASHTABLE", open_table),
    ("HASHTABLE_FIND", find),
    ("HASHTABLE_IMPORT", |n| n.direct(OnTable::Fill)),
    ("HASHTABLE_SIZE", table_size),
    ("IF", branch),
    ("MULTINOMIAL", categorical),
    ("RANDOM_STANDARD_NORMAL", |n| floats(n, Distribution::Normal)),
    ("RANDOM_UNIFORM", |n| floats(n, Distribution::Uniform)),
    ("READ_VARIABLE", |n| n.direct(Dereference)),
    ("STABLEHLO_CASE", case),
    ("VAR_HANDLE", handle),
    ("WHILE", |n| n.with_bodies(While, &[n.attr("cond")?, n.attr("body")?])),
];

fn branch(n: &Node) -> OpResult<Ports> {
    n.with_bodies(If { takes_one_bool: true }, &[n.attr("then_branch")?, n.attr("else_branch")?])
}

fn case(n: &Node) -> OpResult<Ports> {
    n.with_bodies(Case, &n.attr::<Vec<Body>>("branches")?.iter().collect::<Vec<_>>())
}

/// The session's variable that a `VAR_HANDLE` stands for.
pub fn variable_of(environment: &Environment, op: &NamedOp) -> OpResult<Arc<Variable>> {
    let [container, name] = ["container", "shared_name"]
        .map(|name| op.attr(name).and_then(Attr::as_str).unwrap_or_default());
    let Some(dtype) = op.attr("dtype").and_then(Attr::as_dtype) else {
        bail!("nothing assigns a value of a supported dtype to the variable");
    };
    let key = format!("variable {container:?} {name}");
    environment.resources.get_or_create(&key, || Variable::new(name, dtype))
}

fn handle(n: &Node) -> OpResult<Ports> {
    n.ignore(&["container", "shared_name", "dtype", "shape"]);
    n.direct(Handle(variable_of(n.environment(), n.op())?))
}

fn open_table(n: &Node) -> OpResult<Ports> {
    let (key, value) = (n.attr("key_dtype")?, n.attr("value_dtype")?);
    let layout = Layout { key, value, value_shape: Dims::new(), is_mutable: false };
    let name = format!("table {}", n.attr::<i64>("table_id")?);
    let table =
        n.environment().resources.get_or_create(&name, || table::Table::new(layout.clone()))?;
    ensure!(table.layout == layout, "{name} already has other dtypes");
    n.direct(OpenTable::Shared(table))
}

fn find(n: &Node) -> OpResult<Ports> {
    let [table, keys, default] = n.first_inputs()?;
    let default = n.emit(Reshape { zero_copies: false }, [default, n.ints(&[])]);
    Ok(vec![n.emit(OnTable::Find, [table, keys, default])])
}

fn table_size(n: &Node) -> OpResult<Ports> {
    let size = n.emit(OnTable::Size, [n.input(0)?]);
    Ok(vec![n.emit(Reshape { zero_copies: false }, [size, n.ints(&[1])])])
}

/// A key, a counter, and then the node's inputs.
fn draw_operands(n: &Node) -> OpResult<Ports> {
    let seed = [n.attr::<i64>("seed")? as u64, n.attr::<i64>("seed2")? as u64];
    Ok([fresh_key(n, (seed != [0, 0]).then_some(seed))?.to_vec(), n.inputs()?].concat())
}

fn floats(n: &Node, distribution: Distribution) -> OpResult<Ports> {
    Ok(vec![n.emit(RandomFloats { distribution, dtype: Some(DType::F32) }, draw_operands(n)?)])
}

fn categorical(n: &Node) -> OpResult<Ports> {
    Ok(vec![n.emit(Cast(n.attr("dtype")?), [n.emit(Categorical, draw_operands(n)?)])])
}
