//! The ops that give a graph its structure. Their roles say all there is to them, in any format.

use graphpass::{Operator, Port, Role};
use runtime::control::{Call, Forward};
use runtime::{Kind, OpResult, bail};

use crate::node::{Node, Ports};

/// Lowers a structural op, and declines any other.
pub fn lower_by_role(n: &Node) -> OpResult<Option<Ports>> {
    let steer = |kind, outputs| OpResult::Ok(n.add(kind, vec![Some(carried(n, 0)?)], outputs));
    let outputs = match n.op().role() {
        Role::Parameter => bail!("it needs a value, and nothing can feed it here"),
        Role::Constant(tensor) => vec![n.constant(tensor)],
        Role::ParameterWithDefault | Role::LoopCond => vec![n.input(0)?],
        Role::Identity => identity(n)?,
        Role::NoOp => n.add(Kind::NoOp, Vec::new(), 0),
        Role::ControlTrigger => n.add(Kind::ControlTrigger, Vec::new(), 0),
        Role::Switch => n.add(Kind::Switch, vec![Some(carried(n, 0)?), Some(n.input(1)?)], 2),
        Role::Merge => {
            // A loop's back edge is still missing, and is connected at the end.
            let inputs = (0..n.input_count()).map(|slot| carried(n, slot).ok());
            n.add(Kind::Merge, inputs.collect(), 2)
        }
        Role::Enter { frame, is_constant } => steer(Kind::Enter { frame, is_constant }, 1)?,
        Role::Exit => steer(Kind::Exit, 1)?,
        Role::NextIteration => steer(Kind::NextIteration, 1)?,
        Role::Call => {
            let mut bodies = n.op().attrs().flat_map(|(_, value)| value.bodies());
            let Some(function) = bodies.next() else { bail!("its function is missing") };
            n.with_bodies(Call, &[function])?
        }
        _ => return Ok(None),
    };
    n.ignore_all();
    Ok(Some(outputs))
}

/// The table entry of a structural op. It is only reached if the format withheld the op's role,
/// which it does when it cannot read an attribute.
#[cfg(any(feature = "onnx", feature = "tensorflow", feature = "tflite"))]
pub fn structural(n: &Node) -> OpResult<Ports> {
    bail!("this form of the op is not supported: {}", n.op())
}

/// An input that the op hands on: still a reference, if the op is one that forwards references.
fn carried(n: &Node, slot: usize) -> OpResult<Port> {
    if n.op().yields_reference() { n.reference(slot) } else { n.input(slot) }
}

fn identity(n: &Node) -> OpResult<Ports> {
    let inputs = (0..n.input_count()).map(|slot| carried(n, slot)).collect::<OpResult<Ports>>()?;
    // If one input is dead, all outputs are.
    let is_coupled = inputs.len() > 1 && n.may_be_dead();
    Ok(if is_coupled { n.emit_many(Forward, inputs, n.input_count()) } else { inputs })
}
