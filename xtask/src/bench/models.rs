//! `tensorill` against TensorFlow, its Lite interpreter, ONNX Runtime, OpenVINO and rten.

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
    ("tf-train-mlp", "a step of Adam on a 784-512-256-10 perceptron, batch of 128"),
    ("tf-train-cnn", "a step of Adam on a CNN of 32 and 64 channels, 64 images of 28 x 28"),
    ("tflite-resnet50", "ResNet-50 in f32, one 224 x 224 image"),
    ("tflite-resnet50-int8", "the same, all in int8"),
    ("tflite-mobilenetv2", "MobileNetV2 in f32, one 224 x 224 image"),
    ("tflite-mobilenetv2-int8", "the same, all in int8"),
    ("onnx-resnet50", "ResNet-50, one 224 x 224 image"),
    ("onnx-minilm", "MiniLM-L6, 128 tokens"),
    ("onnx-minilm-batch", "MiniLM-L6, 16 x 64 tokens"),
    ("onnx-silero-vad", "voice detection, 576 samples"),
    ("onnx-magika", "file type detection, 2,048 bytes"),
    ("onnx-ocr-detect", "PP-OCRv4 text detection, 768 x 384"),
];

/// xtask/scripts/make_exported_models.py builds a case of each name.
pub const EXPORTED: &[Workload] = &[
    ("onnx-reranker", "MiniLM-L6 cross-encoder, 8 x 128 tokens"),
    ("onnx-dinov2", "DINOv2-small, one 224 x 224 image"),
    ("onnx-detr", "DETR with ResNet-50, one 480 x 640 image"),
    ("onnx-whisper", "Whisper-tiny's encoder, 30 seconds"),
    ("onnx-convnext", "ConvNeXt-T, untrained, one 224 x 224 image"),
    ("onnx-swin", "Swin-T, untrained, one 224 x 224 image"),
    ("onnx-mobilevit", "MobileViT-XS, untrained, one 224 x 224 image"),
    (STREAMING, "SmolLM2-135M in 4 bits from ONNX Runtime GenAI's builder, one token after 32"),
    ("llm-int4-step1024", "the same, after 1,024"),
    ("llm-int4-prompt256", "the same, on a prompt of 256 tokens"),
    ("llm-q4-step32", "SmolLM2-135M from Optimum in 4 bits with sums in f32, one token after 32"),
    ("llm-f32-step1024", "the same in f32, after 1,024"),
    ("llm-f32-prompt256", "the same, on a prompt of 256 tokens"),
    ("trees-lightgbm", "LightGBM's classifier of 100 trees, 10,000 rows of 20 features"),
    ("trees-xgboost", "XGBoost's regressor of 100 trees, the same rows"),
    ("trees-forest", "scikit-learn's random forest of 100 trees of depth 10, the same rows"),
    ("trees-lightgbm-row", "LightGBM's classifier on one row"),
];

/// The workload that is also compared with a plain read of its weights.
const STREAMING: &str = "llm-int4-step32";

pub fn measure(workloads: &[Workload], method: &Method, peers: &Peers) -> Result<Vec<Row>> {
    if workloads.is_empty() {
        return Ok(Vec::new());
    }
    let python = peers.python("models")?;
    let folder = |workload: &Workload| match EXPORTED.contains(workload) {
        true => Ok(peers.cache.join("exported").join(workload.0)),
        false => super::real_models().map(|cases| cases.join(workload.0)),
    };
    for workload in workloads {
        let folder = folder(workload)?;
        if !folder.join("case.json").exists() {
            let mut script = match EXPORTED.contains(workload) {
                true => peers.python("hub")?.module("make_exported_models"),
                false => python.module("make_real_models"),
            };
            shell::run(script.args(folder.parent()).arg(workload.0))?;
        }
    }
    let has_onnx = workloads.iter().any(|workload| family(workload.0) == Family::Onnx);
    let rten = has_onnx.then(|| Peers::add_openvino(&python).and(peers.rten())).transpose()?;

    let (mut rows, seconds) = (Vec::new(), method.seconds.to_string());
    for &workload in workloads {
        let case = Case::read(&folder(&workload)?)?;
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
                let peer = |way: &[&str]| {
                    Figures::of(
                        python.module("bench_models").arg(&case.folder).args(flags).args(way),
                    )
                };
                row.peer.add(peer(&[]));
                if row.name == STREAMING {
                    let mut read = python.module("bench_bandwidth");
                    row.read
                        .add(Figures::of(read.arg(case.folder.join("model.onnx")).arg(&threads)));
                }
                let Some(rten) = rten.as_ref().filter(|_| row.family == Family::Onnx) else {
                    continue;
                };
                row.openvino.add(peer(&["--way", "openvino"]));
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
    match name.split('-').next() {
        Some("tflite") => Family::Lite,
        Some("onnx") => Family::Onnx,
        Some("llm") => Family::Language,
        Some("trees") => Family::Trees,
        _ => Family::TensorFlow,
    }
}
