//! A folder of small models, and the command run in it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use graphpass::{Dim, Fact, Graph, NamedOp};
use session::DType;
use session::build::GraphBuilder;
use tensorill_onnx::OnnxDialect;

/// `y = x @ [[1, 2], [3, 4]]`, saved by TensorFlow with the matrix in a variable.
pub const SAVED_MODEL: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../graphpass/tensorflow/tests/data/module");

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// Holds `model.pb` and `model.onnx`. In both, `logits = relu(x)` for `x` of shape `[?, 2]`.
    pub fn new() -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.build("model.pb", |g| {
            let _ = g.placeholder("x", DType::F32, &[-1, 2]).identity().relu().named("logits");
        });
        let onnx = OnnxDialect::new(21);
        let rows =
            Fact::of_dtype(DType::F32).with_shape([Dim::Named("batch".into()), Dim::Known(2)]);
        let mut graph = Graph::new();
        let x = graph.add("x", onnx.input(rows), &[]);
        graph.add_parameter(x);
        let copy = graph.add("copy", onnx.stamp(NamedOp::new("Identity")), &[x.into()]);
        let relu = graph.add("relu", onnx.stamp(NamedOp::new("Relu")), &[copy.into()]);
        graph.add_named_result("logits", relu.into());
        tensorill_onnx::Model::new(graph, onnx).save(folder.path("model.onnx")).unwrap();
        folder
    }

    pub fn build(&self, name: &str, build: impl FnOnce(&GraphBuilder)) {
        let g = GraphBuilder::new();
        build(&g);
        g.save(self.path(name)).unwrap();
    }

    /// Adds `odd.pb`, whose output `y` needs two ops that do not exist, and whose `x` needs none.
    pub fn build_unsupported(&self) {
        self.build("odd.pb", |g| {
            let x = g.constant(1f32).named("x");
            let first = g.op("Frobnicate").input(x).custom([DType::F32]).output().named("first");
            let _ = g.op("Defenestrate").input(first).custom([DType::F32]).output().named("y");
        });
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    /// Arguments are split at spaces, and `SAVED` stands for [`SAVED_MODEL`].
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tensorill"));
        let args =
            line.split_whitespace().map(|arg| if arg == "SAVED" { SAVED_MODEL } else { arg });
        command.current_dir(self.0.path()).args(args);
        command
    }

    /// Standard output, of a command that must succeed.
    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.succeeds(line)).unwrap()
    }

    /// The command must exit with `status`, say all these words, and print and leave nothing.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let (before, output) = (self.files(), self.command(line).output().unwrap());
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        for word in words {
            assert!(message.contains(word), "{line}: no `{word}` in: {message}");
        }
        assert_eq!(output.stdout, b"", "{line}");
        assert_eq!(self.files(), before, "{line}");
    }
}
