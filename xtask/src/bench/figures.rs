//! What is measured, and how it is read from the programs that measure it.

use std::fmt;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use super::Workload;
use crate::shell;

/// One line of JSON, as every timed program prints it.
#[derive(Clone, Default, Deserialize)]
pub struct Figures {
    pub median_ms: f64,
    pub prompt_ms: Option<f64>,
    pub load_ms: Option<f64>,
    pub peak_rss_mb: Option<f64>,
    /// How much a plain read has read.
    pub read_mb: Option<f64>,
    /// The peer's package, and its version.
    #[serde(default)]
    pub peer: String,
    #[serde(default)]
    pub version: String,
    /// Named by a program that times several.
    #[serde(default)]
    pub workload: String,
    /// What a transcription heard.
    #[serde(default)]
    pub text: String,
}

impl Figures {
    /// Runs a program, and reads its lines of figures.
    pub fn of(command: &mut Command) -> Result<Vec<Self>> {
        let printed = shell::output(command)?;
        let lines = printed.lines().filter(|line| line.starts_with('{'));
        Ok(lines.map(serde_json::from_str).collect::<Result<_, _>>()?)
    }

    pub fn peer_name(&self) -> &str {
        match &*self.peer {
            "tensorflow" => "TensorFlow",
            "onnxruntime" => "ONNX Runtime",
            "openvino" => "OpenVINO",
            "dgl" => "DGL",
            "torch" => "PyTorch",
            "torch_geometric" => "PyTorch Geometric",
            "scipy" => "SciPy",
            other => other,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    TensorFlow,
    Lite,
    Onnx,
    Language,
    Generation,
    Speech,
    Trees,
    Graph,
}

impl Family {
    pub const ALL: [Self; 8] = [
        Self::TensorFlow,
        Self::Lite,
        Self::Onnx,
        Self::Language,
        Self::Generation,
        Self::Speech,
        Self::Trees,
        Self::Graph,
    ];

    pub fn workloads(self) -> &'static str {
        match self {
            Self::TensorFlow => "TensorFlow models",
            Self::Lite => "TensorFlow Lite models",
            Self::Onnx => "ONNX workloads",
            Self::Language => "language model steps and prompts",
            Self::Generation => "workloads of generating text",
            Self::Speech => "transcription",
            Self::Trees => "tree ensembles",
            Self::Graph => "graph sums and networks",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::TensorFlow => "TensorFlow models, against TensorFlow",
            Self::Lite => "TensorFlow Lite models, against its interpreter with XNNPACK",
            Self::Onnx => "ONNX models, against ONNX Runtime",
            Self::Language => "A language model, against ONNX Runtime",
            Self::Generation => "Generating text, against ONNX Runtime GenAI",
            Self::Speech => "Transcribing, against ONNX Runtime",
            Self::Trees => "Tree ensembles, against ONNX Runtime",
            Self::Graph => "graphprop, against its fastest peer",
        }
    }
}

/// A figure, and the share of it by which repeated measurements differed.
#[derive(Clone, Copy)]
pub struct Measured {
    pub value: f64,
    pub spread: f64,
}

impl Measured {
    pub fn over(self, other: Self) -> Self {
        Self { value: self.value / other.value, spread: self.spread.hypot(other.spread) }
    }

    pub fn geometric_mean(all: &[Self]) -> Option<Self> {
        let count = all.len() as f64;
        let value = (all.iter().map(|one| one.value.ln()).sum::<f64>() / count).exp();
        let spread = all.iter().map(|one| one.spread).fold(0.0, f64::hypot) / count;
        (!all.is_empty()).then_some(Self { value, spread })
    }
}

/// Two significant digits, and a third only if the spread is less than three of its units.
impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let third = self.value.log10().floor() as i32 - 2;
        let last = third + i32::from(self.value * self.spread >= 3.0 * 10f64.powi(third));
        let (unit, decimals) = (10f64.powi(last), (-last).max(0) as usize);
        write!(f, "{:.decimals$}", (self.value / unit).round() * unit)
    }
}

/// One side's fastest attempt in each round that worked.
#[derive(Default)]
pub struct Rounds(pub Vec<Figures>);

impl Rounds {
    /// A failure is reported and then passed over, so that one costs no other workload its figures.
    pub fn add(&mut self, attempts: Result<Vec<Figures>>) {
        let attempts = attempts.inspect_err(|why| eprintln!("failed: {why:#}"));
        let attempts = attempts.into_iter().flatten();
        self.0.extend(attempts.min_by(|a, b| a.median_ms.total_cmp(&b.median_ms)));
    }

    /// The median over the rounds. Its spread is half their range, and unknown for one round.
    pub fn median(&self, figure: fn(&Figures) -> Option<f64>) -> Option<Measured> {
        let mut all: Vec<f64> = self.0.iter().filter_map(figure).collect();
        all.sort_by(f64::total_cmp);
        let (value, range) = (*all.get(all.len() / 2)?, all.last()? - all.first()?);
        Some(Measured {
            value,
            spread: if all.len() > 1 { range / 2.0 / value } else { f64::INFINITY },
        })
    }

    pub fn time(&self) -> Option<Measured> {
        self.median(|figures| Some(figures.median_ms))
    }
}

/// One workload at one thread count.
pub struct Row {
    pub family: Family,
    pub name: &'static str,
    pub about: &'static str,
    pub threads: u16,
    pub ours: Rounds,
    pub peer: Rounds,
    pub openvino: Rounds,
    pub rten: Rounds,
    pub llama: Rounds,
    /// A plain read of the weights.
    pub read: Rounds,
}

impl Row {
    pub fn new(family: Family, (name, about): Workload, threads: u16) -> Self {
        let (ours, peer, openvino, rten, llama, read) = Default::default();
        Self { family, name, about, threads, ours, peer, openvino, rten, llama, read }
    }

    /// The peer's time over ours.
    pub fn speedup(&self) -> Option<Measured> {
        Some(self.peer.time()?.over(self.ours.time()?))
    }

    /// Tells how the run is getting on.
    pub fn report(&self) {
        let speedup = self.speedup().map_or("failed".into(), |ratio| format!("{ratio}x"));
        eprintln!("{:20} {:10} {speedup}", self.name, thread_count(self.threads));
    }
}

pub fn thread_count(threads: u16) -> String {
    format!("{threads} thread{}", if threads == 1 { "" } else { "s" })
}

#[test]
fn noise_costs_the_third_digit() {
    let shown =
        |spread| [0.001234, 1.0, 56.78, 5443.0].map(|value| Measured { value, spread }.to_string());
    assert_eq!(shown(0.001), ["0.00123", "1.00", "56.8", "5440"]);
    assert_eq!(shown(0.1), ["0.0012", "1.0", "57", "5400"]);
}
