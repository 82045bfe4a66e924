//! `run` and `bench` on good input.

use ndtensor::{npy, npz};
use session::{DType, Tensor};

use crate::support::Folder;

fn row(values: [f32; 2]) -> Tensor {
    Tensor::from_slice(&[1, 2], &values).unwrap()
}

#[test]
fn outputs_are_printed_under_their_names() {
    let folder = Folder::new();
    let printed = |model| folder.succeeds(&format!("run {model} --input x=[[-1,2]]"));
    assert_eq!(printed("model.pb"), "logits:0  float32[1, 2]\n[[0. 2.]]\n");
    assert_eq!(printed("model.onnx"), "logits  float32[1, 2]\n[[0. 2.]]\n");
    assert_eq!(printed("SAVED"), "y  float32[1, 2]\n[[5. 6.]]\n");
}

#[test]
fn large_output_is_printed_in_short() {
    let folder = Folder::new();
    folder.build("range.pb", |g| {
        let _ = g.range(0, 1000, 1).reshape([2, 500]).named("y");
    });
    assert_eq!(
        folder.succeeds("run range.pb"),
        "y:0  int32[2, 500]\n[0 1 2 3 4] ... [995 996 997 998 999]\n\
         min 0 at [0, 0], max 999 at [1, 499], mean 499.5\n"
    );
}

#[test]
fn archive_in_and_archive_out_with_fetches_as_typed() {
    let folder = Folder::new();
    npz::save(folder.path("in.npz"), [("x:0", &row([3.0, -4.0]))]).unwrap();
    npy::save(folder.path("x.npy"), &row([-5.0, 6.0])).unwrap();
    for (inputs, expected) in [("", [3.0, 0.0]), ("--input x=x.npy", [0.0, 6.0])] {
        folder
            .succeeds(&format!("run model.pb --inputs in.npz {inputs} --fetch logits -o out.npz"));
        assert_eq!(npz::load(folder.path("out.npz")).unwrap(), [("logits".into(), row(expected))]);
    }
}

#[test]
fn initialisers_run_first_and_in_order() {
    let folder = Folder::new();
    folder.build("state.pb", |g| {
        let (v, x) = (g.variable("v", 1), g.placeholder("x", DType::I32, &[]));
        let _ = (v.assign_add(10).named("more"), (x * v).named("y"), g.initializer().named("init"));
    });
    let printed = folder.succeeds("run state.pb --init init --init more --input x=2 --fetch y");
    assert_eq!(printed, "y  int32[]\n22\n");
}

#[test]
fn bench_gives_its_figures_as_json() {
    let figures =
        Folder::new().json("bench model.onnx --input x=[[1,2]] --runs 7 --threads 1 --json");
    assert_eq!((&figures["runs"], &figures["threads"]), (&7.into(), &1.into()));
    assert!(figures["median_ms"].as_f64() >= figures["min_ms"].as_f64());
    assert!(figures["load_ms"].as_f64() > Some(0.0));
    assert_eq!(figures["peak_rss_mb"].is_number(), cfg!(target_os = "linux"));
}

#[test]
fn trace_names_the_nodes() {
    let folder = Folder::new();
    folder.succeeds("run model.pb --input x=[[1,2]] --trace trace.json");
    let trace: serde_json::Value = serde_json::from_str(&folder.read("trace.json")).unwrap();
    assert_eq!(trace["traceEvents"][0]["name"], "logits");
}
