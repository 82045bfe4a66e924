//! Training a built graph: against Keras's runs, and across a checkpoint.

use std::collections::BTreeMap;

use session::build::{Clip, GraphBuilder, Output, Schedule, Trainer, UpdateRule, Variable};
use session::{DType, Result, Session, Tensor};

/// `xtask/scripts/make_training_runs.py` writes it, from the same network and weights.
const KERAS: &str = include_str!("../data/built/training.json");

fn wave(phase: f64, shape: &[usize]) -> Tensor {
    let values = (0..shape.iter().product()).map(|i: usize| (phase + (i * i) as f64).sin() as f32);
    Tensor::from_vec(shape, values.collect()).unwrap()
}

fn loss<'g>(g: &'g GraphBuilder, between: impl Fn(Output<'g>) -> Output<'g>) -> Output<'g> {
    let (w1, b1) = (g.variable("w1", wave(1.0, &[4, 5])), g.variable("b1", wave(2.0, &[5])));
    let (w2, b2) = (g.variable("w2", wave(3.0, &[5, 3])), g.variable("b2", wave(4.0, &[3])));
    let hidden = between((g.constant(wave(0.0, &[12, 4])).matmul(w1) + b1).tanh());
    let labels = g.range(0, 12, 1).floor_mod(3);
    (hidden.matmul(w2) + b2).sparse_softmax_cross_entropy(labels).mean()
}

fn trainer<'g>(g: &'g GraphBuilder, name: &str) -> Trainer<'g> {
    let rate = |schedule: Schedule| schedule.at(g.global_step());
    let centered = UpdateRule::RmsProp { rho: 0.8, momentum: 0.5, epsilon: 0.01, centered: true };
    match name {
        "sgd" => Trainer::sgd(0.3),
        "momentum" => Trainer::momentum(0.1, 0.9),
        "nesterov" => Trainer::new(UpdateRule::Sgd { momentum: 0.9, nesterov: true }, 0.1),
        "adam" => Trainer::adam(0.05),
        "other adam" => {
            Trainer::new(UpdateRule::Adam { beta_1: 0.7, beta_2: 0.9, epsilon: 0.01 }, 0.05)
        }
        "adamw" => Trainer::adamw(0.05, 0.3),
        "rmsprop" => Trainer::rmsprop(g.variable("rate", 0.02f32)),
        "centered rmsprop" => Trainer::new(centered, 0.02),
        "adagrad" => Trainer::adagrad(0.2),
        "other adagrad" => {
            Trainer::new(UpdateRule::Adagrad { initial_accumulator: 0.0, epsilon: 0.01 }, 0.2)
        }
        "clip value" => Trainer::sgd(0.3).clip(Clip::Value(0.05)),
        "clip norm" => Trainer::sgd(0.3).clip(Clip::Norm(0.2)),
        "clip global norm" => Trainer::sgd(0.3).clip(Clip::GlobalNorm(0.4)),
        "exponential" => Trainer::sgd(rate(Schedule::exponential(0.5, 6, 0.5))),
        "staircase" => Trainer::sgd(rate(Schedule::staircase(0.5, 6, 0.5))),
        "cosine" => Trainer::adamw(rate(Schedule::cosine(0.1, 15, 0.01)), 0.3),
        "piecewise" => Trainer::sgd(rate(Schedule::piecewise(0.5, &[(4, 0.1), (11, 0.3)]))),
        "warm-up" => Trainer::momentum(rate(Schedule::cosine(0.5, 10, 0.05).warm_up(5)), 0.5),
        _ => panic!("no trainer is called {name}"),
    }
}

fn steps(step: Output<'_>, session: &Session, count: usize) -> Result<Vec<f32>> {
    (0..count).map(|_| Ok(step.eval(session)?.to_scalar()?)).collect()
}

#[test]
fn each_optimizer_gives_the_losses_of_keras() -> Result<()> {
    for (name, wanted) in serde_json::from_str::<BTreeMap<String, Vec<f32>>>(KERAS).unwrap() {
        let g = GraphBuilder::new();
        let loss = loss(&g, |hidden| hidden);
        let (step, init) = (loss.after(trainer(&g, &name).minimize(loss)), g.initializer());
        for optimize in [true, false] {
            let session =
                Session::builder().optimize(optimize).check_facts(true).build(g.model()?)?;
            init.run(&session)?;
            let found = steps(step, &session, wanted.len())?;
            let is_close = found.iter().zip(&wanted).all(|(a, b)| (a - b).abs() < 1e-4);
            assert!(is_close, "{name}: {found:?} is not {wanted:?}");
            assert_eq!(g.global_step().eval(&session)?, 20i64.into());
        }
    }
    Ok(())
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("run");
    for name in ["cosine", "warm-up", "centered rmsprop", "adagrad"] {
        let g = GraphBuilder::new();
        let loss = loss(&g, |hidden| hidden.dropout_at(0.25, g.global_step()));
        let (step, init) = (loss.after(trainer(&g, name).minimize(loss)), g.initializer());
        let (unbroken, resumed) = (g.session()?, g.session()?);
        init.run(&unbroken)?;
        steps(step, &unbroken, 7)?;
        unbroken.save_checkpoint(&prefix)?;
        resumed.restore_checkpoint(&prefix)?;

        let wanted = steps(step, &unbroken, 7)?;
        unbroken.save_checkpoint(&prefix)?;
        assert_eq!(steps(step, &resumed, 7)?, wanted, "{name}");
    }
    Ok(())
}

#[test]
#[rustfmt::skip]
fn gradients_of_variables_match_differences() -> Result<()> {
    type Build = for<'g> fn(&'g GraphBuilder, Variable<'g>) -> Output<'g>;
    let cases: [Build; 9] = [
        |_, w| w * w + w.sin(),
        |_, w| w.gather([1, 0, 1], 0).square(),
        |_, w| w.softmax_cross_entropy(w.square().softmax()),
        |_, w| w.expand_dims(0).sparse_softmax_cross_entropy([[2, 0]]),
        |_, w| w.sigmoid_cross_entropy(w.sigmoid()),
        |_, w| w.square().dropout_at(0.5, 1).flatten(),
        |_, w| w - w.reduce_max_keep_dims(1) * w.mean(),
        |g, w| g.cond(w.sum().less(100), || [w.exp()], || [-w])[0],
        |g, w| g.while_loop([g.constant(0), w.read()], |[i, _]| i.less(3), |[i, y]| [i + 1, y * w])[1],
    ];
    let start = wave(1.0, &[2, 3]).cast(DType::F64)?;
    for (case, build) in cases.into_iter().enumerate() {
        let g = GraphBuilder::new();
        let w = g.variable("w", &start);
        let y = build(&g, w).sum();
        let (gradient, session) = (g.gradients([y], [w])[0], g.session()?);
        session.set_variable("w", start.clone())?;
        let found = gradient.eval(&session)?;
        for (index, slope) in found.as_slice::<f64>()?.iter().enumerate() {
            let moved = |by: f64| -> Result<f64> {
                let mut values = start.as_slice::<f64>()?.to_vec();
                values[index] += by;
                session.set_variable("w", Tensor::from_vec(&[2, 3], values)?)?;
                Ok(y.eval(&session)?.to_scalar()?)
            };
            let wanted = (moved(1e-6)? - moved(-1e-6)?) / 2e-6;
            assert!((slope - wanted).abs() < 1e-6, "case {case}: {slope} is not {wanted}");
        }
    }
    Ok(())
}

#[test]
fn only_trainable_variables_that_a_gradient_reaches_change() -> Result<()> {
    let g = GraphBuilder::new();
    let all @ [fitted, fixed, stopped, _] = ["a", "b", "c", "d"].map(|name| g.variable(name, 1.0));
    let loss = fitted * fixed.untrained() * stopped.stop_gradient();
    let (train, init) = (Trainer::sgd(0.5).weight_decay(0.5).minimize(loss), g.initializer());
    let session = g.session()?;
    init.run(&session)?;
    train.run(&session)?;
    assert_eq!(
        all.map(|each| each.eval(&session).unwrap()),
        [0.25, 1.0, 1.0, 1.0].map(Tensor::from)
    );
    Ok(())
}

#[test]
fn no_variable_changes_before_all_gradients_are_known() -> Result<()> {
    let g = GraphBuilder::new();
    let (a, b) = (g.variable("a", 1f32), g.variable("b", 10f32));
    let train = Trainer::sgd(1).apply_gradients(&g, [(b.read(), a), (a.read(), b)]);
    let (init, session) = (g.initializer(), g.session()?);
    init.run(&session)?;
    train.run(&session)?;
    assert_eq!([a.eval(&session)?, b.eval(&session)?], [-9f32, 9.0].map(Tensor::from));
    Ok(())
}

#[test]
fn a_saved_graph_lacks_the_backward_pass() -> Result<()> {
    let g = GraphBuilder::new();
    let loss = loss(&g, |hidden| hidden).named("loss");
    let (train, init) =
        (Trainer::adam(0.1).minimize(loss).named("train"), g.initializer().named("init"));
    let session = g.session()?;
    init.run(&session)?;
    train.run(&session)?;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fitted.pb");
    g.save_fitted(&session, &path)?;
    let loaded = Session::load(&path)?;
    assert!(loaded.model().graph().find("train").is_none());
    loaded.run_targets(&["init"])?;
    assert!(loaded.run(&[], &["loss"])?[0].is_close(&loss.eval(&session)?, 1e-6, 0.0));

    let model = g.saved_model(&session).signature("step", &[], &[("loss", loss.after(train))]);
    let message = model.save(folder.path().join("model")).unwrap_err().to_string();
    assert!(message.contains("a gradient cannot be saved"), "{message}");
    Ok(())
}

#[test]
fn mistakes_in_training_are_named() {
    fn w(g: &GraphBuilder) -> Output<'_> {
        g.variable("w", [1f32, 2.0]).square()
    }
    type Build = fn(&GraphBuilder) -> session::build::Operation<'_>;
    let mistakes: [(Build, &str); 9] = [
        (|g| Trainer::sgd(0.1).minimize(g.constant(1f32)), "no variable to train"),
        (|g| Trainer::sgd(0.1).minimize(w(g).cast(DType::I32)), "must hold floats"),
        (|g| Trainer::sgd([0.1, 0.2]).minimize(w(g)), "no scalar"),
        (|g| Trainer::momentum(0.1, 9.0).minimize(w(g)), "out of range"),
        (|g| Trainer::adamw(0.1, f64::NAN).minimize(w(g)), "out of range"),
        (|g| Trainer::sgd(0.1).clip(Clip::Norm(0.0)).minimize(w(g)), "not positive"),
        (|g| Schedule::cosine(1.0, 0, 0.0).at(g.global_step()).operation(), "in 0 steps"),
        (
            |g| Trainer::sgd(1).apply_gradients(g, [(w(g), g.variable("v", 1f32))]),
            "'v' is float32[2]",
        ),
        (|g| Trainer::sgd(1).minimize_over(w(g), &[g.variable("v", 1f32); 2]), "listed twice"),
    ];
    for (build, words) in mistakes {
        let g = GraphBuilder::new();
        let _ = build(&g);
        let message = g.session().unwrap_err().to_string();
        assert!(message.starts_with(file!()) && message.contains(words), "{message}");
    }
}
