//! The text form comes back as it was written, and a diff shows what changed.

use std::sync::Arc;

use graphpass::ndtensor::{ByteString, Complex32, f16};
use graphpass::{Attr, Body, DType, Dim, Error, Graph, NamedOp, Operator, Role, Tensor};
use proptest::prelude::*;

fn parse(text: &str) -> Graph<NamedOp> {
    text.parse().unwrap()
}

fn seeded() -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    ProptestConfig { rng_seed, failure_persistence: None, ..Default::default() }
}

fn every_kind_of_attr() -> Vec<Attr> {
    let dims = vec![Dim::Known(-1), Dim::Unknown, Dim::Symbol(3), Dim::Named("a, b".into())];
    vec![
        Attr::Int(i64::MIN),
        Attr::Float(1e-30),
        Attr::Float(f32::NEG_INFINITY),
        Attr::Float(f32::NAN),
        Attr::Bool(true),
        Attr::Bytes(b"a \"b\" # }\n\xff\0".to_vec()),
        Attr::DType(DType::Bool),
        Attr::Shape(None),
        Attr::Shape(Some(vec![2.into()])),
        Attr::Ints(Vec::new()),
        Attr::Floats(vec![1.0, -0.0]),
        Attr::Bools(vec![false]),
        Attr::Strings(vec![Vec::new(), "é".into()]),
        Attr::DTypes(vec![DType::F32, DType::String]),
        Attr::Shapes(vec![Some(dims), Some(Vec::new())]),
        Attr::Tensor((0..20).map(|n| [f64::from(n) / 7.0]).collect()),
        Attr::Tensors(vec![
            f16::from_f32(0.1).into(),
            u64::MAX.into(),
            [Complex32::new(1.5, -2.0)].into(),
            [ByteString::from(b"\x80,")].into(),
            [[true; 0]; 2].into(),
        ]),
        Attr::Opaque(vec![1, 255]),
    ]
}

#[test]
fn every_kind_of_attribute_comes_back() {
    for attr in every_kind_of_attr() {
        let mut graph = Graph::new();
        graph.add(
            "n",
            NamedOp::new("Op").with_domain("a.b").with_attr("the value", attr.clone()),
            &[],
        );
        let back = parse(&format!("{graph:#}"));
        let op = back.op(back.find("n").unwrap());
        assert_eq!((op.domain(), op.attr("the value")), ("a.b", Some(&attr)));
    }
}

#[test]
fn a_shared_body_is_written_once_and_stays_shared() {
    let body = Arc::new(parse("a = In(); b = Sin(a); parameters: a; results: b"));
    let mut graph = Graph::new();
    for name in ["f", "g"] {
        graph.add(
            name,
            NamedOp::new("Call").with_attr("f", Body::new("a body", body.clone())),
            &[],
        );
    }
    let text = "f = Call{f: @\"a body\"}() {\n    a = In()\n    b = Sin(a)\n    parameters: a\n    results: b\n}\n\
                g = Call{f: @\"a body\"}() {as 0}\n";
    assert_eq!(graph.to_string(), text);
    assert_eq!(parse(text).to_string(), text);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, message) in [
        ("x = In()\ny = Sin(z)", "line 2: there is no node `z`"),
        ("x = In()\n\nx = In()", "line 3: two nodes are named `x`"),
        ("x = In()\ny = Op{k: 1 2}(x)", "line 2: expected `,` or `}` at `2}`"),
        ("x = Op{k: [1, 2.0]}()", "one kind"),
        ("x = Op{k: float32[9]}()", "`{:#}`"),
        ("x = Op{k: uint8[1] [256]}()", "expected uint8 at `256]}`"),
        ("x = Op() { a = In() }", "the op has 0 bodies, not 1"),
        ("x = Op{f: @f}() { a = Op{f: @f}() {as 0} }", "no such earlier body"),
        ("x In()", "expected `=`"),
        ("x = In() }", "expected a statement"),
        ("\"x = In()", "expected `\"` at the end"),
    ] {
        let error = text.parse::<Graph<NamedOp>>().unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
    let deep = "x = Op{f: @f}() {".repeat(200).parse::<Graph<NamedOp>>();
    assert!(matches!(deep, Err(Error::TooDeep { .. })));
}

#[test]
fn a_diff_shows_each_change_and_ignores_order() {
    let old = parse(
        "a = In(); b = In(); c = Op(^a, ^b); f = Call{f: @f}() { s = Sin() }; gone = In(); results: c",
    );
    let same = parse(
        "gone = In(); f = Call{f: @f}() { s = Sin() }; c = Op(^b, ^a); b = In(); a = In(); results: c",
    );
    let new = parse(
        "a = In(); b = In(); c = Op(^a); f = Call{f: @f}() { s = Cos() }; d = In(); results: y = c",
    );
    assert_eq!(old.diff(&same), None);
    let lines = [
        "- c = Op(^a, ^b)",
        "+ c = Op(^a)",
        "in body 0 of f:",
        "    - s = Sin()",
        "    + s = Cos()",
        "- gone = In()",
        "+ d = In()",
        "- results: c",
        "+ results: y = c",
    ];
    assert_eq!(Vec::from_iter(old.diff(&new).unwrap().to_string().lines()), lines);
}

#[test]
fn a_diff_sees_values_that_the_text_leaves_out() {
    let makers: [fn(Tensor) -> NamedOp; 2] = [
        |value| NamedOp::new("Op").with_role(Role::Constant(value)),
        |value| NamedOp::new("Op").with_attr("table", value),
    ];
    for make in makers {
        let [a, b] = [0, 1].map(|last| {
            let mut graph = Graph::new();
            graph.add("c", make((0..99).chain([last]).collect()), &[]);
            graph
        });
        assert_eq!(a.to_string(), b.to_string());
        assert_eq!(a.diff(&b).unwrap().to_string(), "~ c has other values\n");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_names_come_back(names in prop::collection::vec("_|as|results|[a-c:^#;{(\" \n]{0,3}|.{0,4}", 4)) {
        let mut graph = Graph::new();
        let a = graph.add(&names[0], NamedOp::new(names[1].clone()).with_output_count(2), &[]);
        let b = graph.add_with_slots(&names[2], NamedOp::new("Op"), [Some(a.port(1)), None]);
        graph.add_control(a, b);
        graph.add_parameter(a);
        graph.add_named_result(&names[3], b.into());
        graph.add_target(b);

        let back: Graph<NamedOp> = graph.to_string().parse()?;
        let [a2, b2] = [a, b].map(|node| back.find(graph.name(node)).unwrap());
        prop_assert_eq!((back.op(a2).name(), back.op(a2).output_count()), (&*names[1], 2));
        prop_assert_eq!(back.inputs(b2), [Some(a2.port(1)), None]);
        prop_assert_eq!((back.control_inputs(b2), back.result_name(0)), (&[a2][..], Some(&*names[3])));
        prop_assert_eq!(back.diff(&graph), None);
    }

    #[test]
    fn damaged_text_is_refused_or_is_a_graph(at: prop::sample::Index, new in "[]\\[(){}\"\\\\:,;=^@#é9 \n]{0,2}") {
        let mut graph = parse("a = In(); b = Call{f: @f}(a:1, _, ^a) { c = In() }; results: y = b");
        let attrs = every_kind_of_attr().into_iter().enumerate().map(|(at, attr)| (format!("k{at}"), attr));
        graph.add("all", NamedOp::new("Op").with_attrs(attrs), &[]);
        let mut letters: Vec<char> = format!("{graph:#}").chars().collect();
        let at = at.index(letters.len());
        letters.splice(at..=at, new.chars());
        match String::from_iter(letters).parse::<Graph<NamedOp>>() {
            Ok(graph) => prop_assert_eq!(parse(&format!("{graph:#}")), graph),
            Err(error) => prop_assert!(matches!(error, Error::Syntax { .. }), "{}", error),
        }
    }
}
