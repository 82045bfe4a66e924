//! The graph builder: what it builds, and what it says about mistakes.

use std::path::{Path, PathBuf};

use session::build::{GraphBuilder, Output, Padding};
use session::ndtensor::npz;
use session::{DType, Result, Session, Tensor};

/// `xtask/scripts/run_built_graph.py` has TensorFlow run `graph.pb` to make `expected.npz`.
pub fn data(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/built").join(file)
}

/// Uses each of the builder's methods. The results are called `out/0`, `out/1` and so on.
fn build_everything<'g>(g: &'g GraphBuilder) -> Vec<Output<'g>> {
    let x = g.placeholder("x", DType::F32, &[-1, 3]);
    let results =
        [maths(x), arrays(g, x), layers(g, x), control(g, x), text(g, x), losses(g, x)].concat();
    let _ = g.initializer().named("init");
    let named =
        |(index, result): (usize, &Output<'g>)| result.identity().named(&format!("out/{index}"));
    results.iter().enumerate().map(named).collect()
}

#[rustfmt::skip]
fn maths(x: Output<'_>) -> Vec<Output<'_>> {
    let (size, above, whole) = (x.abs(), x.greater(0), (x * 3).cast(DType::I32));
    vec![
        1 - x / 2.0 + -x, x.sign(), x.square(), size.sqrt(), size.rsqrt(), x.exp(), size.log(),
        x.sin(), x.cos(), x.erf(), x.floor(), x.ceil(), x.round(), size.pow(1.5), x.clip(-1, 1),
        whole / 2, whole.floor_div(2), whole.floor_mod(4), whole.equal(1), whole.not_equal(1),
        x.less(1).logical_and(above), x.less_equal(-1).logical_or(above), !x.greater_equal(0.5),
        x.matmul(x.transpose([1, 0])), x.expand_dims(0).batch_matmul([[1f32], [2.0], [3.0]]),
        x.reduce_sum(0), x.reduce_mean([0, 1]), x.reduce_prod(1), x.reduce_max(-1), x.reduce_min(0),
        above.reduce_all(0), above.reduce_any(1), x.argmax(1), x.argmin(0), above.select(x, 7),
    ]
}

#[rustfmt::skip]
fn arrays<'g>(g: &'g GraphBuilder, x: Output<'g>) -> Vec<Output<'g>> {
    let [_, middle, _] = x.split(1);
    let [_, best] = g.op("TopKV2").input(x).input(2).outputs();
    vec![
        x.shape(), x.size(), x.rank(), x.zeros_like(), x.ones_like(), x.reshape([-1]),
        middle.squeeze(1), x.tile([2, 1]), x.pad(&[[1, 0], [0, 2]]), x.slice([0, 1], [1, -1]),
        x.gather([2, 0], 1), g.fill(x.shape(), 4), g.range(1, x.size(), 2), g.concat([x, -x], 1),
        g.stack([x, -x], 0), (g.constant(["hello", "there"]) + "!").substr(-3, 3), best,
    ]
}

#[rustfmt::skip]
fn layers<'g>(g: &'g GraphBuilder, x: Output<'g>) -> Vec<Output<'g>> {
    let image = x.tile([4, 2]).reshape([1, 4, 4, 3]);
    let filter = g.range(0f32, 24, 1).sin().reshape([2, 2, 3, 2]);
    vec![
        x.relu(), (x * 4).relu6(), x.elu(), x.sigmoid(), x.tanh(), x.softplus(), x.softmax(),
        x.log_softmax(), x.leaky_relu(0.1), x.bias_add([1, 2, 3]), x.argmax(1).one_hot(4),
        image.conv2d(filter, [1, 2], Padding::Same),
        image.depthwise_conv2d(filter, [1, 1], Padding::Valid),
        image.max_pool([2, 3], [2, 1], Padding::Valid),
        image.avg_pool([3, 3], [2, 2], Padding::Same),
    ]
}

#[rustfmt::skip]
fn text<'g>(g: &'g GraphBuilder, x: Output<'g>) -> Vec<Output<'g>> {
    let (words, digits) = (g.constant([" Ça va ", "b-c"]), x.cast(DType::I32).as_string());
    vec![
        words.lower(), words.upper(), words.strip(), words.string_length(), words.string_split(""),
        words.to_hash_bucket(100), words.regex_replace("(.)-", r"\1+"), words.regex_full_match("b.*"),
        digits.to_number(DType::F32), digits.reduce_join(1, ","),
        g.string_join([words, g.constant("!".to_owned())], " "),
    ]
}

#[rustfmt::skip]
fn losses<'g>(g: &'g GraphBuilder, x: Output<'g>) -> Vec<Output<'g>> {
    let (w, chances) = (g.scope("a", || g.variable("w", g.ones([3]) + 1)), (x * x).softmax());
    vec![
        x.softmax_cross_entropy(chances), x.sparse_softmax_cross_entropy([2, 0]),
        x.expand_dims(0).sparse_softmax_cross_entropy([[2, 0]]), x.sigmoid_cross_entropy(chances),
        x.squared_error(chances).mean(), x.reduce_max_keep_dims(1), x.expand_dims(1).flatten(),
        x.dropout(0.0), x.dropout_at(0.5, 7), w * x - 1.0 / w, -w + w.square().sum(),
        x.stop_gradient() + g.zeros([3]),
    ]
}

fn control<'g>(g: &'g GraphBuilder, x: Output<'g>) -> Vec<Output<'g>> {
    let [taken] = g.cond(x.size().equal(6), || [x * 2], || [x.reshape([9])]);
    let [other] = g.cond(x.size().less(0), || [x], || [g.constant(5f32)]);
    let collatz = |[n, steps]: [Output<'g>; 2]| {
        let [next] = g.cond(n.floor_mod(2).equal(0), || [n / 2], || [3 * n + 1]);
        [next, steps + x.rank() / 2]
    };
    let [_, steps] = g.while_loop([x.size(), g.constant(0)], |[n, _]| n.greater(1), collatz);
    let [grown] = g.while_loop(
        [x],
        |[y]| y.size().less(20),
        |[y]| [g.concat([y, y + x.size().cast(DType::F32)], 0)],
    );

    let total = g.variable("total", 10);
    let count = |[i]: [Output<'g>; 1]| {
        let _ = g.cond(i.equal(2), || [total.assign_sub(1)], || [total.assign_add(i)]);
        [i + 1]
    };
    let [turns] = g.while_loop([g.constant(0)], |[i]| i.less(5), count);
    let counted = total.read_after(turns.operation());
    let last = g.variable("last", [0f32, 0.0, 0.0]);
    vec![taken, other, steps, grown, counted, last.assign(x.reduce_sum(0))]
}

#[test]
fn built_graph_is_the_one_that_tensorflow_ran() -> Result<()> {
    let g = GraphBuilder::new();
    build_everything(&g);
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        g.save(data("graph.pb"))?;
    }
    let saved = std::fs::read(data("graph.pb")).unwrap();
    assert!(
        g.graph_def()?.to_bytes().unwrap() == saved,
        "the graph has changed: test with UPDATE_EXPECT=1, then run run_built_graph.py"
    );
    Ok(())
}

#[test]
fn built_graph_gives_what_tensorflow_gave() -> Result<()> {
    let g = GraphBuilder::new();
    let results = build_everything(&g);
    let mut expected = npz::load(data("expected.npz")).unwrap();
    let (_, x) = expected.remove(0);
    assert_eq!(expected.len(), results.len());
    for (result, (name, wanted)) in results.iter().zip(&expected) {
        let Some(shape) = result.static_shape() else { continue };
        let fits = |(&known, &size): (&i64, &usize)| known == -1 || known == size as i64;
        assert!(
            shape.len() == wanted.shape().len() && shape.iter().zip(wanted.shape()).all(fits),
            "{name}"
        );
    }
    let fetches: Vec<&str> = expected.iter().map(|(name, _)| name.as_str()).collect();
    for optimize in [true, false] {
        let session = Session::builder().optimize(optimize).build(g.model()?)?;
        session.run_targets(&["init"])?;
        for (got, (name, wanted)) in
            session.run(&[("x", x.clone())], &fetches)?.iter().zip(&expected)
        {
            assert!(is_close(got, wanted), "{name}: {got:?} is not {wanted:?}");
        }
    }
    Ok(())
}

fn is_close(got: &Tensor, wanted: &Tensor) -> bool {
    match (got.as_slice::<f32>(), wanted.as_slice::<f32>()) {
        (Ok(a), Ok(b)) if got.shape() == wanted.shape() => {
            a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-5 + 1e-5 * b.abs())
        }
        _ => got == wanted,
    }
}

#[test]
fn variables_last_between_runs() -> Result<()> {
    let g = GraphBuilder::new();
    let counter = g.variable("counter", 0);
    let (count, init) = (counter.assign_add(1), g.initializer());
    let session = g.session()?;
    assert!(count.eval(&session).unwrap_err().to_string().contains("counter"));
    init.run(&session)?;
    assert_eq!([count.eval(&session)?, count.eval(&session)?], [1, 2].map(Tensor::scalar));
    Ok(())
}

#[test]
fn first_mistake_is_reported() {
    type Build = fn(&GraphBuilder) -> Output<'_>;
    let mistakes: [(Build, &str); 7] = [
        (|g| (g.constant(1) + 0.5).relu(), "0.5 does not fit int32"),
        (|g| g.constant(1) + g.constant(1f32), "Add"),
        (|g| g.op("Sofmax").input(1f32).output(), "the nearest is `Softmax`"),
        (|g| g.op("Relu").input(1f32).attr("alpha", 1f32).output(), "alpha"),
        (|g| g.constant(1).named("a") + g.constant(2).named("a"), "two nodes are named 'a'"),
        (|g| g.cond(true, || [g.constant(1)], || [g.constant(1.0)])[0], "one branch gives"),
        (|g| g.while_loop([g.constant(1)], |[i]| i, |[i]| [i])[0], "not a bool"),
    ];
    for (build, words) in mistakes {
        let g = GraphBuilder::new();
        let _ = build(&g);
        let message = g.session().unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
