//! Constants, branches and loops.

use graphpass::{Body, Operator, Role};
use tensorill_onnx::{declared_result, unsupported_constant};

use crate::exec::{Fault, OpResult, bail};
use crate::lower::structure::structural;
use crate::lower::{Node, Ports, Table};
use crate::ops::control::If;
use crate::ops::iterate::{Loop, OneTruth};

pub(super) const RULES: Table =
    &[("Constant", constant), ("Identity", structural), ("If", branch), ("Loop", repeat)];

/// Only a constant that has no tensor comes here.
fn constant(n: &Node<'_>) -> OpResult<Ports> {
    unsupported_constant(n.op()).map_or_else(|| structural(n), |why| Err(Fault::new(why)))
}

fn branch(n: &Node<'_>) -> OpResult<Ports> {
    let mut inputs = n.inputs()?;
    let Some(condition) = inputs.first_mut() else { bail!("it has no condition") };
    *condition = n.emit(OneTruth, [*condition]);
    let then = n.body(n.attr("then_branch")?)?;
    let otherwise = n.body(n.attr("else_branch")?)?;
    Ok(n.emit_many(If { then, otherwise }, inputs, n.output_count()))
}

fn repeat(n: &Node<'_>) -> OpResult<Ports> {
    let Role::Loop { carried } = n.op().role() else { return structural(n) };
    let body: &Body = n.attr("body")?;
    let scanned = (carried..n.output_count()).map(|output| declared_result(body, output + 1));
    n.direct(Loop { body: n.body(body)?, carried, scanned: scanned.collect() })
}
