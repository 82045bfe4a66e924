//! Constants, branches and loops.

use graphpass::{Body, Operator, Role};
use ops::control::{BatchedScan, Loop, Scan, Sweep};
use runtime::control::If;
use runtime::{OpResult, bail, ensure};
use tensorill_onnx::declared_result;

use super::{Follow, Keep, Node, Ports, Table};
use crate::structure::structural;

pub const RULES: Table = &[
    ("Constant", Keep, super::narrow::constant),
    ("Identity", Follow, structural),
    ("If", Keep, branch),
    ("Loop", Keep, repeat),
    ("Scan", Keep, scan),
];

fn branch(n: &Node) -> OpResult<Ports> {
    n.with_bodies(If { takes_one_bool: true }, &[n.attr("then_branch")?, n.attr("else_branch")?])
}

fn repeat(n: &Node) -> OpResult<Ports> {
    let Role::Loop { carried } = n.op().role() else { return structural(n) };
    let body: &Body = n.attr("body")?;
    let scanned = (carried..n.output_count()).map(|output| declared_result(body, output + 1));
    n.with_bodies(Loop { carried, scanned: scanned.collect() }, &[body])
}

fn scan(n: &Node) -> OpResult<Ports> {
    let is_batched = n.version() < 9;
    let (body, scanned): (&Body, usize) = (n.attr("body")?, n.attr("num_scan_inputs")?);
    let others = n.attr_or("__captures", 0)? + usize::from(is_batched) + scanned;
    let states = n.input_count().checked_sub(others).filter(|&states| states <= n.output_count());
    let (Some(states), 1..) = (states, scanned) else {
        bail!("its inputs and outputs do not fit 'num_scan_inputs' = {scanned}");
    };
    let directions = if is_batched { "directions" } else { "scan_input_directions" };
    let outputs = n.output_count() - states;
    let op = Scan {
        states,
        inputs: sweeps(n, "scan_input_axes", directions, scanned)?,
        outputs: sweeps(n, "scan_output_axes", "scan_output_directions", outputs)?,
        declared: (states..n.output_count()).map(|output| declared_result(body, output)).collect(),
    };
    if !is_batched {
        return n.with_bodies(op, &[body]);
    }
    let is_valid = op.inputs.iter().chain(&op.outputs).all(|sweep| sweep.axis == 0);
    ensure!(is_valid, "this version has no axes");
    n.with_bodies(BatchedScan(op), &[body])
}

fn sweeps(n: &Node, axes: &str, directions: &str, count: usize) -> OpResult<Vec<Sweep>> {
    let list = |name| {
        let entries: Vec<i64> = n.attr_or(name, vec![0; count])?;
        ensure!(entries.len() == count, "the attribute '{name}' must have {count} entries");
        Ok(entries)
    };
    let sweep = |(axis, direction)| Sweep { axis, is_reversed: direction != 0 };
    Ok(list(axes)?.into_iter().zip(list(directions)?).map(sweep).collect())
}
