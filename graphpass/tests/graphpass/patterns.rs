//! Patterns, and the public rewrites that go with them.

use graphpass::pattern::{Pattern, constant, op, variables};
use graphpass::{NamedOp, PassManager};

use crate::support::{assert_graph, ops, parse};

fn matches(pattern: &Pattern, text: &str) -> bool {
    let graph = parse(&format!("p = Input; q = Input; {text}; results y"));
    pattern.at(&graph, graph.find("y").unwrap()).is_some()
}

#[test]
fn a_pattern_matches_its_formula_and_no_other() {
    let [a, b] = variables();
    for (pattern, text, expected) in [
        (a - b, "y = Sub(p, q)", true),
        (a - a, "y = Sub(p, q)", false),
        (a - 1.0, "c = int64[] 1; y = Sub(c, p)", false),
        (1.0 - a, "c = int64[] 1; y = Sub(c, p)", true),
        (a * 0.1, "c = float32[] 0.1; y = Mul(c, p)", true),
        (a * 0.5, "c = int32[] 0; y = Mul(p, c)", false),
        (a * 2.0, "c = float32[1] 2; y = Mul(p, c)", false),
        (a * constant(b), "c = float32[1] 2; y = Mul(p, c)", true),
        (a * constant(b), "y = Mul(p, q)", false),
        // The first order of the product binds `a` wrongly, which only the sine shows.
        (op("Sin", a) + a * b, "s = Sin(q); m = Mul(p, q); y = Add(s, m)", true),
        (a * b + op("Sin", a), "s = Sin(q); m = Mul(p, q); y = Add(s, m)", true),
        (-op("Switch", (a, b)), "s = Switch(p, q); y = Neg(s:1)", false),
        (op("Log", a), "y = Log(p, q)", false),
        (op("Log", (a, b)), "y = Log(p, _)", false),
        (-a + -a, "n = Neg(p); y = Add(n, n)", false),
        ((-a).shared() + (-a).shared(), "n = Neg(p); y = Add(n, n)", true),
    ] {
        assert_eq!(matches(&pattern, text), expected, "{text}");
    }
}

/// Tries a rewrite of `y`, with or without a dialect.
#[track_caller]
fn check(has_dialect: bool, new: &str, before: &str, after: &str) {
    let mut graph = parse(&format!("x = Input; p = Input; {before}"));
    let (mut manager, mut is_done) = (PassManager::<NamedOp>::new().with_validation(true), false);
    if has_dialect {
        manager = manager.with_dialect(&ops::Toy);
    }
    let mut manager = manager.node_fn("rewrite", |graph, node, context| {
        if graph.name(node) == "y" && !std::mem::replace(&mut is_done, true) {
            let (kind, input) = new.split_once(' ').unwrap();
            let input = graph.find_tensor(input).unwrap();
            match kind {
                "value" => context.replace_with_value(graph, node.into(), input),
                _ => context.replace_with_op(graph, node, ops::op(kind), &[input]),
            };
        }
        Ok(())
    });
    manager.run(&mut graph).unwrap();
    assert_graph(&graph, &format!("x = Input; p = Input; {after}"));
}

#[test]
fn a_new_op_waits_for_all_that_the_old_ones_did() {
    for (before, after) in [
        ("a = Neg(x); b = Neg(a); y = Add(b, p)", "y = Sin(x)"),
        ("c = Assert(p); a = Neg(x, ^c); y = Neg(a)", "c = Assert(p); y = Sin(x, ^c)"),
        ("a = Log(x); b = Neg(a); y = Neg(b)", "a = Log(x); y = Sin(x, ^a)"),
        ("a = Neg(x); y = Neg(a); c = Log(p, ^a)", "a = Neg(x); y = Sin(x); c = Log(p, ^a)"),
        (
            "s = Switch(p, p); i = Identity(s:1); a = Neg(i); y = Add(x, a)",
            "s = Switch(p, p); i = Identity(s:1); y = Sin(x, ^i)",
        ),
    ] {
        check(false, "Sin x", &format!("{before}; results y"), &format!("{after}; results y"));
    }
}

#[test]
fn a_rewrite_that_cannot_be_made_safe_changes_nothing() {
    for (new, text) in [
        ("Sin x", "s = Switch(p, p); y = Add(x, s:1); results y"),
        ("Sin x", "y = Merge(x, p); results y"),
        ("Sin x", "y = Unstack(x); results y:1"),
        ("value x", "y = Unstack(x); results y, y:1"),
        ("value x", "c = Assert(p); y = Neg(x, ^c); results y"),
        ("value x", "c = Assert(p); y = Neg(x, ^c); m = Merge(y); results m"),
        ("Sin v", "v = Variable; a = Neg(v); w = Assign(v, x, ^a); y = Neg(a, ^w); results y"),
    ] {
        check(false, new, text, text);
    }
}

#[test]
fn a_dialect_supplies_the_identities_that_control_edges_need() {
    let before = "s = Switch(p, p); y = Add(x, s:1); results y";
    let after =
        "s = Switch(p, p); s/anchor_1 = Identity(s:1); y = Identity(x, ^s/anchor_1); results y";
    check(true, "value x", before, after);
}
