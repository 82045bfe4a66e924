//! `graphprop train`, and what `infer` makes of its files.

use serde_json::Value;

use crate::support::Folder;

const TRAIN: &str = "graphprop train --graph tree.csv --features x.npy --epochs 5";
const INFER: &str =
    "graphprop infer --graph tree.csv --features x.npy --weights new --output again.npy";

#[test]
fn infer_repeats_the_predictions_with_no_flags() {
    let folder = Folder::new();
    let variants = [
        "gcn --normalize-features --norm batch --depth 3 --residual",
        "sage --aggregation pool --activation tanh --jump max --fanout 1,2",
        "gatv2 --heads 2 --dropout 0.5",
        "appnp --steps 2 --alpha 0.5",
        "gin --epochs 0",
    ];
    for flags in variants {
        let train =
            if flags.contains("--epochs") { TRAIN.replace("--epochs 5", "") } else { TRAIN.into() };
        folder.succeed(&format!(
            "{train} --labels y.npy --model {flags} --output new --predictions p.npy"
        ));
        assert_eq!(folder.run(INFER).stderr, "");
        assert_eq!(folder.floats("again.npy"), folder.floats("p.npy"), "{flags}");
    }
    folder.succeed(&format!("{TRAIN} --labels y.npy --weights new --output new"));
}

#[test]
fn each_task_reports_its_figures() {
    let folder = Folder::new();
    folder.save_integers("mask.npy", &[1, 0, 0, 0, 1]);
    folder.save_integers("graphs.npy", &[0, 0, 0, 0, 0]);
    folder.save_integers("one.npy", &[1]);
    let figures = |flags: &str| -> Value {
        serde_json::from_str(&folder.succeed(&format!("{TRAIN} --model gcn --json {flags}")))
            .unwrap()
    };
    let is_share = |value: &Value| (0.0..=1.0).contains(&value.as_f64().unwrap());
    assert!(is_share(&figures("--labels y.npy --test-mask mask.npy")["test_accuracy"]));
    assert!(is_share(&figures("--task links")["test_mrr"]));
    assert!(figures("--labels y.npy --bench")["median_ms"].as_f64().unwrap() > 0.0);
    assert_eq!(
        figures("--labels one.npy --graph-ids graphs.npy --lr 0.1 --output new")["train_accuracy"],
        1.0
    );
    folder.succeed(INFER);
    assert_eq!(folder.floats("again.npy").len(), 2);
}

#[test]
fn a_failed_run_leaves_earlier_output_as_it_was() {
    let folder = Folder::new();
    folder.save_integers("short.npy", &[1, 0]);
    folder.write("old", "weights");
    folder.write("old.npy", "logits");
    let failures = [
        (
            "--labels short.npy --predictions old.npy",
            "short.npy: the labels have shape [2], but there are 5 nodes",
        ),
        ("--labels y.npy --val-mask short.npy", "short.npy: the mask has shape [2]"),
        ("--labels y.npy --optimizer sgd --lr 1e30 --predictions old.npy", "the loss is"),
        ("--labels y.npy --predictions missing/p.npy", "missing"),
        ("--labels y.npy --predictions y.npy", "--labels"),
        ("--labels y.npy --heads 2", "has no heads"),
    ];
    let before = folder.listing();
    for (flags, words) in failures {
        folder.fail(&format!("{TRAIN} --model sage --output old {flags}"), 1, words);
        assert_eq!(
            (folder.read("old"), folder.read("old.npy"), &folder.listing()),
            ("weights".into(), "logits".into(), &before)
        );
    }
    folder.fail(&format!("{TRAIN} --labels y.npy"), 2, "--model is needed");
    folder.fail(&format!("{TRAIN} --labels y.npy --model gcn --patience 3"), 2, "--val-mask");
    folder.fail(&format!("{TRAIN} --labels y.npy --model rgcn"), 1, "--triples");
}
