//! The passes on switches, merges and control edges.

use graphpass::passes::*;

use super::pass;

#[test]
fn prune_keeps_what_the_boundary_reaches() {
    pass(Prune).turns(
        "x = Input; idle = Input; a = Log(x); b = Log(x); c = Log(x); y = Sin(x, ^a)
         results y; targets b",
        "x = Input; idle = Input; a = Log(x); b = Log(x); y = Sin(x, ^a); results y; targets b",
    );
}

#[test]
fn identities_go_and_hand_on_their_control_edges() {
    let mut pass = pass(RemoveIdentities);
    pass.turns(
        "x = Input; a = Identity(x); b = Default(a); y = Sin(b); z = Identity(y); results z",
        "x = Input; y = Sin(x); results y",
    );
    pass.turns(
        "x = Input; log = Log(x); a = Identity(x, ^log); y = Sin(a); results y",
        "x = Input; log = Log(x); y = Sin(x, ^log); results y",
    );
}

#[test]
fn identities_that_mean_something_stay() {
    let mut pass = pass(RemoveIdentities);
    pass.keeps(
        "p = Input; s = Switch(p, p); side = Identity(s:1); c = int64[] 1 (^side); results c",
    );
    pass.keeps(
        "x = Input; v = Variable; old = Identity(v); set = Assign(v, x, ^old); y = Neg(old, ^set)
         results y",
    );
    pass.keeps("x = Input; log = Log(x); a = Identity(x, ^log); m = Merge(a); results m");
}

#[test]
fn a_switch_is_redundant_through_other_nodes_and_negations() {
    pass(RemoveRedundantSwitches).and_prune().turns(
        "x = Input; p = Input; outer = Switch(x, p); a = Sin(outer:1)
         q = Not(p); inner = Switch(a, q); live = Neg(inner:0); dead = Log(inner:1)
         m = Merge(dead, live, outer:0); results m",
        "x = Input; p = Input; outer = Switch(x, p); a = Sin(outer:1); live = Neg(a)
         m = Merge(live, outer:0); results m",
    );
}

#[test]
fn a_switch_stays_if_its_removal_could_show() {
    let mut pass = pass(RemoveRedundantSwitches);
    // Fetching a dead tensor must still fail.
    pass.keeps("x = Input; p = Input; a = Switch(x, p); b = Switch(a:1, p); y = Sin(b); results y");
    // The predicate changes between the two.
    pass.keeps(
        "x = Input; q = Input; p = Variable; a = Switch(x, p); set = Assign(p, q, ^a)
         b = Switch(a:1, p, ^set); results b:1",
    );
    // Two reads are two predicates.
    pass.keeps("x = Input; p = Read; q = Read; a = Switch(x, p); b = Switch(a:1, q); results b:1");
}

#[test]
fn a_constant_predicate_drops_the_other_branch() {
    let branches = "s = Switch(x, p); a = Sin(s:0); b = Neg(s:1); m = Merge(a, b); results m";
    let mut pass = pass(RemoveDeadBranches).and_prune();
    pass.turns(
        &format!("x = Input; p = bool[] 0; {branches}"),
        "x = Input; a = Sin(x); m = Merge(a); results m",
    );
    pass.turns(
        &format!("x = Input; p = bool[] 1; {branches}, m:1"),
        "x = Input; b = Neg(x); m = Merge(b); m/value_index = int32[] 1 (^m)
         results m, m/value_index",
    );
}

#[test]
fn a_loop_that_never_turns_is_left_whole() {
    pass(RemoveDeadBranches).keeps(
        "x = Input; e = Enter(x); m = Merge(e, next); no = bool[] 0 (^m); c = LoopCond(no)
         s = Switch(m, c); next = NextIteration(s:1); y = Exit(s:0); results y",
    );
}

#[test]
fn merges_without_a_choice_go() {
    let mut pass = pass(SimplifyMerges);
    pass.turns(
        "x = Input; a = Sin(x); m = Merge(_, a); results m, m:1",
        "x = Input; a = Sin(x); m/value_index = int32[] 1 (^a); results a, m/value_index",
    );
    pass.turns(
        "x = Input; p = Input; s = Switch(x, p); m = Merge(s:1, s:0); results m",
        "x = Input; p = Input; results x",
    );
    pass.keeps("x = Input; p = Input; s = Switch(x, p); m = Merge(s:1, s:0); results m:1");
    // A Merge outlives a dead control input, and its consumers would not.
    pass.keeps("x = Input; p = Input; s = Switch(x, p); a = Sin(s); m = Merge(x, ^a); results m");
}

#[test]
fn control_edges_that_carry_nothing_go() {
    let mut pass = pass(RemoveControlEdges);
    pass.turns(
        "x = Input; a = Sin(x); gate = NoOp(^a); y = Neg(x, ^gate); results y",
        "x = Input; y = Neg(x); results y",
    );
    pass.turns(
        "x = Input; log = Log(x); a = Sin(log); y = Neg(a, ^log); results y",
        "x = Input; log = Log(x); a = Sin(log); y = Neg(a); results y",
    );
    pass.turns(
        "x = Input; log = Log(x); gate = NoOp(^log); y = Neg(x, ^gate); results y",
        "x = Input; log = Log(x); y = Neg(x, ^log); results y",
    );
}

#[test]
fn control_edges_that_carry_deadness_a_frame_or_a_check_stay() {
    let mut pass = pass(RemoveControlEdges);
    pass.keeps(
        "x = Input; p = Input; s = Switch(p, p); a = Identity(s); y = Sin(x, ^a); results y",
    );
    pass.keeps("x = Input; check = Assert(x); y = Sin(x, ^check); results y");
    pass.keeps(
        "x = Input; e = Enter(x); m = Merge(e, next); c = int64[] 0 (^m); less = Less(m, c)
         p = LoopCond(less); s = Switch(m, p); next = NextIteration(s:1); y = Exit(s); results y",
    );
}
