//! A folder of small sound files, and a shell in it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use graphprop::Tensor;
use graphprop::ndtensor::{npy, safetensors};
use tempfile::TempDir;

/// Five nodes, with edges from child to parent.
pub const TREE: &str = "1,0\n2,0\n3,2\n4,2\n";
pub const SUBTREE_TOTALS: &str = "graphprop propagate --graph tree.csv --features x.npy \
    --order topo --message copy_u --reduce sum --update add";

/// Far more than any test needs; it turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// `x.npy` holds 1 to 5 `w.npy` 10 to 40, and `y.npy` labels. The GCN has one layer, and the GraphSAGE two,
    /// each of which adds the mean of a node's children to it.
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("tree.csv", TREE);
        folder.save("x.npy", &[5, 1], &[1.0, 2.0, 3.0, 4.0, 5.0]);
        folder.save("w.npy", &[4], &[10.0, 20.0, 30.0, 40.0]);
        folder.save_integers("y.npy", &[0, 0, 1, 1, 1]);
        let one = Tensor::full(&[1, 1], 1.0f32).unwrap();
        let sage = ["0.lin_l", "0.lin_r", "1.lin_l", "1.lin_r"];
        for (file, maps) in [("gcn.safetensors", &["0.lin"][..]), ("sage.safetensors", &sage)] {
            let weights = maps.iter().map(|map| (format!("convs.{map}.weight"), one.clone()));
            safetensors::save(folder.path(file), weights.collect::<Vec<_>>()).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn save(&self, name: &str, shape: &[usize], values: &[f32]) {
        npy::save(self.path(name), &Tensor::from_slice(shape, values).unwrap()).unwrap();
    }

    pub fn save_integers(&self, name: &str, values: &[i64]) {
        npy::save(self.path(name), &values.to_vec().into()).unwrap();
    }

    pub fn floats(&self, name: &str) -> Vec<f32> {
        npy::load(self.path(name)).unwrap().to_vec().unwrap()
    }

    pub fn listing(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    /// A shell that finds the command by its name.
    pub fn shell(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_graphprop")).parent().unwrap();
        let search_path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&self.0).env("PATH", search_path);
        shell.stdin(Stdio::null());
        shell
    }

    pub fn run(&self, script: &str) -> Outcome {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let mut shell = self.shell(script);
        shell.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let (mut child, start) = (shell.spawn().unwrap(), Instant::now());
        while child.try_wait().unwrap().is_none() {
            if start.elapsed() > PATIENCE {
                child.kill().unwrap();
            }
            thread::sleep(Duration::from_millis(1));
        }
        let [stdout, stderr] = [stdout, stderr].map(|file| fs::read_to_string(file).unwrap());
        Outcome { code: child.wait().unwrap().code(), stdout, stderr }
    }

    /// The standard output of a script that succeeds without a warning.
    #[track_caller]
    pub fn succeed(&self, script: &str) -> String {
        let outcome = self.run(script);
        let is_calm = outcome.stderr.lines().all(|line| line.starts_with("note: assumed"));
        assert!(outcome.code == Some(0) && is_calm, "{script}: {outcome:?}");
        outcome.stdout
    }

    #[track_caller]
    pub fn fail(&self, script: &str, code: i32, words: &str) {
        let outcome = self.run(script);
        let is_as_expected = outcome.code == Some(code) && outcome.stderr.contains(words);
        assert!(is_as_expected && outcome.stdout.is_empty(), "{script}: {outcome:?}");
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// An npy file without its data.
pub fn npy_header(dtype: &str, shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}
