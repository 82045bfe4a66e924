//! Types, shapes and the contents of small integer tensors. `$0` is an unknown size.

use graphpass::{DeclaredShapes, Fact, Facts};

use crate::support::parse;

/// What is known about `y`, in a graph that has `x`.
fn infer(text: &str, declared_shapes: DeclaredShapes) -> Fact {
    let graph = parse(&format!("x = Input float32[?, 4, 6]; {text}"));
    Facts::infer(&graph, declared_shapes).of(graph.find_tensor("y").unwrap()).clone()
}

#[track_caller]
fn check(rows: &[(&str, &str)]) {
    for (text, expected) in rows {
        assert_eq!(infer(text, DeclaredShapes::Trust).to_string(), *expected, "for {text}");
    }
}

#[test]
fn arithmetic() {
    check(&[
        ("z = Input float32[5, 1, 1, 6]; y = Add(x, z)", "float32[5, $0, 4, 6]"),
        ("z = Input float32[?, 1, 1]; y = Less(x, z)", "bool[$2, 4, 6]"),
        ("z = Input float32; y = Mul(x, z)", "float32[..]"),
        ("y = Cast int8 (x)", "int8[$0, 4, 6]"),
        ("a = int64[1] -2; y = Sum(x, a)", "float32[$0, 6]"),
        ("w = Input float32[6, 2]; y = MatMul(x, w)", "float32[$0, 4, 2]"),
        ("w = Input float32[2, 6]; y = Gemm(x, w)", "float32[$0, 4, 2]"),
        ("w = Input float32[6]; y = MatMul(x, w)", "float32[$0, 4]"),
        ("w = Input float32[8, 4, 3]; y = Conv(x, w)", "float32[$0, 8, 4]"),
        ("w = Input float32[2, 6, 3]; y = Depthwise(x, w)", "float32[$0, 3, 18]"),
    ]);
}

#[test]
fn layout() {
    check(&[
        ("p = int64[3] 2 0 1; y = Transpose(x, p)", "float32[6, $0, 4]"),
        ("s = int64[2] -1 24; y = Reshape(x, s)", "float32[$0, 24]"),
        ("s = int64[3] 0 -1 2; y = CopyingReshape(x, s)", "float32[$0, 12, 2]"),
        ("a = int64[2] 0 -1; y = Unsqueeze(x, a)", "float32[1, $0, 4, 6, 1]"),
        ("r = int64[3] 1 2 3; y = Tile(x, r)", "float32[$0, 8, 18]"),
        ("p = int64[3, 2] 0 0 1 2 3 4; y = Pad(x, p)", "float32[$0, 7, 13]"),
        ("y = Stack(x, x)", "float32[2, $0, 4, 6]"),
        ("y = Unstack(x)", "float32[4, 6]"),
        ("a = Input int8[2, ?]; b = Input int8[3, 7]; y = Concat(a, b)", "int8[5, 7]"),
        ("i = Input int64[2, 3]; a = int64[] 1; y = Gather(x, i, a)", "float32[$0, 2, 3, 6]"),
        ("a = int64[3] 0 1 2; n = int64[3] -1 -1 3; y = Slice(x, a, n)", "float32[$0, 3, 3]"),
        (
            "z = Input int8[10, 4]; a = int64[1] -2; b = int64[1] 1; s = int64[1] -3
             y = StridedSlice(z, a, b, s)",
            "int8[3, 4]",
        ),
    ]);
}

#[test]
fn sizes_travel_through_small_tensors() {
    let pick = "s = Shape(x); i = int64[] 0; j = int64[] 1; k = int64[] 2
                n = Gather(s, i); h = Gather(s, j); w = Gather(s, k); area = Mul(h, w)";
    check(&[(&format!("{pick}; t = Stack(area, n); y = Reshape(x, t)"), "float32[24, $0]")]);
    let sizes = infer(&format!("{pick}; y = Stack(w, area)"), DeclaredShapes::Trust);
    assert_eq!(sizes.known_elements(), Some(vec![6, 24]));
}

#[test]
fn after_a_choice_or_a_loop_only_what_every_way_keeps_is_known() {
    let grows = "{ a = Input; r = int64[3] 1 1 2; b = Tile(a, r); results b }";
    check(&[
        ("z = Input float32[?, 4, 5]; y = Merge(x, z)", "float32[$2, 4, $3]"),
        ("e = Enter(x); y = Merge(e, n); n = NextIteration(y)", "float32[..]"),
        (&format!("y = Call(x) {grows}"), "float32[$0, 4, 12]"),
        (&format!("y = If(x, x) {grows} {{ a = Input; results a }}"), "float32[$0, 4, $1]"),
    ]);
    let looped = format!("y = While(x) {{ a = Input; results a }} {grows}");
    let looped = infer(&looped, DeclaredShapes::Trust);
    let sizes: Vec<_> = looped.shape().unwrap().iter().map(|dim| dim.known()).collect();
    assert_eq!(sizes, [None, Some(4), None]);
}

#[test]
fn nonsense_stays_unknown() {
    check(&[
        ("y = Log(x)", "?[..]"),
        ("p = int64[3] 0 1 7; y = Transpose(x, p)", "float32[..]"),
        ("a = int64[1] 3; y = Sum(x, a)", "float32[..]"),
        ("r = int64[3] 1 1 9e18; y = Tile(x, r)", "float32[$0, 4, $1]"),
    ]);
}

#[test]
fn a_declared_shape_counts_only_if_it_is_trusted() {
    assert_eq!(infer("y = Sin(x)", DeclaredShapes::Ignore).to_string(), "float32[..]");
}
