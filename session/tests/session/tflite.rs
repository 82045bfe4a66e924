//! What a TensorFlow Lite model does beyond one run.

use session::{ErrorKind, Format, Model, Optimizer, Session, Tensor};

use crate::case;

fn path(name: &str) -> std::path::PathBuf {
    case("tflite").join(name).join("model.tflite")
}

#[test]
fn signatures_share_a_variable_that_lasts() {
    let session = Session::load(path("converted-counter")).unwrap();
    let call = |signature, x: [f32; 2]| session.call_signature(signature, [("x", x)]).unwrap();
    for _ in 0..2 {
        assert_eq!(call("add", [10.0, 20.0])["doubled"], [20f32, 40.0].into());
    }
    assert_eq!(call("scale", [1.0, -1.0])["scaled"], [21f32, -42.0].into());
    assert_eq!(session.variable("total").unwrap(), [21f32, 42.0].into());
    session.set_variable("total", [3f32, 4.0]).unwrap();
    assert_eq!(call("scale", [2.0, 2.0])["scaled"], [6f32, 8.0].into());
}

#[test]
fn a_recurrent_op_keeps_its_state_until_that_is_set() {
    let session = Session::load(path("state-lstm")).unwrap();
    let feeds = session::ndtensor::npz::load(case("tflite/state-lstm/inputs.npz")).unwrap();
    let run = || session.call(&feeds[..]).unwrap();
    let first = run();
    assert_ne!(run(), first);
    for state in session.model().variables() {
        let zeros = Tensor::zeros(state.fact.dtype().unwrap(), &state.fact.known_shape().unwrap());
        session.set_variable(&state.name, zeros.unwrap()).unwrap();
    }
    assert_eq!(run(), first);
}

#[test]
fn a_file_is_known_by_its_mark_and_tells_what_its_integers_mean() {
    let folder = tempfile::tempdir().unwrap();
    let renamed = folder.path().join("model.bin");
    std::fs::copy(path("quantised-probabilities"), &renamed).unwrap();
    let model = Model::open(renamed).unwrap();
    let signature = model.default_signature().unwrap();
    assert_eq!(model.format(), Format::TfLite);
    assert_eq!(model.quantization(&signature.inputs()[0]), Some((0.03, 4)));
    assert_eq!(model.quantization(&signature.outputs()[0]), None);
}

#[test]
fn it_is_not_written_back_and_is_no_other_format() {
    let error = Optimizer::new().run(path("converted-conv-f32")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("its format cannot be written"), "{error}");
    let error = Model::from_bytes(Format::TfLite, "node { name: 'x' }").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidModel);
    assert!(error.to_string().contains("not a TensorFlow Lite model"), "{error}");
}
