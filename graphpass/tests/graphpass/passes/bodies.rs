//! The passes on calls, branches and loops that have bodies.

use graphpass::passes::*;

use super::pass;

const SINE: &str = "{ a = Input; b = Sin(a); results b }";
const NEGATION: &str = "{ a = Input; b = Neg(a); results b }";

#[test]
fn calls_are_inlined_to_any_depth() {
    pass(Inline::new()).turns(
        &format!(
            "x = Input; f = Call(x) {{ a = Input; g = Call(a) {SINE}; results g }}; results f"
        ),
        "x = Input; f/g/b = Sin(x); results f/g/b",
    );
}

#[test]
fn an_inlined_body_keeps_its_place_among_side_effects() {
    pass(Inline::new()).turns(
        "x = Input; first = Log(x); f = Call(x, ^first) { a = Input; log = Log(a); results a
         targets log }; last = Log(x, ^f); results last",
        "x = Input; first = Log(x); f/a = Identity(x, ^first); f/log = Log(f/a)
         f = NoOp(^first, ^f/a, ^f/log); last = Log(x, ^f); results last",
    );
}

#[test]
fn a_constant_selector_picks_its_branch() {
    let mut pass = pass(Inline::new()).and_prune();
    for (op, selector, chosen) in [
        ("If", "bool[] 1", "Sin"),
        ("If", "bool[] 0", "Neg"),
        ("Case", "int32[] 0", "Sin"),
        ("Case", "int32[] 7", "Neg"),
        ("Case", "int32[] -1", "Neg"),
    ] {
        pass.turns(
            &format!("x = Input; p = {selector}; f = {op}(p, x) {SINE} {NEGATION}; results f"),
            &format!("x = Input; f/b = {chosen}(x); results f/b"),
        );
    }
    pass.keeps(&format!("x = Input; p = Input; f = If(p, x) {SINE} {NEGATION}; results f"));
}

#[test]
fn inlining_keeps_to_its_limit() {
    pass(Inline::new().with_max_nodes(3)).turns(
        &format!("x = Input; f = Call(x) {SINE}; g = Call(f) {SINE}; results g"),
        &format!("x = Input; f/b = Sin(x); g = Call(f/b) {SINE}; results g"),
    );
}

#[test]
fn unused_outputs_and_arguments_are_dropped() {
    let mut pass = pass(NarrowBodies);
    let call = |first: &str| {
        format!(
            "x = Input; y = Input
             f = Call(x, y) {{ a = Input; b = Input; c = {first}(a); d = Neg(b); results c, d }}
             results f:1"
        )
    };
    pass.turns(
        &call("Sin"),
        "x = Input; y = Input; f = Call(y) { b = Input; d = Neg(b); results d }; results f",
    );
    pass.keeps(&call("Log"));
}

#[test]
fn a_loop_variable_goes_only_if_no_other_needs_it() {
    pass(NarrowBodies).turns(
        "x = Input; f = While(x, x, x) { a = Input; b = Input; c = Input; p = Not(c); results p } {
         a = Input; b = Input; c = Input; d = Sin(a); results d, b, b }; results f:2",
        "x = Input; f = While(x, x) { b = Input; c = Input; p = Not(c); results p } {
         b = Input; c = Input; results b, b }; results f:1",
    );
}

#[test]
fn a_constant_sinks_into_a_loop_that_never_changes_it() {
    let looped = |body: &str| {
        format!(
            "x = Input; c = int64[] 3; f = While(x, c) {{ a = Input; b = Input; p = Not(a)
             results p }} {{ a = Input; b = Input; {body} }}; results f"
        )
    };
    let mut pass = pass(SinkConstants::new());
    pass.turns(
        &looped("d = Add(a, b); results d, b"),
        &looped("b/value = int64[] 3; d = Add(a, b/value); results d, b"),
    );
    pass.keeps(&looped("d = Add(a, b); results d, d"));
}

#[test]
fn a_large_constant_is_copied_only_where_copies_share_memory() {
    let weights = format!("float32[100] {}", "1 ".repeat(100));
    let branch = |body: &str| {
        format!("p = Input; w = {weights}; f = If(p, w) {{ {body} }} {{ {body} }}; results f")
    };
    let before = branch("a = Input; b = Sin(a); results b");
    pass(SinkConstants::new()).keeps(&before);
    pass(SinkConstants::sharing_memory()).turns(
        &before,
        &branch(&format!("a = Input; a/value = {weights}; b = Sin(a/value); results b")),
    );
}
