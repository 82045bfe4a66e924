//! Numbers that were attributes in early op sets and are inputs in later ones.

use graphpass::Port;
use runtime::{Fault, OpResult};

use super::Node;

/// A list of integers that is the attribute `name` before version `since`, and then input `slot`.
pub fn optional_list(n: &Node, name: &str, slot: usize, since: i64) -> OpResult<Option<Port>> {
    if n.version() >= since {
        return Ok(n.optional(slot));
    }
    Ok(n.optional_attr::<Vec<i64>>(name)?.map(|values| n.ints(&values)))
}

/// As [`optional_list`], for one that must be there.
pub fn list(n: &Node, name: &str, slot: usize, since: i64) -> OpResult<Port> {
    optional_list(n, name, slot, since)?
        .ok_or_else(|| Fault::new(format_args!("'{name}' is missing")))
}

/// The attribute `axis`, as an operand.
pub fn axis(n: &Node, default: i64) -> OpResult<Port> {
    Ok(n.scalar(n.attr_or("axis", default)?))
}
