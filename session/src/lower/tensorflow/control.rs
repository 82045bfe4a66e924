//! Constants, placeholders, both kinds of control flow, and assertions.

use graphpass::Body;

use crate::exec::OpResult;
use crate::lower::structure::structural;
use crate::lower::{Node, Ports, Table};
use crate::ops::control::{Assert, Case, If, While};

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
    let then = n.body(n.attr("then_branch")?)?;
    let otherwise = n.body(n.attr("else_branch")?)?;
    n.direct(If { then, otherwise })
}

fn case(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(DECLARATIONS);
    let branches: Vec<Body> = n.attr("branches")?;
    n.direct(Case { branches: branches.iter().map(|body| n.body(body)).collect::<OpResult<_>>()? })
}

fn repeat(n: &Node<'_>) -> OpResult<Ports> {
    n.ignore(DECLARATIONS);
    n.direct(While { condition: n.body(n.attr("cond")?)?, body: n.body(n.attr("body")?)? })
}
