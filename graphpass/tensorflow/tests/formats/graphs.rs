//! The nodes and edges of the main graph.

use expect_test::expect;
use graphpass::{Attr, Effects, Operator};
use tensorill_tensorflow::GraphDef;

use crate::*;

#[test]
fn nodes_come_in_any_order_with_ports_and_control_edges() {
    let file = read(&[
        node("y Identity switch:1 ^x", &[FLOAT]),
        node("switch Switch x p", &[FLOAT]),
        node("p Placeholder", &["dtype=type: DT_BOOL", "shape=shape { dim { size: -1 } }"]),
        placeholder("x"),
    ]);
    expect![[r#"
        x = Placeholder{dtype: float32, shape: shape[..]}()
        p = Placeholder{dtype: bool, shape: shape[?]}()
        switch = Switch{T: float32}(x, p)
        y = Identity{T: float32}(switch:1, ^x)
        parameters: p, x
    "#]]
    .assert_eq(&file.graph().to_string());
}

#[test]
fn defaults_are_filled_in_with_lists_of_the_declared_kind() {
    let file = read(&[node("v VarHandleOp", &["dtype=type: DT_FLOAT", "shape=shape {}"])]);
    assert_eq!(op(&file, "v").attr("container"), Some(&Attr::from("")));
    assert_eq!(op(&file, "v").attr("allowed_devices"), Some(&Attr::Strings(Vec::new())));
}

#[test]
fn an_old_placeholders_empty_shape_is_unknown() {
    let scalar = node("x Placeholder", &["dtype=type: DT_FLOAT", "shape=shape {}"]);
    for (producer, rank) in [(21, None), (22, Some(0))] {
        let file = read(&[scalar.clone(), format!("versions {{ producer: {producer} }}")]);
        assert_eq!(op(&file, "x").output_fact(0).rank(), rank);
    }
}

#[test]
fn an_unknown_op_has_the_outputs_that_are_used_and_any_effect() {
    let file = read(&[node("a Mystery", &[]), node("b Mystery", &[]), node("y Neg a:2", &[FLOAT])]);
    assert_eq!((op(&file, "a").output_count(), op(&file, "b").output_count()), (3, 1));
    assert_eq!(op(&file, "a").effects(), Effects::Writes);
}

#[test]
fn text_may_have_a_byte_order_mark_comments_and_windows_line_ends() {
    let text = format!("\u{feff}# A comment\r\n\r\n{}", placeholder("x").replace('\n', "\r\n"));
    assert_eq!(read(&[text]).graph().len(), 1);
}

#[test]
fn a_broken_graph_is_refused_by_node() {
    let rows: [(String, &[&str]); 5] = [
        (node("y Neg ghost", &[FLOAT]), &["`y`", "`ghost` does not exist"]),
        (node("y Neg x:1", &[FLOAT]), &["`y`", "`x:1`", "1 output"]),
        (node("y Neg x x", &[FLOAT]), &["`y`", "takes 1 input(s), but has 2"]),
        (placeholder("x"), &["`x`", "another node has that name"]),
        (node("y Unpack x", &[FLOAT, "num=i: 9999999999"]), &["`y`", "limit"]),
    ];
    for (broken, words) in rows {
        assert_mentions(refusal(&[placeholder("x"), broken]), words);
    }
}

#[test]
fn what_is_no_graph_is_refused_with_the_cause() {
    let nested =
        "node { attr { value { func { ".to_owned() + &"attr { value { func { ".repeat(9999);
    let rows: [(&[u8], &str); 6] = [
        (b"", "no nodes"),
        (b"node { name: 'x'\n  opp: 'NoOp' }", "line 2, column 3: unknown field `opp`"),
        (b"node { attr { value { type: DT_FLOT } } }", "unknown enum value `DT_FLOT`"),
        (b"\n\x20\n\x01x\x12", "ends in the middle"),
        (b"\x08\x07\x12\x07pytorch", "like an ONNX model"),
        (nested.as_bytes(), "recursion limit"),
    ];
    for (bytes, cause) in rows {
        assert_mentions(
            GraphDef::from_bytes(bytes).unwrap_err(),
            &["not a valid TensorFlow GraphDef", cause],
        );
    }
    assert_mentions(GraphDef::open("no/such.pb").unwrap_err(), &["cannot read no/such.pb"]);
}

#[test]
fn a_long_chain_needs_no_stack() {
    let link = |index: usize| node(&format!("n{} Neg n{index}", index + 1), &[FLOAT]);
    let file = read(&[placeholder("n0"), (0..20_000).rev().map(link).collect()]);
    assert_eq!(GraphDef::from_bytes(file.to_bytes().unwrap()).unwrap().graph().len(), 20_001);
}
