//! Finding a model's files, and what is said when they are not there.

use std::fs;

use tensorill_tasks::{Embedder, Folder, Reranker};

use crate::{Scratch, assert_says, data, model};

#[test]
fn variants_are_listed_and_chosen() {
    let scratch = Scratch::of("bert");
    fs::create_dir(scratch.path("onnx")).unwrap();
    fs::write(scratch.path("onnx/model_q4.onnx"), "no graph").unwrap();
    fs::copy(scratch.path("model.onnx"), scratch.path("onnx/model-O2.onnx")).unwrap();
    assert_eq!(scratch.open().variants(), ["default", "O2", "q4"]);
    assert!(Embedder::load(&scratch.open()).is_ok());
    assert_says(Embedder::load(&scratch.open().variant("q4").unwrap()), "model_q4.onnx");
    assert_says(scratch.open().variant("q8"), "default, O2, q4");

    fs::remove_file(scratch.path("model.onnx")).unwrap();
    assert_says(Embedder::load(&scratch.open()), "choose one of: O2, q4");
    assert!(Embedder::load(&scratch.open().variant("o2").unwrap()).is_ok());
    assert!(Embedder::load(&Folder::open(scratch.path("onnx/model-O2.onnx")).unwrap()).is_ok());

    fs::remove_file(scratch.path("onnx/model_q4.onnx")).unwrap();
    assert!(Embedder::load(&scratch.open()).is_ok());
}

#[test]
fn what_is_missing_or_broken_is_named() {
    assert_says(Folder::open(data("sounds")), "optimum-cli export onnx");
    assert_says(Folder::open(data("text.json")), "not a model's folder");
    let scratch = Scratch::of("bert");
    assert_says(Embedder::load(&scratch.write("tokenizer.json", "{}")), "tokenizer.json");
    let huge = r#"{"model": {"vocab": {"a": 4000000000}}}"#;
    assert_says(Embedder::load(&scratch.write("tokenizer.json", huge)), "past the limit");
    fs::remove_file(scratch.path("tokenizer.json")).unwrap();
    assert_says(Embedder::load(&scratch.open()), "has no tokenizer.json");
    let modules = r#"[{"path": "", "type": "sentence_transformers.models.LSTM"}]"#;
    assert_says(Embedder::load(&scratch.write("modules.json", modules)), "LSTM");
    assert_says(
        Embedder::load(&scratch.write("config.json", r#"{"architectures": 3}"#)),
        "'architectures'",
    );
}

#[test]
fn a_model_for_another_task_is_refused() {
    assert_says(Embedder::load(&model("reranker")), "not exported for this task");
    assert_says(Reranker::load(&model("bert")), "not exported for this task");
    assert_says(Reranker::load(&model("llama")).unwrap().score("a", &["b"]), "no reranker");
    assert_says(Embedder::load(&model("whisper")), "input_features");
    #[cfg(feature = "generate")]
    for name in ["bert", "reranker"] {
        assert_says(tensorill_tasks::Generator::load(&model(name)), "not exported for this task");
    }
    #[cfg(feature = "transcribe")]
    assert_says(tensorill_tasks::Transcriber::load(&model("t5")), "input_ids");
}
