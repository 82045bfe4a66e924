//! Nodes, subgraphs and functions, from a file to a graph and back.

use expect_test::expect;
use graphpass::{Effects, Fact};
use ndtensor::DType;

use super::*;
use crate::{Error, LoadOptions};

fn branches(then: proto::Graph, otherwise: proto::Graph) -> Vec<proto::Attribute> {
    vec![graph_attr("else_branch", otherwise), graph_attr("then_branch", then)]
}

fn function(name: &str, inputs: &str, node: Vec<proto::Node>, outputs: &str) -> proto::Function {
    let (input, output) = (names(inputs), names(outputs));
    proto::Function {
        name: name.into(),
        domain: "local".into(),
        input,
        output,
        node,
        ..Default::default()
    }
}

#[test]
fn captures_pass_through_each_level_and_are_reversed() {
    let inner = branches(graph("", vec![plain("t = Add v x")], "t"), graph("", vec![], "z"));
    let body = graph("i go v", vec![node("w = If go", inner)], "go w");
    let main = graph("n x z", vec![node("y = Loop n _ x", vec![graph_attr("body", body)])], "y");
    let model = load(&file(main)).unwrap();

    let graph = model.graph();
    let looped = graph.results()[0].node;
    assert!(matches!(graph.op(looped).role(), Role::Loop { carried: 1 }));
    let inputs = graph.inputs(looped).iter().map(|port| port.map(|port| graph.port_name(port)));
    assert_eq!(inputs.map(Option::unwrap_or_default).collect::<Vec<_>>(), names("n _ x z x"));
    expect!["n x z: y = Loop n  x {i go v: w = If go {: z_1 = Identity z; give z_1} {: t = Add v x; give t}; go_1 = Identity go; give go_1 w}; give y"]
        .assert_eq(&text(&written(&model).graph));
}

#[test]
fn captures_of_an_unknown_op_are_counted_and_not_written() {
    let body = graph("a", vec![plain("b = Mul a k")], "b");
    let main = graph("x k", vec![node("y = local.Map x", vec![graph_attr("f", body)])], "y");
    let model = load(&file(main)).unwrap();
    let op = model.graph().op(model.graph().results()[0].node);
    assert_eq!((crate::captured_inputs(op, 2), op.effects()), (1, Effects::Writes));
    expect!["x k: y = Map x {a: b = Mul a k; give b}; give y"]
        .assert_eq(&text(&written(&model).graph));
}

#[test]
fn calls_bind_attributes_and_leave_out_inputs() {
    let axis = proto::Attribute {
        name: "axis".into(),
        ref_attr_name: "along".into(),
        ..Default::default()
    };
    let nodes = vec![plain("c = Clip a low"), node("r = Softmax c", vec![axis])];
    let mut callee = function("F", "a low", nodes, "r a");
    callee.attribute_proto = vec![int_attr("along", 1)];
    let calls = vec![node("p = local.F x m", vec![int_attr("along", 2)]), plain("y q = local.F p")];
    let model = load(&proto::Model { functions: vec![callee], ..file(graph("x m", calls, "y q")) });
    expect!["x m: c = Clip x m; p = Softmax c axis=2; c_1 = Clip p; y = Softmax c_1 axis=1; q = Identity p; give y q"]
        .assert_eq(&text(&written(&model.unwrap()).graph));
}

#[test]
fn recursion_and_doubling_functions_are_refused() {
    let main = || file(graph("x", vec![plain("y = local.F0 x")], "y"));
    let functions = vec![function("F0", "a", vec![plain("b = local.F0 a")], "b")];
    assert!(matches!(load(&proto::Model { functions, ..main() }), Err(Error::TooDeep { .. })));

    let doubling = (0..40).map(|level| {
        let calls = ["b = local.F{} a", "c = local.F{} b"];
        let calls = calls.map(|call| plain(&call.replace("{}", &(level + 1).to_string())));
        function(&format!("F{level}"), "a", calls.to_vec(), "c")
    });
    let bytes = proto::Model { functions: doubling.collect(), ..main() }.encode_to_vec();
    let loaded = Model::from_bytes_with(bytes, &LoadOptions::new().max_expansion(1 << 20));
    assert!(matches!(loaded, Err(Error::TooLarge { .. })));
}

#[test]
fn nodes_may_be_out_of_order_but_not_circular_or_dangling() {
    let load =
        |nodes: &[&str]| load(&file(graph("x", nodes.iter().map(|n| plain(n)).collect(), "y")));
    let sorted = written(&load(&["y = Neg h", "h = Abs x"]).unwrap());
    assert_eq!(text(&sorted.graph), "x: h = Abs x; y = Neg h; give y");
    let refusal = |nodes| load(nodes).unwrap_err().to_string();
    assert!(refusal(&["y = Neg h", "h = Abs y"]).contains("cycle"));
    assert_eq!(refusal(&["y = Neg h"]), "node `y` (Neg): it reads `h`, which nothing produces");
    assert_eq!(refusal(&["y = Neg x", "y = Abs x"]), "two tensors are named `y`");
}

#[test]
fn only_known_attributes_earn_a_role() {
    let role = |attrs| {
        let model = load(&file(graph("x", vec![node("y = Flatten x", attrs)], "y"))).unwrap();
        model.graph().op(model.graph().results()[0].node).role()
    };
    assert!(matches!(role(vec![int_attr("axis", 2)]), Role::Flatten { axis: 2 }));
    assert!(matches!(role(vec![int_attr("axis", 2), int_attr("novel", 1)]), Role::Opaque));
}

#[test]
fn a_body_hands_no_input_straight_on() {
    let mut body = graph("i go", vec![], "go i");
    for input in &mut body.input {
        input.value_type = crate::types::type_of(&Fact::of_dtype(DType::I64)).into();
    }
    let main = graph("n", vec![node("y = Loop n _", vec![graph_attr("body", body)])], "y");
    let written = text(&written(&load(&file(main)).unwrap()).graph);
    assert!(written.contains("go_1 = Identity go; i_1 = Identity i; give go_1 i_1"), "{written}");
}
