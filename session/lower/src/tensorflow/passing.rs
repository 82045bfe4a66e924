//! Ops that pass a tensor on, at most after a look at it.

use graphpass::Dim;
use ops::control::{EnsureFinite, EnsureShape};
use runtime::OpResult;

use super::Table;
use crate::{Node, Ports};

pub(super) const RULES: Table = &[
    ("CheckNumerics", check_numerics),
    ("CheckNumericsV2", check_numerics),
    ("DebugGradientIdentity", pass),
    ("DeepCopy", pass),
    ("EnsureShape", ensure_shape),
    ("GuaranteeConst", pass),
    ("PreventGradient", pass),
    ("Snapshot", pass),
    ("StopGradient", pass),
];

/// A tensor is copied when it is written to, so no op has to copy one beforehand.
fn pass(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(&["message"]);
    Ok(vec![n.input(0)?])
}

fn check_numerics(n: &Node<'_>) -> OpResult<Ports> {
    n.direct(EnsureFinite { message: String::from_utf8_lossy(n.attr("message")?).into_owned() })
}

fn ensure_shape(n: &Node<'_>) -> OpResult<Ports> {
    match n.attr::<Option<&[Dim]>>("shape")? {
        Some(dims) => n.direct(EnsureShape { dims: dims.to_vec() }),
        None => pass(n),
    }
}
