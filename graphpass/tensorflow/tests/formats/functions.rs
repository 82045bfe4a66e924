//! The function library.

use expect_test::expect;
use graphpass::{Effects, Operator, Role};
use ndtensor::DType;

use crate::*;

/// A function from the float `x` to the float `result`.
pub fn function(name: &str, nodes: &[String], result: &str) -> String {
    let args = "input_arg { name: 'x' type: DT_FLOAT } output_arg { name: 'y' type: DT_FLOAT }";
    with_signature(
        &format!("name: '{name}' {args}"),
        nodes,
        &format!("ret {{ key: 'y' value: '{result}' }}"),
    )
}

fn with_signature(signature: &str, nodes: &[String], rest: &str) -> String {
    let nodes: String = nodes.iter().map(|node| format!("node_def {{ {node} }} ")).collect();
    format!("library {{ function {{ signature {{ {signature} }} {nodes} {rest} }} }}\n")
}

fn body(file: &GraphDef, name: &str) -> String {
    op(file, name).bodies()[0].to_string()
}

#[test]
fn an_index_counts_within_the_named_output() {
    let nodes = [
        fields("parts Unpack x", &[FLOAT, "num=i: 2"]),
        fields("sum AddN parts:output", &[FLOAT, "N=i: 2"]),
        fields("less Less parts:output:1 sum:sum:0", &[FLOAT]),
        fields("switch Switch x less:z:0", &[FLOAT]),
    ];
    let file = read(&[
        placeholder("x"),
        node("y F x", &[]),
        function("F", &nodes, "switch:output_true:0"),
    ]);
    expect![[r#"
        x = _Arg{T: float32}()
        parts = Unpack{T: float32, axis: 0, num: 2}(x)
        sum = AddN{N: 2, T: float32}(parts, parts:1)
        less = Less{T: float32}(parts:1, sum)
        switch = Switch{T: float32}(x, less)
        parameters: x
        results: switch:1
    "#]]
    .assert_eq(&body(&file, "y"));
}

#[test]
fn calls_share_a_body_if_their_attributes_agree() {
    let signature = "name: 'Negate' attr { name: 'T' type: 'type' default_value { type: DT_FLOAT } } \
                     input_arg { name: 'x' type_attr: 'T' } output_arg { name: 'y' type_attr: 'T' }";
    let nodes = [fields("n Neg x", &["T=placeholder: 'T'"])];
    let file = read(&[
        node("x Mystery", &[]),
        node("a Negate x", &[]),
        node("b Negate x", &[FLOAT]),
        node("c Negate x", &["T=type: DT_INT32"]),
        with_signature(signature, &nodes, "ret { key: 'y' value: 'n:y:0' }"),
    ]);
    assert_eq!(op(&file, "a").attr("f"), op(&file, "b").attr("f"));
    assert!(matches!(op(&file, "c").role(), Role::Call));
    assert_eq!(op(&file, "c").effects(), Effects::Pure);
    assert_eq!(op(&file, "c").output_fact(0).dtype(), Some(DType::I32));
    assert_mentions(body(&file, "c"), &["Neg{T: int32}"]);

    let again = GraphDef::from_bytes(file.to_bytes().unwrap()).unwrap();
    assert_eq!(body(&again, "c"), body(&file, "c"));
}

#[test]
fn listed_side_effects_are_targets() {
    let nodes = ["first", "second"].map(|name| fields(&format!("{name} PrintV2 x"), &[]));
    let signature = "name: 'F' input_arg { name: 'x' type: DT_STRING }";
    for (listed, targets) in [("control_ret { key: 'k' value: 'second' }", 1), ("", 2)] {
        let file = read(&[
            node("x Mystery", &[]),
            node("y F x", &[]),
            with_signature(signature, &nodes, listed),
        ]);
        assert_eq!(op(&file, "y").bodies()[0].targets().len(), targets);
        assert_eq!(op(&file, "y").name(), "StatefulPartitionedCall");
    }
}

#[test]
fn a_missing_function_leaves_its_caller_opaque() {
    let call =
        node("y PartitionedCall", &["Tin=list {}", "Tout=list {}", "f=func { name: 'Gone' }"]);
    let file = read(&[call]);
    assert!(matches!(op(&file, "y").role(), Role::Opaque));
    assert_eq!(op(&file, "y").effects(), Effects::Writes);
}

#[test]
fn a_function_that_nothing_calls_is_not_looked_at() {
    let broken = function("F", &[fields("n Neg ghost", &[FLOAT])], "n:y:0");
    read(&[placeholder("x"), broken.clone()]);
    let error = refusal(&[placeholder("x"), node("y F x", &[]), broken]);
    assert_mentions(error, &["in function `F`", "node `n`", "`ghost`"]);
}

#[test]
fn recursion_and_endless_chains_are_refused() {
    let calls = |name: &str, callee: &str| {
        function(name, &[fields(&format!("n {callee} x"), &[])], "n:y:0")
    };
    let start = [placeholder("x"), node("y F0 x", &[])].concat();
    let cycle = [start.clone(), calls("F0", "F1"), calls("F1", "F0")];
    assert_mentions(refusal(&cycle), &["`F0`", "recursion"]);

    let chain: String =
        (0..100).map(|index| calls(&format!("F{index}"), &format!("F{}", index + 1))).collect();
    assert_mentions(refusal(&[start.clone(), chain.clone()]), &["deeper than the limit of 64"]);
    // The lower half is made first, and is within the limit until the upper half calls it.
    assert_mentions(
        refusal(&[node("z F50 x", &[]), start, chain]),
        &["deeper than the limit of 64"],
    );
}
