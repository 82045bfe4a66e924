//! Constants, placeholders, both kinds of control flow, and assertions.

use graphpass::Body;
use ops::control::Assert;
use runtime::OpResult;
use runtime::control::{Case, If, While};

use super::Table;
use crate::structure::structural;
use crate::{Node, Ports};

pub(super) const RULES: Table = &[
    ("Assert", |n| n.direct(Assert { summarize: n.attr("summarize")? })),
    ("Case", case),
    ("Const", super::quantize::constant),
    ("ControlTrigger", structural),
    ("Enter", structural),
    ("Exit", structural),
    ("Identity", structural),
    ("IdentityN", structural),
    ("If", branch),
    ("LoopCond", structural),
    ("Merge", structural),
    ("NextIteration", structural),
    ("NoOp", structural),
    ("PartitionedCall", structural),
    ("Placeholder", structural),
    ("PlaceholderV2", structural),
    ("PlaceholderWithDefault", structural),
    ("RefEnter", structural),
    ("RefExit", structural),
    ("RefIdentity", structural),
    ("RefMerge", structural),
    ("RefNextIteration", structural),
    ("RefSwitch", structural),
    ("StatefulPartitionedCall", structural),
    ("StatelessCase", case),
    ("StatelessIf", branch),
    ("StatelessWhile", repeat),
    ("Switch", structural),
    ("While", repeat),
];

/// What these say of the results, the bodies say too.
const DECLARATIONS: &[&str] = &["Tin", "Tout", "T", "output_shapes", "parallel_iterations"];

fn branch(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(DECLARATIONS);
    n.with_bodies(If { takes_one_bool: false }, &[n.attr("then_branch")?, n.attr("else_branch")?])
}

fn case(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(DECLARATIONS);
    let branches: Vec<Body> = n.attr("branches")?;
    n.with_bodies(Case, &branches.iter().collect::<Vec<_>>())
}

fn repeat(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(DECLARATIONS);
    n.with_bodies(While, &[n.attr("cond")?, n.attr("body")?])
}
