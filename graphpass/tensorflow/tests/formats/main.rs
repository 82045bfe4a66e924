//! Reading and writing TensorFlow's files. `xtask/scripts/make_tensorflow_files.py` writes `data/`.

mod checkpoints;
mod damage;
mod export;
mod functions;
mod graphs;
mod ops;
mod saved_models;
mod tensors;

use std::path::{Path, PathBuf};

use graphpass::NamedOp;
use tensorill_tensorflow::GraphDef;

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

/// A copy of the test data, to tamper with.
fn scratch_data() -> tempfile::TempDir {
    fn copy(from: &Path, to: &Path) {
        std::fs::create_dir_all(to).unwrap();
        for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
            match entry.path().is_dir() {
                true => copy(&entry.path(), &to.join(entry.file_name())),
                false => drop(std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
            }
        }
    }
    let scratch = tempfile::tempdir().unwrap();
    copy(&data(""), scratch.path());
    scratch
}

/// A node's fields in text, from `name Op input...` and attributes as `key=value`.
fn fields(head: &str, attrs: &[&str]) -> String {
    let mut words = head.split(' ');
    let mut text = format!("name: '{}' op: '{}'", words.next().unwrap(), words.next().unwrap());
    text.extend(words.map(|input| format!(" input: '{input}'")));
    for (key, value) in attrs.iter().map(|attr| attr.split_once('=').unwrap()) {
        text += &format!(" attr {{ key: '{key}' value {{ {value} }} }}");
    }
    text
}

fn node(head: &str, attrs: &[&str]) -> String {
    format!("node {{ {} }}\n", fields(head, attrs))
}

const FLOAT: &str = "T=type: DT_FLOAT";

fn placeholder(name: &str) -> String {
    node(&format!("{name} Placeholder"), &["dtype=type: DT_FLOAT"])
}

#[track_caller]
fn read(parts: &[String]) -> GraphDef {
    GraphDef::from_bytes(parts.concat()).unwrap()
}

#[track_caller]
fn refusal(parts: &[String]) -> String {
    GraphDef::from_bytes(parts.concat()).unwrap_err().to_string()
}

#[track_caller]
fn op<'a>(file: &'a GraphDef, name: &str) -> &'a NamedOp {
    file.graph().op(file.graph().find(name).unwrap())
}

#[track_caller]
fn assert_mentions(message: impl ToString, words: &[&str]) {
    let message = message.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not all in: {message}");
}
