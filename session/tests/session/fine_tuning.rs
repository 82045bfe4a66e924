//! Training a file's weights, and writing it back.

use std::path::Path;

use session::build::{GraphBuilder, Trainer};
use session::ndtensor::npz;
use session::tune::{FineTuner, Loss, Tuning};
use session::{DType, Session, Tensor};

use crate::case;

fn floats(tensor: &Tensor) -> Vec<f32> {
    tensor.cast(DType::F32).unwrap().to_vec().unwrap()
}

/// Tunes `w` of `y = x * w + b`, which starts as `x * [1, -1] + [0.5, 0]`.
fn line(folder: &Path, trainer: for<'g> fn(&'g GraphBuilder) -> Trainer<'g>) -> Tuning {
    let g = GraphBuilder::new();
    let x = g.placeholder("x", DType::F32, &[-1, 2]);
    let _ =
        (x * g.constant([1f32, -1.0]).named("w") + g.constant([0.5f32, 0.0]).named("b")).named("y");
    g.save(folder.join("line.pb")).unwrap();
    let tuner = FineTuner::open(folder.join("line.pb")).unwrap();
    assert_eq!(Vec::from_iter(tuner.weights().iter().map(|weight| &*weight.name)), ["w", "b"]);
    tuner.train(|weight| weight.name == "w").start("y", trainer).unwrap()
}

const X: [(&str, [[f32; 2]; 1]); 1] = [("x", [[2.0, 1.0]])];

#[test]
fn a_step_of_each_loss_follows_its_formula() {
    let (y, sigmoid) = ([2.5f32, -1.0], |y: f32| 1.0 / (1.0 + (-y).exp()));
    let first = sigmoid(y[0] - y[1]);
    // Each loss with its targets, its value, and its gradient for y.
    let losses: [(_, Tensor, _, _); 3] = [
        (Loss::MeanSquaredError, [1f32, 0.0].into(), (1.5f32 * 1.5 + 1.0) / 2.0, [1.5, -1.0]),
        (
            Loss::BinaryCrossEntropy,
            [1f32, 0.0].into(),
            -(sigmoid(y[0]) * sigmoid(-y[1])).ln() / 2.0,
            [(sigmoid(y[0]) - 1.0) / 2.0, sigmoid(y[1]) / 2.0],
        ),
        (Loss::CrossEntropy, [1i64].into(), -(1.0 - first).ln(), [first, -first]),
    ];
    for (loss, targets, value, slope) in losses {
        let folder = tempfile::tempdir().unwrap();
        let [mut tuning, mut own] = [(); 2].map(|()| line(folder.path(), |_| Trainer::sgd(0.1)));
        assert!((tuning.step(X, loss, targets).unwrap() as f32 - value).abs() < 1e-5, "{loss:?}");
        own.step_with_cotangent(X, [slope]).unwrap();
        let expected = [y[0] - 0.1 * 4.0 * slope[0], y[1] - 0.1 * slope[1]];
        for found in [tuning, own].map(|tuning| floats(&tuning.predict(X).unwrap())) {
            assert!(
                (0..2).all(|at| (found[at] - expected[at]).abs() < 1e-5),
                "{loss:?}: {found:?}"
            );
        }
    }
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let folder = tempfile::tempdir().unwrap();
    let [mut whole, mut resumed] = [(); 2].map(|()| line(folder.path(), |_| Trainer::adam(0.1)));
    let step = |tuning: &mut Tuning| tuning.step(X, Loss::MeanSquaredError, [0f32, 3.0]).unwrap();
    let before = [(); 3].map(|()| step(&mut whole));
    whole.save_checkpoint(folder.path().join("state")).unwrap();
    resumed.restore_checkpoint(folder.path().join("state")).unwrap();
    let [a, b] = [&mut whole, &mut resumed].map(|tuning| [(); 3].map(|()| step(tuning)));
    assert!(a == b && a[0] < before[2], "{before:?} {a:?} {b:?}");
}

#[test]
fn a_bad_batch_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut tuning = line(folder.path(), |_| Trainer::adam(0.1));
    let error = tuning.step(X, Loss::MeanSquaredError, [f32::NAN, 0.0]).unwrap_err();
    assert!(error.to_string().contains("not finite"), "{error}");
    tuning.step(X, Loss::MeanSquaredError, [1f32, 2.0, 3.0]).unwrap_err();
    tuning.step(X, Loss::CrossEntropy, [2i64]).unwrap_err();
    tuning.step_with_cotangent(X, [[f32::INFINITY, 0.0]]).unwrap_err();
    assert_eq!(floats(&tuning.predict(X).unwrap()), [2.5, -1.0]);

    let none = FineTuner::open(folder.path().join("line.pb")).unwrap().train(|_| false);
    let error = none.start("y", |_| Trainer::sgd(0.1)).unwrap_err();
    assert!(error.to_string().contains("no weight"), "{error}");
}

#[test]
fn each_format_learns_and_is_written_back() {
    let saved = ["keras-mlp", "keras-lstm", "tf1-ref-variables"];
    let saved = saved.map(|name| (format!("tf/savedmodel/{name}"), "model"));
    let others = [
        ("tf/core/keras-cnn".to_owned(), "model.pb"),
        ("onnx/graph-external-weights".to_owned(), "model.onnx"),
        ("onnx/graph-inputs-with-defaults".to_owned(), "model.onnx"),
    ];
    for (name, file) in saved.into_iter().chain(others) {
        let [inputs, expected] =
            ["inputs.npz", "expected.npz"].map(|file| npz::load(case(&name).join(file)).unwrap());
        let (output, before) = &expected[0];
        let tuner = FineTuner::open(case(&name).join(file)).unwrap();
        let tuner =
            tuner.train(|weight| !inputs.iter().any(|(fed, _)| weight.readers.contains(fed)));
        let mut tuning = tuner.start(output, |_| Trainer::adam(1e-3)).expect(&name);
        let zeros = Tensor::from_vec(before.shape(), vec![0f32; before.len()]).unwrap();
        let mut step = |()| tuning.step(&inputs, Loss::MeanSquaredError, zeros.clone()).unwrap();
        let losses = [(); 5].map(&mut step);
        let first =
            floats(before).iter().map(|y| f64::from(y * y)).sum::<f64>() / before.len() as f64;
        assert!(
            (losses[0] / first - 1.0).abs() < 1e-3 && losses[4] < losses[0],
            "{name}: {losses:?}"
        );

        let folder = tempfile::tempdir().unwrap();
        tuning.save(folder.path().join(file)).unwrap();
        let session = Session::load(folder.path().join(file)).unwrap();
        let reloaded = match session.model().signatures() {
            [] => session.run(&inputs, &[output]).unwrap().remove(0),
            _ => session.call(&inputs).unwrap()[&**output].clone(),
        };
        let pairs = floats(&reloaded).into_iter().zip(floats(&tuning.predict(&inputs).unwrap()));
        pairs.for_each(|(a, b)| {
            assert!((a - b).abs() <= 1e-5 * (1.0 + b.abs()), "{name}: {a}, {b}")
        });
    }
}

#[test]
fn a_saved_model_is_not_written_over_itself() {
    let folder = tempfile::tempdir().unwrap();
    let (model, g) = (folder.path().join("model"), GraphBuilder::new());
    let y = g.variable("w", [1f32]) * 2.0;
    let (init, session) = (g.initializer(), g.session().unwrap());
    init.run(&session).unwrap();
    g.saved_model(&session).signature("serving_default", &[], &[("y", y)]).save(&model).unwrap();
    let mut tuning = FineTuner::open(&model).unwrap().start("y", |_| Trainer::sgd(0.1)).unwrap();
    let error = tuning.save(&model).unwrap_err();
    assert!(error.to_string().contains("the model needs it"), "{error}");
}
