//! Whole tasks: generating against ONNX Runtime GenAI and llama.cpp, and transcribing against ONNX Runtime.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::figures::{Family, Figures, Row};
use super::peers::Python;
use super::{Method, Peers, Workload};
use crate::shell;

pub const WORKLOADS: &[Workload] = &[
    ("text-token32", "`generate` with SmolLM2-135M in 4 bits: a greedy token after 32"),
    ("text-token1024", "the same, after 1,024"),
    ("text-prompt256", "the same, from a prompt of 256 tokens to the first new one"),
    (SPEECH, "`transcribe` with Whisper-tiny in f32: four sentences, from samples to text"),
];

const SPEECH: &str = "speech-whisper";

pub fn measure(workloads: &[Workload], method: &Method, peers: &Peers) -> Result<Vec<Row>> {
    if workloads.is_empty() {
        return Ok(Vec::new());
    }
    let (python, llama) = (peers.python("hub")?, peers.llama()?);
    let mut rows = Vec::new();
    for &workload in workloads {
        let (family, export) = match workload.0 {
            SPEECH => (Family::Speech, "speech"),
            _ => (Family::Generation, "int4"),
        };
        let folder = peers.cache.join("exported/.exports").join(export);
        shell::output(python.module("bench_tasks").arg("export").arg(&folder))?;
        for &threads in &method.threads {
            let mut row = Row::new(family, workload, threads);
            let sides =
                Sides { method, python: &python, folder: &folder, threads: threads.to_string() };
            for _ in 0..method.rounds {
                match family {
                    Family::Speech => sides.transcribe(&mut row),
                    _ => sides.generate(&mut row, llama.as_ref()),
                }
            }
            row.report();
            rows.push(row);
        }
    }
    Ok(rows)
}

struct Sides<'a> {
    method: &'a Method,
    python: &'a Python,
    folder: &'a Path,
    threads: String,
}

impl Sides<'_> {
    fn generate(&self, row: &mut Row, llama: Option<&PathBuf>) {
        let (name, length) = row.name.split_at(row.name.trim_end_matches(char::is_numeric).len());
        let time = |mut command: Command| {
            let mut all =
                Figures::of(command.args(["--prompt-tokens", length, "--max-tokens", "32"]))?;
            for figures in all.iter_mut().filter(|_| name.ends_with("prompt")) {
                figures.median_ms = figures.prompt_ms.context("it printed no prompt_ms")?;
            }
            Ok(all)
        };
        row.ours.add(time(self.ours("generate")));
        row.peer.add(time(self.peer("genai", self.folder)));
        if let Some(llama) = llama {
            row.llama.add(time(self.peer("llama", llama)));
        }
    }

    fn transcribe(&self, row: &mut Row) {
        row.peer.add(Figures::of(&mut self.peer("whisper", self.folder)));
        let mut ours = self.ours("transcribe");
        ours.arg(self.folder.join("speech.wav")).args(["--language", "en"]);
        row.ours.add(Figures::of(&mut ours).and_then(|all| {
            let [ours, peers] = [&all, &row.peer.0].map(|side| side.last().map(|it| &it.text));
            ensure!(ours == peers, "we heard {ours:?}, and the peer {peers:?}");
            Ok(all)
        }));
    }

    fn ours(&self, verb: &str) -> Command {
        let mut command = Command::new(shell::program(&self.method.bin_dir, "tensorill"));
        command.arg(verb).arg(self.folder).args(["--bench", "--threads", &self.threads]);
        command
    }

    fn peer(&self, name: &str, folder: &Path) -> Command {
        let mut command = self.python.module("bench_tasks");
        command.arg(name).arg(folder).args(["--threads", &self.threads]);
        command
    }
}
