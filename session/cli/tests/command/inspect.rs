//! `inspect`.

use serde_json::json;

use crate::support::Folder;

#[test]
fn graph_def_as_text() {
    let expected = "\
GraphDef: 3 nodes
Parameters: 0 values, 0 bytes

Inputs and outputs:
          name      type
  input   x:0       float32[?, 2]
  output  logits:0  float32[?, 2]

Ops:
  count  op
      1  Identity
      1  Placeholder
      1  Relu

All ops are supported.
";
    assert_eq!(Folder::new().succeeds("inspect model.pb"), expected);
}

#[test]
fn saved_model_shows_its_signature_and_counts_its_variables() {
    let summary = Folder::new().json("inspect SAVED --json");
    let input = json!({
        "name": "x", "tensor": "serving_default_x:0", "dtype": "float32", "shape": [null, 2],
        "optional": false,
    });
    assert_eq!(summary["signatures"]["serving_default"]["inputs"], json!([input]));
    assert_eq!((&summary["parameters"], &summary["parameter_bytes"]), (&json!(4), &json!(16)));
    assert_eq!((&summary["ops"]["MatMul"], &summary["unsupported"]), (&json!(1), &json!([])));
}

#[test]
fn onnx_dimensions_keep_their_names() {
    let summary = Folder::new().json("inspect model.onnx --json");
    assert_eq!(summary["inputs"][0]["shape"], json!(["batch", 2]));
    assert_eq!(summary["outputs"][0]["name"], "logits");
}

#[test]
fn unsupported_ops_are_listed_and_are_no_failure() {
    let folder = Folder::new();
    folder.build_unsupported();
    let summary = folder.json("inspect odd.pb --json");
    let ops: Vec<_> =
        summary["unsupported"].as_array().unwrap().iter().map(|one| &one["op"]).collect();
    assert_eq!(ops, ["Frobnicate", "Defenestrate"]);
}

#[test]
fn the_plan_is_shown_after_any_stage_with_the_declined_fusions() {
    let folder = Folder::new();
    folder.build("sums.pb", |g| {
        let x = g.placeholder("x", session::DType::I32, &[-1]).identity().named("copy");
        let _ = ((x + 2) * 3).named("y");
    });
    let after = |stage| folder.succeeds(&format!("inspect sums.pb --fetch y --plan{stage}"));
    assert!(after("=cut").contains("copy") && !after("=simplify").contains("copy"));
    assert!(!after("=lower").contains("declined"));
    assert!(after("").contains("declined: chains at"), "{}", after(""));
    folder.fails("inspect sums.pb --fetch y --plan=polish", 1, &["polish", "channels-last"]);
}

#[test]
fn names_stay_text_in_pictures_and_on_the_terminal() {
    let folder = Folder::new();
    folder.write("names.pbtxt", r#"node { name: "<b>\"\033[2J" op: "Odd" }"#);
    let printed = folder.succeeds("inspect names.pbtxt --dot out.dot --svg out.svg");
    assert!(printed.contains("<b>") && !printed.contains('\x1b'), "{printed}");
    assert!(folder.read("out.dot").contains("digraph"));
    let svg = folder.read("out.svg");
    assert!(svg.contains("&lt;b&gt;") && !svg.contains("<b>"), "{svg}");
}

#[test]
fn tflite_shows_what_its_integers_mean() {
    let (folder, cases) = (Folder::new(), xtask_cases::folder().unwrap());
    let model = std::fs::read(cases.join("tflite/quantised-probabilities/model.tflite")).unwrap();
    folder.write("model.tflite", model);
    assert!(folder.succeeds("inspect model.tflite").contains("scale 0.03, zero point 4"));
    let summary = folder.json("inspect model.tflite --json");
    assert_eq!(
        (&summary["format"], &summary["ops"]["SOFTMAX"]),
        (&json!("TensorFlow Lite"), &json!(1))
    );
    assert_eq!(summary["inputs"][0]["quantization"]["zero_point"], 4);
    folder.fails("optimize model.tflite --output small.tflite", 1, &["cannot be written"]);
}
