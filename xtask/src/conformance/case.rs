//! One case: a command line, and what must come of it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::compare::{self, Tolerance};
use crate::shell;

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
pub struct Case {
    #[serde(skip)]
    pub folder: PathBuf,
    args: Vec<String>,
    expected: Option<PathBuf>,
    #[serde(flatten)]
    tolerance: Tolerance,
    /// Words that the message must hold, if the run is to fail.
    error: Option<Vec<String>>,
}

impl Case {
    pub fn read(folder: &Path) -> Result<Self> {
        let file = folder.join("case.json");
        let parse = || -> Result<Self> { Ok(serde_json::from_slice(&fs::read(&file)?)?) };
        let case = parse().with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Self { folder: folder.into(), ..case })
    }

    /// The cases in and below a folder. That there are none is an error.
    pub fn find(folder: &Path) -> Result<Vec<Self>> {
        let files = shell::files_below(folder)?;
        let folders = files.iter().filter(|file| file.ends_with("case.json"));
        let cases = folders.filter_map(|file| file.parent()).map(Self::read);
        let cases = cases.collect::<Result<Vec<_>>>()?;
        ensure!(!cases.is_empty(), "there are no cases in {}", folder.display());
        Ok(cases)
    }

    pub fn name(&self) -> impl std::fmt::Display {
        self.folder.strip_prefix(shell::root()).unwrap_or(&self.folder).display()
    }

    pub fn verb(&self) -> &str {
        self.args.first().map_or("", String::as_str)
    }

    /// The command that has this case's verb.
    pub fn program(&self) -> &'static str {
        match self.verb() {
            "traverse" | "propagate" | "infer" | "info" => "graphprop",
            _ => "tensorill",
        }
    }

    /// The arguments between the verb and `--output`.
    pub fn selection(&self) -> impl Iterator<Item = &String> {
        self.args.iter().skip(1).take_while(|&arg| arg != "--output")
    }

    /// The case's program, to be run in its folder.
    pub fn command(&self, bin_dir: &Path) -> Command {
        let mut command = Command::new(shell::program(bin_dir, self.program()));
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    /// Runs the case, after `adjust` has had its say, and fails if the outcome is not the expected.
    pub fn check(&self, bin_dir: &Path, adjust: impl FnOnce(&mut Command)) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let [stdout, stderr, out] = ["stdout", "stderr", "out"].map(|n| scratch.path().join(n));
        let kind = self.expected.as_deref().and_then(Path::extension);
        let out = out.with_extension(kind.unwrap_or("npz".as_ref()));
        let mut command = self.command(bin_dir);
        command.args(self.args.iter().map(|arg| arg.replace("{out}", &out.to_string_lossy())));
        adjust(command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?));
        let status = finish(&mut command)?;

        let message = String::from_utf8_lossy(&fs::read(stderr)?).into_owned();
        let said = message.split_whitespace().take(60).collect::<Vec<_>>().join(" ");
        if let Some(words) = &self.error {
            ensure!(status.code() == Some(1), "{status}, expected 1: {said}");
            ensure!(!out.exists(), "a failed run left an output file");
            let missing: Vec<_> = words.iter().filter(|&word| !message.contains(word)).collect();
            ensure!(missing.is_empty(), "the message does not name {missing:?}: {said}");
            return Ok(());
        }
        ensure!(status.success(), "{status}: {said}");
        let expected = self.folder.join(self.expected.as_ref().context("it expects nothing")?);
        match kind.and_then(|kind| kind.to_str()) {
            Some("json") => compare::json(&fs::read(stdout)?, &fs::read(expected)?),
            Some("npy") => compare::arrays(&out, &expected, self.tolerance),
            _ => compare::archives(&out, &expected, self.tolerance),
        }
    }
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
