//! The passes on values and shapes.

use graphpass::passes::*;

use super::pass;
use crate::support::parse;

#[test]
fn equal_computations_are_shared() {
    let mut pass = pass(ShareSubexpressions);
    pass.turns(
        "x = Input; c = int64[] 2; d = int64[] 2; a = Add(x, c); b = Add(d, x); results a, b",
        "x = Input; c = int64[] 2; a = Add(x, c); results a, a",
    );
    pass.keeps("x = Input; y = Input; a = Sub(x, y); b = Sub(y, x); results a, b");
    pass.keeps("x = Input; a = Log(x); b = Log(x); c = Read; d = Read; results a, b, c, d");
    pass.keeps("x = Input; log = Log(x); a = Sin(x); b = Sin(x, ^log); results a, b");
    pass.keeps(
        "a = float32[] 0; b = float32[] -0; c = float32[1] 0; d = int32[] 0; results a, b, c, d",
    );
}

#[test]
fn large_constants_that_differ_only_in_the_middle_stay_apart() {
    let zeros = "0 ".repeat(100);
    let [a, b] = [1, 2].map(|middle| format!("float32[201] {zeros} {middle} {zeros}"));
    pass(ShareSubexpressions).turns(
        &format!("a = {a}; b = {b}; c = {b}; results a, b, c"),
        &format!("a = {a}; b = {b}; results a, b, b"),
    );
}

#[test]
fn constants_are_folded_and_still_wait() {
    let mut pass = pass(FoldConstants::new());
    pass.turns(
        "x = Input; log = Log(x); a = int64[] 2 (^log); b = int64[] 3; c = Add(a, b); d = Mul(c, b)
         results d",
        "x = Input; log = Log(x); d = int64[] 15 (^log); results d",
    );
    pass.keeps("a = int64[] 1; b = int64[] 0; fails = Div(a, b); results fails");
    pass.keeps("a = int64[] 1; y = Log(a); results y");
}

#[test]
fn folding_keeps_to_its_limits() {
    let expand = |name| format!("{name}/n = int64[1] 100; {name} = Expand(c, {name}/n)");
    let both = format!("c = int64[] 7; {}; {}; results a, b", expand("a"), expand("b"));
    pass(FoldConstants::new().with_max_node_growth(100)).keeps(&both);
    pass(FoldConstants::new().with_max_total_growth(400)).turns(
        &both,
        &format!(
            "c = int64[] 7; a = int64[100] {}; {}; results a, b",
            "7 ".repeat(100),
            expand("b")
        ),
    );
}

#[test]
fn what_shapes_determine_is_folded() {
    let mut pass = pass(FoldShapes);
    pass.turns(
        "x = Input float32[?, 3]; s = Shape(x); i = int64[] -1; y = Gather(s, i); results y",
        "x = Input float32[?, 3]; y = int64[] 3; results y",
    );
    pass.turns(
        "x = Input float32[2, 3]; y = Size(x); results y",
        "x = Input float32[2, 3]; y = int64[] 6; results y",
    );
    pass.keeps("x = Input float32[?, 3]; y = Size(x); results y");
}

#[test]
fn a_computed_reshape_target_becomes_a_constant_if_it_can() {
    let graph = |shape: &str, op: &str, rest: &str| {
        format!(
            "x = Input float32[{shape}]; s = Shape(x); i = int64[1] 0; n = Gather(s, i)
             six = int64[1] 6; t = Concat(n, six); y = {op}(x, {rest}; results y"
        )
    };
    let mut pass = pass(FoldShapes);
    for (op, first) in [("Reshape", -1), ("CopyingReshape", 0)] {
        let fixed = format!("y/shape); y/shape = int64[2] {first} 6 (^t)");
        pass.turns(&graph("?, 2, 3", op, "t)"), &graph("?, 2, 3", op, &fixed));
    }
    pass.keeps("x = Input float32[?, ?]; z = Input; s = Shape(x); y = Reshape(z, s); results y");
}

#[test]
fn neutral_ops_go() {
    let mut pass = pass(RemoveNeutralOps);
    for neutral in [
        "c = float32[] 0; y = Add(c, x)",
        "c = float32[] 0; y = Sub(x, c)",
        "c = float32[1, 3] 1 1 1; y = Mul(x, c)",
        "c = float32[] 1; y = Div(x, c)",
        "c = float32[3] 0 0 0; y = BiasAdd(x, c)",
        "y = Cast float32 (x)",
        "y = AddN(x)",
        "y = Concat(x)",
        "c = int64[2] 0 1; y = Transpose(x, c)",
        "c = int64[2] -1 3; y = Reshape(x, c)",
        "c = int64[2] 1 1; y = Tile(x, c)",
        "c = int64[2] 1 3; y = Expand(x, c)",
        "c = int64[2, 2] 0 0 0 0; y = Pad(x, c)",
        "a = int64[2] 0 0; b = int64[2] -1 3; y = Slice(x, a, b)",
    ] {
        let input = "x = Input float32[?, 3]";
        pass.turns(&format!("{input}; {neutral}; results y"), &format!("{input}; results x"));
    }
}

#[test]
fn ops_that_only_look_neutral_stay() {
    let mut pass = pass(RemoveNeutralOps);
    for busy in [
        "c = float32[] 0; y = Sub(c, x)",
        "c = float32[] 1; y = Div(c, x)",
        "c = float32[] 0; y = Mul(x, c)",
        "c = float32[3] 1 1 2; y = Mul(x, c)",
        "c = float32[2, 1] 1 1; y = Mul(x, c)",
        "c = float32[1, 1, 1] 0; y = Add(x, c)",
        "c = int64[2] 3 -1; y = Reshape(x, c)",
        "c = int64[2] 1 5; y = Expand(x, c)",
        "n = Input int64[1]; y = Expand(x, n)",
        "a = int64[2] 0 2; b = int64[2] 9 -4; c = int64[2] 1 -1; y = StridedSlice(x, a, b, c)",
    ] {
        pass.keeps(&format!("x = Input float32[?, 3]; {busy}; results y"));
    }
}

#[test]
fn transposes_cancel_or_join() {
    let mut pass = pass(CancelPairs);
    let first = "x = Input; p = int64[3] 1 2 0; a = Transpose(x, p)";
    pass.turns(
        &format!("{first}; q = int64[3] 2 0 1; y = Transpose(a, q); results y"),
        "x = Input; results x",
    );
    pass.turns(
        &format!("{first}; b = Sin(a); q = int64[3] 2 0 1; y = Transpose(b, q); results y"),
        "x = Input; b = Sin(x); y = Identity(b); results y",
    );
    pass.turns(
        &format!("{first}; q = int64[3] 0 2 1; y = Transpose(a, q); results y"),
        "x = Input; y/perm = int64[3] 1 0 2; y = Transpose(x, y/perm); results y",
    );
    pass.keeps(&format!(
        "{first}; b = Sin(a); q = int64[3] 2 0 1; y = Transpose(b, q); results y, b"
    ));
}

#[test]
fn negations_and_reshapes_cancel_or_join() {
    let mut pass = pass(CancelPairs);
    pass.turns("x = Input; a = Neg(x); y = Neg(a); results y", "x = Input; results x");
    let first = "x = Input; s = int64[2] 4 -1; a = Reshape(x, s); t = int64[2] 0 2";
    pass.turns(
        &format!("{first}; y = Reshape(a, t); results y"),
        "x = Input; t = int64[2] 0 2; y = Reshape(x, t); results y",
    );
    pass.keeps(&format!("{first}; y = CopyingReshape(a, t); results y"));
}

#[test]
fn casts_join_only_if_the_first_loses_nothing() {
    let mut pass = pass(CancelPairs);
    let casts = |from, via, to| {
        format!("x = Input {from}; a = Cast {via} (x); y = Cast {to} (a); results y")
    };
    for (from, via) in [("int8", "int32"), ("float32", "float64"), ("int16", "float32")] {
        pass.turns(&casts(from, via, from), &format!("x = Input {from}; results x"));
    }
    pass.turns(&casts("uint8", "int32", "float32"), "x = Input; y = Cast float32 (x); results y");
    for (from, via) in [("float32", "int64"), ("int32", "float32"), ("float16", "bfloat16")] {
        pass.keeps(&casts(from, via, from));
    }
    pass.keeps(&casts("int8", "uint16", "int32"));
}

#[test]
fn batch_norm_goes_into_a_convolution() {
    // With an epsilon of 1, the scales are 4 / 2 and 9 / 3.
    pass(FoldBatchNorm).turns(
        "x = Input; w = float32[2, 2, 1] 1 2 3 4; c = Conv(x, w)
         gain = float32[2] 4 9; offset = float32[2] 10 20; mean = float32[2] 1 2
         variance = float32[2] 3 8; y = BatchNorm(c, gain, offset, mean, variance); results y",
        "x = Input; c/weights = float32[2, 2, 1] 2 4 9 12; c = Conv(x, c/weights)
         y/bias = float32[2, 1] 8 14; y = Add(c, y/bias); results y",
    );
}

#[test]
fn a_scale_for_each_channel_goes_into_weights_and_bias() {
    let mut pass = pass(FoldBatchNorm);
    let layer = |op, shape| {
        format!(
            "x = Input; w = float32[{shape}] 1 2 3 4; m = {op}(x, w); b = float32[2] 5 6
             a = BiasAdd(m, b); s = float32[2] 10 100; y = Mul(s, a); results y"
        )
    };
    for (op, shape, weights) in
        [("MatMul", "2, 2", "10 200 30 400"), ("Depthwise", "2, 1, 2, 1", "10 200 30 400")]
    {
        pass.turns(
            &layer(op, shape),
            &format!(
                "x = Input; m/weights = float32[{shape}] {weights}; m = {op}(x, m/weights)
                 a/bias = float32[2] 50 600; a = BiasAdd(m, a/bias); y = Identity(a); results y"
            ),
        );
    }
    for shared in ["w", "m", "a"] {
        pass.keeps(&format!("{}, {shared}", layer("MatMul", "2, 2")));
    }
    for scale in ["float32[2, 1] 10 100", "float32[2] 10 inf"] {
        pass.keeps(&layer("MatMul", "2, 2").replace("float32[2] 10 100", scale));
    }
}

#[test]
fn a_layer_that_can_take_a_bias_takes_it() {
    pass(FoldBatchNorm).turns(
        "x = Input; w = float32[2, 2] 1 2 3 4; b = float32[2] 5 6; m = Gemm(x, w, b)
         s = float32[2] 10 100; y = Mul(m, s); results y",
        "x = Input; m/weights = float32[2, 2] 10 20 300 400; m/bias = float32[2] 50 600
         m = Gemm(x, m/weights, m/bias); y = Identity(m); results y",
    );
    pass(FoldBatchNorm).turns(
        "x = Input; w = float32[1, 1] 3; m = Gemm(x, w); b = float32[1] 5; y = Sub(m, b); results y",
        "x = Input; w = float32[1, 1] 3; m/bias = float32[1] -5; m = Gemm(x, w, m/bias)
         y = Identity(m); results y",
    );
}

#[test]
fn folding_spares_exact_sums_and_deliberate_rounding() {
    let mut pass = pass(FoldBatchNorm);
    let layer = |weights, tail| {
        format!("x = Input; w = float32[2, 1] {weights}; m = MatMul(x, w); {tail}; results y")
    };
    let scaled = "c = float32[] 0.04; y = Mul(m, c)";
    pass.keeps(&layer("1 1", scaled));
    pass.keeps(&layer("299 587", "c = float32[] 1000; y = Div(m, c)"));
    pass.keeps(&layer("1 1", "c = float32[] 0.1; a = Add(m, c); y = Sub(a, c)"));
    pass.keeps(&layer("0.3 0.7", "c = float32[] 12582912; a = Add(m, c); y = Sub(a, c)"));
    assert!(pass.0.run(&mut parse(&layer("0.3 0.7", scaled))).unwrap().changed());
}
