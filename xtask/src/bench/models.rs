//! `tensorill` against TensorFlow, ONNX Runtime and rten.

use std::process::Command;

use anyhow::Result;

use super::figures::{Family, Figures, Row};
use super::{Method, Peers, Workload};
use crate::conformance::Case;
use crate::shell;

/// xtask/scripts/make_real_models builds a case of each name.
pub const WORKLOADS: &[Workload] = &[
    ("tf-resnet50", "frozen ResNet-50, one 224 x 224 image"),
    ("tf-mobilenetv2", "frozen MobileNetV2, one 224 x 224 image"),
    ("tf-efficientnetb0", "EfficientNetB0 saved by Keras, one 224 x 224 image"),
    ("tf-basic-pitch", "note transcription, two seconds of sound"),
    ("tf-lstm", "two LSTM layers of 256 units, 100 steps"),
    ("tf-guesslang", "strings, a table and embeddings, three texts"),
    ("tf-while", "10,000 iterations of a loop on scalars"),
    ("tf-tiny", "a 16-32-32-4 perceptron: the cost of a call"),
    ("onnx-resnet50", "ResNet-50, one 224 x 224 image"),
    ("onnx-minilm", "MiniLM-L6, 128 tokens"),
    ("onnx-minilm-batch", "MiniLM-L6, 16 x 64 tokens"),
    ("onnx-silero-vad", "voice detection, 576 samples"),
    ("onnx-magika", "file type detection, 2,048 bytes"),
    ("onnx-ocr-detect", "PP-OCRv4 text detection, 768 x 384"),
];

pub fn measure(workloads: &[Workload], method: &Method, peers: &Peers) -> Result<Vec<Row>> {
    if workloads.is_empty() {
        return Ok(Vec::new());
    }
    let (python, cases) = (peers.python("models")?, super::real_models()?);
    let names = || workloads.iter().map(|workload| workload.0);
    if !names().all(|name| cases.join(name).join("case.json").exists()) {
        shell::run(python.module("make_real_models").arg(&cases).args(names()))?;
    }
    let rten =
        names().any(|name| family(name) == Family::Onnx).then(|| peers.rten()).transpose()?;

    let (mut rows, seconds) = (Vec::new(), method.seconds.to_string());
    for &workload in workloads {
        let case = Case::read(&cases.join(workload.0))?;
        for &threads in &method.threads {
            let mut row = Row::new(family(workload.0), workload, threads);
            let threads = threads.to_string();
            let flags = ["--threads", &threads, "--seconds", &seconds];
            let ours = || {
                case.check(&method.bin_dir, |command| _ = command.args(["--threads", &threads]))?;
                let mut bench = case.command(&method.bin_dir);
                Figures::of(bench.args(["bench", "--json"]).args(case.selection()).args(flags))
            };
            for _ in 0..method.rounds {
                row.ours.add(ours());
                let mut peer = python.module("bench_models");
                row.peer.add(Figures::of(peer.arg(&case.folder).args(flags)));
                let Some(rten) = rten.as_ref().filter(|_| row.family == Family::Onnx) else {
                    continue;
                };
                let attempts = ["packed", "plain"].map(|weights| {
                    let mut rten = Command::new(rten);
                    rten.current_dir(&case.folder).env("RTEN_NUM_THREADS", &threads);
                    Figures::of(rten.args([&seconds, weights]))
                });
                row.rten
                    .add(attempts.into_iter().collect::<Result<Vec<_>>>().map(|all| all.concat()));
            }
            row.report();
            rows.push(row);
        }
    }
    Ok(rows)
}

fn family(name: &str) -> Family {
    if name.starts_with("onnx-") { Family::Onnx } else { Family::TensorFlow }
}
