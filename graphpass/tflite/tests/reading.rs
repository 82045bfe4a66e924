//! Reads the models of the conformance cases, whole and damaged.

use expect_test::expect;
use tensorill_tflite::{Error, LoadOptions, Model};

fn bytes_of(case: &str) -> Vec<u8> {
    let folder = xtask_cases::folder().unwrap().join("tflite").join(case);
    std::fs::read(folder.join("model.tflite")).unwrap()
}

#[test]
fn quantisation_is_spelt_out() {
    let model = Model::from_bytes(bytes_of("quantised-probabilities")).unwrap();
    let (graph, signature) = (model.graph(), &model.signatures()[0]);
    let mut port = graph.find_tensor(&signature.outputs[0].tensor);
    let mut way = String::new();
    while let Some(at) = port {
        way = format!("{}\n{way}", graph.op(at.node));
        port = graph.input(at.node, 0);
    }
    expect![[r#"
        INPUT
        DEQUANTIZE{scale: float32[] 0.03, zero_point: int8[] 4, axis: 0}
        LOGISTIC
        QUANTIZE{scale: float32[] 0.00390625, zero_point: int8[] -128, axis: 0}
        DEQUANTIZE{scale: float32[] 0.00390625, zero_point: int8[] -128, axis: 0}
    "#]]
    .assert_eq(&way);
    let meaning = signature.inputs[0].quantization.as_ref().unwrap();
    assert_eq!((&meaning.scales[..], &meaning.zero_points[..]), (&[0.03][..], &[4][..]));
}

#[test]
fn signatures_initialisers_and_metadata_are_listed() {
    let model = Model::from_bytes(bytes_of("converted-counter")).unwrap();
    let names: Vec<_> = model.signatures().iter().map(|signature| &signature.name).collect();
    assert_eq!(names, ["add", "scale"]);
    assert_eq!(model.initializers(), ["call_once"]);
    assert!(model.metadata().any(|(key, _)| key == "min_runtime_version"));
}

#[test]
fn nesting_is_limited() {
    let read = |depth| {
        Model::from_bytes_with(bytes_of("state-branches"), &LoadOptions::new().max_nesting(depth))
    };
    assert!(matches!(read(0), Err(Error::TooDeep { limit: 0 })));
    assert!(read(1).is_ok());
}

/// Each byte in turn is changed, and the file is cut there.
#[test]
fn damage_is_an_error_or_another_model() {
    let options = LoadOptions::new().max_expansion(1 << 16);
    let (mut damaged, mut too_large) = (0, 0);
    for case in ["quantised-stored-weights", "state-loop-with-variable", "state-tables"] {
        let whole = bytes_of(case);
        for (at, flip) in (0..whole.len()).zip([0x01, 0x7f, 0x80].into_iter().cycle()) {
            let mut changed = whole.clone();
            changed[at] ^= flip;
            for bytes in [changed, whole[..at].to_vec()] {
                match Model::from_bytes_with(bytes, &options) {
                    Err(Error::Damaged { .. }) => damaged += 1,
                    Err(Error::TooLarge { .. }) => too_large += 1,
                    _ => {}
                }
            }
        }
    }
    assert!(damaged > 1000 && too_large > 0, "{damaged} were damaged, and {too_large} too large");
}
