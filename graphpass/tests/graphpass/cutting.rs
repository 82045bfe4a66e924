//! Copying the part of a graph that a request needs.

use graphpass::{Cut, Graph, NamedOp, Operator, Port, Role};

use crate::support::{assert_graph, parse};

fn model() -> Graph<NamedOp> {
    parse(
        "x = Input; z = Input; a = Sin(x); b = Neg(a); c = Add(b, z); log = Log(x)
         u = Unstack(x); sum = Add(u:0, u:1); one = int64[] 1; rate = Default(one)",
    )
}

fn port(graph: &Graph<NamedOp>, name: &str) -> Port {
    graph.find_tensor(name).unwrap()
}

fn parameters(graph: &Graph<NamedOp>) -> Vec<&str> {
    graph.parameters().iter().map(|&node| graph.name(node)).collect()
}

#[test]
fn only_what_fetches_and_targets_reach_is_copied() {
    let graph = model();
    let cut = Cut::new().fetch("out", port(&graph, "b")).target(port(&graph, "log").node);
    let part = graph.cut(&cut).unwrap();
    assert_graph(
        &part,
        "x = Input; a = Sin(x); b = Neg(a); log = Log(x); results out = b; targets log",
    );
}

#[test]
fn any_tensor_can_be_fed_and_missing_feeds_come_last() {
    let graph = model();
    let part =
        graph.cut(&Cut::new().feed(port(&graph, "b")).fetch("c", port(&graph, "c"))).unwrap();
    assert_eq!(parameters(&part), ["b", "z"]);
    assert!(matches!(part.op(part.parameters()[0]).role(), Role::Parameter));
    assert_eq!((part.len(), part.find("a")), (3, None));
}

#[test]
fn the_producer_of_a_fed_tensor_still_gives_its_other_outputs() {
    let graph = model();
    let cut = Cut::new().feed(port(&graph, "u:1")).fetch("sum", port(&graph, "sum"));
    let part = graph.cut(&cut).unwrap();
    let inputs = [port(&part, "u:0"), part.parameters()[0].into()];
    assert_eq!(part.inputs(port(&part, "sum").node), inputs.map(Some));
    assert_ne!(inputs[0], inputs[1]);
}

#[test]
fn a_default_is_a_parameter_only_on_request() {
    let graph = model();
    let cut = Cut::new().fetch("rate", port(&graph, "rate"));
    assert!(graph.cut(&cut).unwrap().parameters().is_empty());
    assert_eq!(parameters(&graph.cut(&cut.keep_defaults_open()).unwrap()), ["rate"]);
}

#[test]
fn tensor_names_are_copied() {
    let mut graph = model();
    graph.name_tensor("hidden", port(&graph, "a")).unwrap();
    let part = graph.cut(&Cut::new().fetch("b", port(&graph, "b"))).unwrap();
    assert_eq!(part.find_named_tensor("hidden"), Some(port(&part, "a")));
}

#[test]
fn bad_requests_are_refused() {
    let graph = model();
    let (a, refusal) = (port(&graph, "a"), |cut| graph.cut(&cut).unwrap_err().to_string());
    assert_eq!(refusal(Cut::new().feed(a).feed(a)), "the tensor `a:0` is fed twice");
    assert_eq!(
        refusal(Cut::new().fetch("y", a.node.port(1))),
        "`a` (Sin) has 1 output(s), but output 1 is used"
    );
}
