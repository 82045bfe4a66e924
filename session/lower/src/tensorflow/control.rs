//! Constants, placeholders, both kinds of control flow, and assertions.

use graphpass::Body;
use ops::control::Assert;
use runtime::OpResult;
use runtime::control::{Case, If, While};

use super::{Node, Ports, Table};
use crate::structure::structural;

pub const RULES: Table = &[
    ("Assert", |n| n.direct(Assert { summarize: n.attr("summarize")? })),
    ("Case StatelessCase", case),
    ("Const", super::quantize::constant),
    ("ControlTrigger Enter Exit Identity IdentityN LoopCond Merge NextIteration NoOp", structural),
    ("If StatelessIf", branch),
    ("PartitionedCall Placeholder PlaceholderV2 PlaceholderWithDefault RefEnter", structural),
    ("RefExit RefIdentity RefMerge RefNextIteration RefSwitch StatefulPartitionedCall", structural),
    ("StatelessWhile While", repeat),
    ("Switch", structural),
];

/// What these say of the results, the bodies say too.
const DECLARATIONS: &[&str] = &["Tin", "Tout", "T", "output_shapes", "parallel_iterations"];

fn branch(n: &Node) -> OpResult<Ports> {
    n.ignore(DECLARATIONS);
    n.with_bodies(If { takes_one_bool: false }, &[n.attr("then_branch")?, n.attr("else_branch")?])
}

fn case(n: &Node) -> OpResult<Ports> {
    n.ignore(DECLARATIONS);
    let branches: Vec<Body> = n.attr("branches")?;
    n.with_bodies(Case, &branches.iter().collect::<Vec<_>>())
}

fn repeat(n: &Node) -> OpResult<Ports> {
    n.ignore(DECLARATIONS);
    n.with_bodies(While, &[n.attr("cond")?, n.attr("body")?])
}
