//! One case: a command line, and what must come of it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::compare::{self, Tolerance};
use crate::{files_below, root};

const TIMEOUT: Duration = Duration::from_secs(120);

/// A folder with a `case.json`.
#[derive(Deserialize)]
pub struct Case {
    /// Where its files are, and where its command runs.
    #[serde(skip)]
    pub folder: PathBuf,
    args: Vec<String>,
    expected: Option<PathBuf>,
    #[serde(flatten)]
    tolerance: Tolerance,
    /// Words that the message must hold, if the run is to fail.
    error: Option<Vec<String>>,
}

/// What a command printed if it succeeded, or its message if it failed.
pub type Outcome = Result<Vec<u8>, String>;

impl Case {
    /// The case in this folder.
    pub fn read(folder: &Path) -> Result<Self> {
        let file = folder.join("case.json");
        let parse = || -> Result<Self> { Ok(serde_json::from_slice(&fs::read(&file)?)?) };
        let case = parse().with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Self { folder: folder.into(), ..case })
    }

    /// The cases in and below a folder. That there are none is an error.
    pub fn find(folder: &Path) -> Result<Vec<Self>> {
        let files = files_below(folder)?;
        let folders = files.iter().filter(|file| file.ends_with("case.json"));
        let cases = folders.filter_map(|file| file.parent()).map(Self::read);
        let cases = cases.collect::<Result<Vec<_>>>()?;
        ensure!(!cases.is_empty(), "there are no cases in {}", folder.display());
        Ok(cases)
    }

    /// Its folder, for messages.
    pub fn name(&self) -> impl std::fmt::Display {
        self.folder.strip_prefix(root()).unwrap_or(&self.folder).display()
    }

    /// Whether it expects arrays, and not an error or printed text.
    pub fn expects_values(&self) -> bool {
        self.expected.is_some() && !self.expects_text()
    }

    /// Whether it is judged by what the command prints.
    pub fn expects_text(&self) -> bool {
        self.expected.as_deref().and_then(Path::extension).is_some_and(|kind| kind == "json")
    }

    /// The subcommand.
    pub fn verb(&self) -> &str {
        self.args.first().map_or("", String::as_str)
    }

    /// The command that has this case's verb.
    pub fn program(&self) -> &'static str {
        match self.verb() {
            "traverse" | "propagate" | "infer" | "train" | "info" => "graphprop",
            _ => "tensorill",
        }
    }

    /// Whether its model reads or writes files, as a SavedModel does. ONNX's external data does not
    /// count, since a caller can supply it.
    pub fn model_needs_files(&self) -> Result<bool> {
        let Some(model) = self.args.get(1).filter(|_| self.program() == "tensorill") else {
            return Ok(false);
        };
        let is_own = |file: &PathBuf| {
            let named = self.args.iter().map(Path::new).chain(self.expected.as_deref());
            named.chain([Path::new("case.json")]).any(|name| self.folder.join(name) == *file)
        };
        Ok(self.folder.join(model).is_dir()
            || self.args.iter().any(|arg| arg == "--write-folder")
            || !model.ends_with(".onnx") && !files_below(&self.folder)?.iter().all(is_own))
    }

    /// The arguments between the verb and `--output`.
    pub fn selection(&self) -> impl Iterator<Item = &String> {
        self.args.iter().skip(1).take_while(|&arg| arg != "--output" && arg != "--predictions")
    }

    /// The case's program, to be run in its folder.
    pub fn command(&self, bin_dir: &Path) -> Command {
        let mut command = Command::new(
            bin_dir.join(self.program()).with_extension(std::env::consts::EXE_EXTENSION),
        );
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    /// Runs the case's program, after `adjust` has had its say, and judges the outcome.
    pub fn check(&self, bin_dir: &Path, adjust: impl FnOnce(&mut Command)) -> Result<()> {
        self.judge(|args| {
            let scratch = tempfile::tempdir()?;
            let [stdout, stderr] = ["stdout", "stderr"].map(|name| scratch.path().join(name));
            let mut command = self.command(bin_dir);
            adjust(
                command.args(args).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?),
            );
            let status = finish(&mut command)?;
            let message = String::from_utf8_lossy(&fs::read(stderr)?).into_owned();
            match status.code() {
                Some(0) => Ok(Ok(fs::read(stdout)?)),
                Some(1) => Ok(Err(message)),
                _ => bail!("{status}: {}", start_of(&message)),
            }
        })
    }

    /// Has `run` carry out the case's arguments, and fails if the outcome is not the expected.
    pub fn judge(&self, run: impl FnOnce(Vec<String>) -> Result<Outcome>) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let kind = self.expected.as_deref().and_then(Path::extension);
        let out = scratch.path().join("out").with_extension(kind.unwrap_or("npz".as_ref()));
        let args = self.args.iter().map(|arg| arg.replace("{out}", &out.to_string_lossy()));
        let printed = match (run(args.collect())?, &self.error) {
            (Ok(printed), None) => printed,
            (Ok(_), Some(_)) => bail!("it succeeded, and should have failed"),
            (Err(message), None) => bail!("it failed: {}", start_of(&message)),
            (Err(message), Some(words)) => {
                ensure!(!out.exists(), "a failed run left an output file");
                let missing: Vec<_> =
                    words.iter().filter(|&word| !message.contains(word)).collect();
                ensure!(missing.is_empty(), "{missing:?} is not in: {}", start_of(&message));
                return Ok(());
            }
        };
        let expected = self.folder.join(self.expected.as_ref().context("it expects nothing")?);
        match kind.and_then(|kind| kind.to_str()) {
            Some("json") => compare::json(&printed, &fs::read(expected)?),
            Some("npy") => compare::arrays(&out, &expected, self.tolerance),
            _ => compare::archives(&out, &expected, self.tolerance),
        }
    }
}

fn start_of(message: &str) -> String {
    message.split_whitespace().take(60).collect::<Vec<_>>().join(" ")
}

fn finish(command: &mut Command) -> Result<ExitStatus> {
    let program = command.get_program().display().to_string();
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    let start = Instant::now();
    while start.elapsed() < TIMEOUT {
        match child.try_wait()? {
            Some(status) => return Ok(status),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    child.kill()?;
    child.wait()?;
    bail!("no answer in {TIMEOUT:?}")
}
