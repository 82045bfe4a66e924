//! Ops that pass a tensor on, at most after a look at it.

use graphpass::Dim;
use ops::control::{EnsureFinite, EnsureShape};
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("CheckNumerics CheckNumericsV2", check_numerics),
    ("DebugGradientIdentity DeepCopy GuaranteeConst PreventGradient Snapshot StopGradient", pass),
    ("EnsureShape", ensure_shape),
];

/// A tensor is copied when it is written to, so no op has to copy one beforehand.
fn pass(n: &Node) -> OpResult<Ports> {
    n.ignore(&["message"]);
    Ok(vec![n.input(0)?])
}

fn check_numerics(n: &Node) -> OpResult<Ports> {
    n.direct(EnsureFinite { message: String::from_utf8_lossy(n.attr("message")?).into_owned() })
}

fn ensure_shape(n: &Node) -> OpResult<Ports> {
    match n.attr::<Option<&[Dim]>>("shape")? {
        Some(dims) => n.direct(EnsureShape { dims: dims.to_vec() }),
        None => pass(n),
    }
}
