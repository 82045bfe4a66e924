//! Writing graphs back.

use std::sync::Arc;

use expect_test::expect;
use graphpass::{Dialect, Operator};
use tensorill_tensorflow::{DataType, GraphDef, TensorFlow};

use crate::functions::function;
use crate::*;

fn written(file: &GraphDef) -> GraphDef {
    GraphDef::from_bytes(file.to_bytes().unwrap()).unwrap()
}

fn function_names(file: &GraphDef) -> Vec<String> {
    let text = file.to_text().unwrap();
    let after_signatures = text.split("signature {").skip(1);
    after_signatures.map(|rest| rest.split('"').nth(1).unwrap().to_owned()).collect()
}

#[test]
fn unknown_ops_attributes_and_devices_stay_and_defaults_are_not_added() {
    let mystery =
        fields("m Mystery", &["levels=list { f: [0.5] }", "_note=s: 'hi'", "kind=type: DT_QINT8"]);
    let file = read(&[
        format!("node {{ {mystery} device: '/gpu:1' }}"),
        node("y MatMul m m:1", &[FLOAT, "transpose_a=b: false"]),
    ]);
    assert_eq!(written(&file).graph().to_string(), file.graph().to_string());
    assert_eq!(op(&written(&file), "m").device(), Some("/gpu:1"));
    let text = file.to_text().unwrap();
    assert!(text.contains("transpose_a") && !text.contains("transpose_b"), "{text}");
}

#[test]
fn colocation_with_a_removed_node_is_dropped() {
    let colocated = node("y Neg x", &[FLOAT, "_class=list { s: ['loc:@x', 'loc:@gone'] }"]);
    let text = read(&[placeholder("x"), colocated]).to_text().unwrap();
    assert!(text.contains("loc:@x") && !text.contains("gone"), "{text}");
}

#[test]
fn results_get_their_names_back() {
    let mut file = read(&[placeholder("x"), node("n Neg x", &[FLOAT]), node("m Abs x", &[FLOAT])]);
    let graph = file.graph_mut();
    let [x, n, m] = ["x", "n", "m"].map(|name| graph.find_tensor(name).unwrap());
    for (name, port) in [("renamed:0", n), ("twin", n), ("copy", x), ("m:0", m), ("pair:1", m)] {
        graph.add_named_result(name, port);
    }
    expect![[r#"
        x = Placeholder{dtype: float32, shape: shape[..]}()
        renamed = Neg{T: float32}(x)
        m = Abs{T: float32}(x)
        copy = Identity{T: float32}(x)
        pair = IdentityN{T: [float32, float32]}(m, m)
        twin = Identity{T: float32}(renamed)
        parameters: x
    "#]]
    .assert_eq(&written(&file).graph().to_string());
}

#[test]
fn a_changed_body_gets_a_fresh_name_and_only_abandoned_functions_go() {
    let nodes = [fields("m Mystery x", &[]), fields("n Neg m:out:1", &[FLOAT])];
    let library = [function("F", &nodes, "n:y:0"), function("Spare", &[], "x")].concat();
    let mut file = read(&[placeholder("x"), node("a F x", &[]), node("b F x", &[]), library]);
    assert_eq!(function_names(&file), ["F", "Spare"]);

    let [a, b] = ["a", "b"].map(|name| file.graph().find(name).unwrap());
    let mut body = (**file.graph().op(a).bodies()[0]).clone();
    body.set_result(0, body.find_tensor("m:1").unwrap());
    file.graph_mut().op_mut(a).set_body(0, Arc::new(body));
    assert_eq!(function_names(&file), ["F", "Spare", "F_1"]);
    assert_mentions(file.to_text().unwrap(), &[r#"value: "m:out:1""#]);

    file.graph_mut().remove(b);
    assert_eq!(function_names(&file), ["Spare", "F_1"]);
}

#[test]
fn an_identity_for_a_resource_takes_its_type_from_its_input() {
    let mut file = read(&[node("v VarHandleOp", &["dtype=type: DT_FLOAT", "shape=shape {}"])]);
    let graph = file.graph_mut();
    let first =
        graph.add("first", TensorFlow.identity(None).unwrap(), &[graph.find_tensor("v").unwrap()]);
    graph.add("_second:?", TensorFlow.identity(None).unwrap(), &[first.into()]);
    assert_eq!(op(&written(&file), "node_second__").attr("T"), Some(&DataType::RESOURCE.into()));
}

#[test]
fn a_merge_with_a_gap_still_reports_the_old_slots() {
    let merge = node("merge Merge x x x", &[FLOAT, "N=i: 3"]);
    let mut file =
        read(&[placeholder("x"), merge, node("slot Neg merge:1", &["T=type: DT_INT32"])]);
    let merge = file.graph().find("merge").unwrap();
    file.graph_mut().set_input(merge, 1, None);
    expect![[r#"
        x = Placeholder{dtype: float32, shape: shape[..]}()
        merge = Merge{N: 2, T: float32}(x, x)
        merge/slots = Const{dtype: int32, value: int32[2] [0, 2]}(^merge)
        merge/slot = Gather{Tindices: int32, Tparams: int32, validate_indices: true}(merge/slots, merge:1)
        slot = Neg{T: int32}(merge/slot)
        parameters: x
    "#]].assert_eq(&written(&file).graph().to_string());
}

#[test]
fn an_unconnected_input_is_refused() {
    let mut file = read(&[placeholder("x"), node("y Neg x", &[FLOAT])]);
    let x = file.graph().find("x").unwrap();
    file.graph_mut().remove(x);
    assert_mentions(file.to_bytes().unwrap_err(), &["`y`", "input 0 is not connected"]);
}
