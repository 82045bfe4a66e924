//! Building, editing, validating and printing a graph.

use std::collections::{BTreeMap, BTreeSet};

use graphpass::{Graph, Inlet, NodeId};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::ops::op;
use crate::support::parse;

#[test]
fn names_are_unique_and_come_free_again() {
    let mut graph = Graph::new();
    let [first, second] = [(); 2].map(|()| graph.add("x", op("Input"), &[]));
    assert_eq!([graph.name(first), graph.name(second)], ["x", "x_1"]);
    let refusal = graph.try_add("x", op("Input"), &[]).unwrap_err();
    assert_eq!(refusal.to_string(), "two nodes are named `x`");
    graph.remove(first);
    graph.rename(second, "x");
    assert_eq!((graph.find("x"), graph.find("x_1")), (Some(second), None));
    assert_eq!(graph.find_tensor("x:2"), Some(second.port(2)));
}

#[test]
fn validation_says_what_is_wrong() {
    for (text, message) in [
        ("x = Input; y = Add(x)", "input 1 of `y` (Add) is not connected"),
        ("x = Input; y = Neg(x:1)", "`x` (Input) has 1 output(s), but output 1 is used"),
        (
            "a = Neg(b); b = Read(^a)",
            "the graph has a cycle through `a` that is not a loop's back edge",
        ),
        ("m = Merge(_, _)", "`m` (Merge) has no input"),
        (
            "f = Call() { a = Input; results a }",
            "`f` (Call) needs body 0 to take 0 value(s) and give 1, but it takes 1 and gives 1",
        ),
        (
            "f = Call() { a = Neg(_); results a }",
            "in the body of `f`: input 0 of `a` (Neg) is not connected",
        ),
    ] {
        assert_eq!(parse(text).validate().unwrap_err().to_string(), message);
    }
}

#[test]
fn the_text_form_shows_edges_bodies_and_the_boundary() {
    let graph = parse(
        "m = Merge(_, s:1, ^f); x = Input; s = Switch(x, x); f = Call(x) { a = Input; results a }
         results m:1; targets f",
    );
    let expected = "\
x = Input()
s = Switch(x, x)
f = Call{bodies: [@f]}(x) {
    a = Input()
    parameters: a
    results: a
}
m = Merge(_, s:1, ^f)
parameters: x
results: m:1
targets: f
";
    assert_eq!(graph.to_string(), expected);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Both ends of every edge agree with plain sets of edges, after any edits.
    #[test]
    fn edges_match_a_naive_twin(edits in prop::collection::vec([0..7_usize, 0..5, 0..5, 0..3], 0..80)) {
        let mut graph = Graph::new();
        let mut nodes: [NodeId; 5] = std::array::from_fn(|_| graph.add("n", (), &[]));
        let (mut data, mut controls) = (BTreeMap::new(), BTreeSet::new());
        for [kind, a, b, slot] in edits {
            let (from, to) = (nodes[a], nodes[b]);
            let (port, inlet) = (from.port(slot % 2), Inlet { node: to, slot });
            match kind {
                0 | 1 => {
                    graph.set_input(to, slot, port);
                    data.insert(inlet, port);
                }
                2 | 3 => {
                    graph.add_control(from, to);
                    controls.insert((from, to));
                }
                4 => prop_assert_eq!(graph.remove_control(from, to), controls.remove(&(from, to))),
                5 => {
                    graph.move_uses(port, to.into());
                    let moved = data.iter_mut().filter(|(inlet, old)| **old == port && inlet.node != to);
                    moved.for_each(|(_, old)| *old = to.into());
                }
                _ => {
                    graph.remove(from);
                    nodes[a] = graph.add("n", (), &[]);
                    data.retain(|inlet, port| inlet.node != from && port.node != from);
                    controls.retain(|edge| edge.0 != from && edge.1 != from);
                }
            }
        }
        let leaving = nodes.iter().flat_map(|&node| graph.data_outputs(node));
        let mut leaving: Vec<_> = leaving.map(|(port, inlet)| (inlet, port)).collect();
        leaving.sort_unstable();
        prop_assert_eq!(leaving, Vec::from_iter(data.clone()));
        for to in nodes {
            for slot in 0..3 {
                prop_assert_eq!(graph.input(to, slot), data.get(&Inlet { node: to, slot }).copied());
            }
            for from in nodes {
                let count = |ends: &[NodeId], end| ends.iter().filter(|&&node| node == end).count();
                let ends = [count(graph.control_inputs(to), from), count(graph.control_outputs(from), to)];
                prop_assert_eq!(ends, [usize::from(controls.contains(&(from, to))); 2]);
            }
        }
    }
}
