//! `generate`, `transcribe`, `embed` and `rerank`, on the tiny models of the cases.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ndtensor::npy;
use serde_json::Value;
use xtask_cases::Case;

use crate::support::Folder;

fn cases() -> PathBuf {
    xtask_cases::folder().unwrap().join("tasks")
}

fn copy(name: &str, to: &Path) {
    let source = cases().join(name);
    for file in xtask_cases::files_below(&source).unwrap() {
        let copy = to.join(file.strip_prefix(&source).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}

fn folder_with(model: &str) -> Folder {
    let folder = Folder::new();
    copy(&format!("models/{model}"), &folder.path(model));
    folder
}

/// What a command that is fed `input` prints, and what it notes.
fn piped(folder: &Folder, line: &str, input: &str) -> (String, String) {
    folder.write("input", input);
    let output =
        folder.command(line).stdin(File::open(folder.path("input")).unwrap()).output().unwrap();
    let [printed, noted] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{line}: {noted}");
    (printed, noted)
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_case_gives_the_answer_of_transformers() {
    let programs = Path::new(env!("CARGO_BIN_EXE_tensorill")).parent().unwrap();
    let fault =
        |case: &Case| Some(format!("{}: {:#}", case.name(), case.check(programs, |_| {}).err()?));
    let faults: Vec<_> = Case::find(&cases()).unwrap().iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_repository_is_found_in_the_cache_or_the_download_is_named() {
    let folder = Folder::new();
    copy("models/bert", &folder.path("hub/models--owner--bert/snapshots/abc"));
    fs::create_dir_all(folder.path("hub/models--owner--bert/snapshots/old")).unwrap();
    fs::create_dir_all(folder.path("hub/models--owner--bert/refs")).unwrap();
    folder.write("hub/models--owner--bert/refs/main", "abc");
    let run = |line| folder.command(line).env("HF_HUB_CACHE", folder.path("hub")).output().unwrap();
    assert!(run("embed owner/bert tea").status.success());
    let missing = run("embed owner/other tea");
    assert_eq!(missing.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&missing.stderr).contains("`hf download owner/other`"));
}

#[test]
fn variants_are_listed() {
    let folder = folder_with("t5");
    assert_eq!(folder.succeeds("generate t5 --list-variants"), "default\nsplit\n");
    assert!(piped(&folder, "generate t5 -p a --max-tokens 1", "").1.contains("offers split"));
    folder.fails("generate t5 -p a --variant q4", 1, &["'q4'", "default, split"]);
}

#[test]
fn lines_are_embedded_as_arguments_are_however_they_were_saved() {
    let folder = folder_with("bert");
    let long = "x".repeat(60);
    folder.succeeds(&format!("embed bert tea {long} net -o given.npy"));
    let lines = format!("\u{feff}tea\r\n{long}\r\nnet");
    assert!(
        piped(&folder, "embed bert -o piped.npy", &lines).1.contains("1 of 3 texts were cut to 48")
    );
    let [given, read] =
        ["given.npy", "piped.npy"].map(|name| npy::load(folder.path(name)).unwrap());
    assert!(read.is_close(&given, 1e-4, 1e-5) && given.shape() == [3, 16]);
    assert_eq!(json_lines(&folder.succeeds("embed bert --input input")).len(), 3);

    piped(&folder, "embed bert -o none.npy", "");
    assert_eq!(npy::load(folder.path("none.npy")).unwrap().shape(), [0, 16]);
    folder.write("latin", b"tea\nZo\xeb\n");
    folder.fails("embed bert -i latin -o out.npy", 1, &["line 2", "UTF-8"]);
    folder.fails("embed bert -i input -o input", 1, &["the input"]);
    folder.fails("embed bert tea -o bert/tokenizer.json", 1, &["the model's file"]);
}

#[test]
fn a_ranking_shows_the_best_first() {
    let folder = folder_with("reranker");
    let best =
        folder.json("rerank reranker -q tea a net the --json")["ranking"][0].as_u64().unwrap();
    let (printed, _) = piped(&folder, "rerank reranker -q tea --top 1", "a\nnet\nthe\n");
    let ending = format!("\t{}\t{}\n", best + 1, ["a", "net", "the"][best as usize]);
    assert!(printed.ends_with(&ending) && printed.lines().count() == 1, "{printed}");
}

#[test]
fn a_chat_answers_each_line_and_keeps_its_cache() {
    let folder = folder_with("llama");
    let flags = "--system tea --max-tokens 4 --json";
    let (printed, _) =
        piped(&folder, &format!("generate llama {flags}"), "net\n\nmud\n/reset\nnet\n/exit\nno\n");
    let [first, second, again] = &json_lines(&printed)[..] else { panic!("{printed}") };
    assert_eq!(first, &folder.json(&format!("generate llama --ask net {flags}")));
    assert!(second["cached_tokens"].as_u64() >= first["prompt_tokens"].as_u64());
    assert_eq!(again["tokens"], first["tokens"]);
}

#[test]
fn prompts_in_a_file_give_a_line_each() {
    let folder = folder_with("llama");
    piped(&folder, "generate llama --prompts - --max-tokens 4 -o answers", "tide\nthe\n");
    let alone = |word| folder.json(&format!("generate llama -p {word} --max-tokens 4 --json"));
    assert_eq!(json_lines(&folder.read("answers")), [alone("tide"), alone("the")]);
    folder.fails("generate llama -p a --greedy --beams 2", 2, &["--beams"]);
}

#[test]
fn a_bench_needs_no_tokenizer() {
    let folder = folder_with("genai");
    fs::remove_file(folder.path("genai/tokenizer.json")).unwrap();
    let figures = folder.json("generate genai --bench --prompt-tokens 5 --max-tokens 3");
    assert!(figures["prompt_ms"].as_f64() > Some(0.0) && figures["median_ms"].as_f64() > Some(0.0));
    folder.fails("generate genai --bench --prompt-tokens 2048", 1, &["context"]);
    folder.fails("generate genai --prompt a", 1, &["tokenizer.json"]);
}

#[test]
fn an_outputs_name_chooses_the_form_of_a_transcript() {
    let folder = folder_with("whisper");
    copy("sounds", &folder.path(""));
    folder.succeeds("transcribe whisper window.wav -o out.SRT");
    assert!(folder.read("out.SRT").starts_with("1\n00:00:00,"));
    folder.fails("transcribe whisper model.pb -o out.txt", 1, &["model.pb", "not a WAV"]);
}
