//! What the builder knows of shapes, and the graphs that it refuses because TensorFlow would.

use session::build::{GraphBuilder, Output, Padding};
use session::{DType, ErrorKind, Result};

type Build = fn(&GraphBuilder) -> Output<'_>;

fn rows(g: &GraphBuilder) -> Output<'_> {
    g.placeholder("x", DType::F32, &[-1, 60])
}

fn image(g: &GraphBuilder) -> Output<'_> {
    g.placeholder("x", DType::F32, &[-1, 6, 6, 3])
}

#[test]
fn shapes_are_known_before_a_run() {
    let cases: [(Build, Option<&[i64]>); 9] = [
        (
            |g| rows(g).matmul(g.variable("w", g.he_normal(&[60, 3]))).argmax(1).one_hot(5),
            Some(&[-1, 5]),
        ),
        (|g| image(g).max_pool([2, 2], [2, 2], Padding::Valid).flatten(), Some(&[-1, 27])),
        (|g| rows(g).dropout(0.5).reduce_sum_keep_dims(0), Some(&[1, 60])),
        (|g| g.fill(rows(g).shape(), "a") + "b", Some(&[-1, 60])),
        (|g| g.placeholder_of_any_shape("x", DType::F32).relu(), None),
        (|g| g.placeholder_of_any_shape("x", DType::F32).matmul(g.ones([2, 3])), Some(&[-1, 3])),
        (|g| g.ones(g.placeholder_with_default("shape", [2, 3])), Some(&[-1, -1])),
        (|g| g.cond(true, || [g.ones([2, 3])], || [g.ones([2, 4])])[0], Some(&[2, -1])),
        (|g| g.variable_of_any_shape("v", [1, 2]).assign([3]), None),
    ];
    for (index, (build, shape)) in cases.into_iter().enumerate() {
        let g = GraphBuilder::new();
        assert_eq!(build(&g).static_shape().as_deref(), shape, "case {index}");
        g.graph_def().unwrap();
    }
}

#[test]
#[rustfmt::skip]
fn a_misfit_names_its_line() {
    let cases: [(Build, &str, u32); 24] = [
        (|g| g.fill([2, 2, 2], 1f32).matmul(g.fill([2, 2], 1f32)), "must have rank 2", line!()),
        (|g| rows(g).matmul(g.ones([64, 3])), "float32[?, 60] and float32[64, 3]", line!()),
        (|g| g.variable("w", [1f32, 2.0]) * rows(g), "broadcast are 2 and 60", line!()),
        (|g| g.variable("w", [1, 2]).assign([3]), "2 and 1", line!()),
        (|g| g.constant(4).sqrt(), "cannot be int32", line!()),
        (|g| 0.5 * g.constant(4), "does not fit", line!()),
        (|g| rows(g).bias_add([1, 2]), "channels", line!()),
        (|g| rows(g).reduce_mean(2), "no axis 2", line!()),
        (|g| rows(g).squeeze(1), "size 1", line!()),
        (|g| rows(g).transpose([0, 0]), "twice", line!()),
        (|g| rows(g).tile([2]), "each axis", line!()),
        (|g| rows(g).slice([0, 50], [-1, 11]), "past the end", line!()),
        (|g| rows(g).split::<7>(1)[0], "7 equal pieces", line!()),
        (|g| rows(g).dropout(1.0), "rate", line!()),
        (|g| rows(g).sigmoid_cross_entropy([1.0]), "labels of shape [1]", line!()),
        (|g| g.ones([2, 3]).sparse_softmax_cross_entropy([1]), "rows", line!()),
        (|g| g.ones([2, 3]).reshape([4, -1]), "the shape [4, -1]", line!()),
        (|g| g.concat([rows(g), g.ones([1, 3])], 0), "60 and 3", line!()),
        (|g| g.range(3, 0, 1), "do not lead", line!()),
        (|g| g.glorot_uniform(&[-1, 3]), "holds -1", line!()),
        (|g| image(g).conv2d(g.ones([3, 3, 2, 8]), [1, 1], Padding::Same), "channels", line!()),
        (|g| image(g).avg_pool([7, 1], [1, 1], Padding::Valid), "larger than the image", line!()),
        (|g| g.op("Pack").inputs([1, 2]).attr("axis", 2i64).output(), "no axis 2", line!()),
        (|g| g.scope("a b", || rows(g)), "no name", line!()),
    ];
    for (build, words, line) in cases {
        let g = GraphBuilder::new();
        let _ = build(&g);
        let message = g.graph_def().unwrap_err().to_string();
        let place = format!("{}:{line}:", file!());
        assert!(message.starts_with(&place) && message.contains(words), "{place} {message}");
    }
}

#[test]
fn a_node_that_came_after_the_session_says_so() -> Result<()> {
    let g = GraphBuilder::new();
    let (one, session) = (g.constant(1), g.session()?);
    let error = (one + 1).eval(&session).unwrap_err();
    assert!(error.to_string().contains("before calling `session()`"), "{error}");
    assert_eq!(error.kind(), ErrorKind::InvalidRequest);
    Ok(())
}
