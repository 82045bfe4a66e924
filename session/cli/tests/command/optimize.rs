//! `optimize`.

use serde_json::json;

use crate::support::Folder;

#[test]
fn each_format_shrinks_and_gives_the_same_values() {
    let folder = Folder::new();
    let values = |model: &str| {
        let printed = folder.succeeds(&format!("run {model} --input x=[[-1,2]]"));
        printed.lines().last().unwrap().to_owned()
    };
    let cases = [
        ("model.pb", "out.pb", 2),
        ("model.pb", "out.pbtxt", 2),
        ("model.onnx", "out.onnx", 1),
        ("SAVED", "frozen.pb", 3),
    ];
    for (model, output, nodes) in cases {
        let summary = folder.json(&format!("optimize {model} --output {output} --json"));
        assert_eq!(summary["nodes_after"], nodes, "{model}");
        assert!(summary["nodes_before"].as_u64() > Some(nodes), "{model}");
        assert_eq!(values(output), values(model));
    }
    assert!(folder.read("out.pbtxt").contains("op: \"Relu\""));
}

#[test]
fn summary_names_the_passes_and_the_interface() {
    let folder = Folder::new();
    let printed = folder.succeeds("optimize model.pb -o out.pb");
    assert!(
        printed.contains("identities") && printed.contains("3 nodes before, 2 after"),
        "{printed}"
    );
    let summary = folder.json("optimize SAVED -o out.pb --json");
    assert_eq!((&summary["inputs"], &summary["outputs"]), (&json!(["x:0"]), &json!(["y"])));
}

#[test]
fn a_tensor_whose_values_changed_loses_its_name() {
    let folder = Folder::new();
    folder.build("scaled.pb", |g| {
        let x = g.placeholder("x", session::DType::F32, &[1, 1]);
        let _ = (x.matmul([[0.3]]).named("product") * 2.0).named("y");
    });
    folder.succeeds("optimize scaled.pb -o out.pb");
    assert!(folder.succeeds("run out.pb --input x=[[1]]").ends_with("[[0.6]]\n"));
    folder.fails("run out.pb --input x=[[1]] --fetch product", 1, &["product"]);
}

#[test]
fn model_can_be_replaced_in_place() {
    let folder = Folder::new();
    for model in ["model.pb", "model.onnx"] {
        folder.succeeds(&format!("optimize {model} --output {model}"));
        assert!(folder.json(&format!("inspect {model} --json"))["ops"]["Identity"].is_null());
    }
}

#[test]
fn unsupported_ops_are_kept() {
    let folder = Folder::new();
    folder.build_unsupported();
    folder.succeeds("optimize odd.pb --fetch y -o out.pbtxt");
    assert!(folder.read("out.pbtxt").contains("Frobnicate"));
}

#[test]
fn wrong_names_are_refused() {
    let folder = Folder::new();
    folder.fails("optimize model.pb --fetch logit -o out.pb", 1, &["nearest is 'logits:0'"]);
    folder.fails("optimize model.pb -o out.onnx", 1, &["out.onnx", "not converted"]);
    folder.fails("optimize model.onnx -o out.pb", 1, &["out.pb", "not converted"]);
    folder.fails("optimize SAVED -o saved_model.pb", 1, &["saved_model.pb", "GraphDef"]);
}
