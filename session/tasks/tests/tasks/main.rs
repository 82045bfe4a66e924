//! The tasks on tiny models. The family `tasks` of the cases has the models, transformers' answers,
//! and many more runs through the command.

mod folders;
#[cfg(feature = "generate")]
mod generate;
#[cfg(feature = "transcribe")]
mod speech;
#[cfg(feature = "generate")]
mod templates;
mod vectors;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tensorill_tasks::{Folder, Result};

fn data(name: &str) -> PathBuf {
    xtask_cases::folder().unwrap().join("tasks").join(name)
}

fn answers(name: &str) -> Value {
    serde_json::from_slice(&fs::read(data(name)).unwrap()).unwrap()
}

fn typed<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn model(name: &str) -> Folder {
    Folder::open(data("models").join(name)).unwrap()
}

/// A copy of a model's folder, to be changed.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn of(name: &str) -> Self {
        let (source, scratch) = (data("models").join(name), Self(tempfile::tempdir().unwrap()));
        for file in xtask_cases::files_below(&source).unwrap() {
            let copy = scratch.0.path().join(file.strip_prefix(&source).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(file, copy).unwrap();
        }
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) -> Folder {
        fs::write(self.path(name), text).unwrap();
        self.open()
    }

    fn open(&self) -> Folder {
        Folder::open(self.0.path()).unwrap()
    }
}

#[track_caller]
fn assert_says<T>(outcome: Result<T>, words: &str) {
    let message = outcome.err().expect("it should fail").to_string();
    assert!(message.contains(words), "no `{words}` in: {message}");
}
