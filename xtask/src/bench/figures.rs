//! What is measured, and how it is read from the programs that measure it.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use super::Workload;
use crate::shell;

/// One line of JSON, as every timed program prints it.
#[derive(Clone, Default, Deserialize)]
pub struct Figures {
    pub median_ms: f64,
    pub load_ms: Option<f64>,
    pub peak_rss_mb: Option<f64>,
    /// The peer's package, and its version.
    #[serde(default)]
    pub peer: String,
    #[serde(default)]
    pub version: String,
    /// Named by a program that times several.
    #[serde(default)]
    pub workload: String,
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
    Onnx,
    Graph,
}

impl Family {
    pub const ALL: [Self; 3] = [Self::TensorFlow, Self::Onnx, Self::Graph];

    pub fn title(self) -> &'static str {
        match self {
            Self::TensorFlow => "TensorFlow models, against TensorFlow",
            Self::Onnx => "ONNX models, against ONNX Runtime",
            Self::Graph => "graphprop, against its fastest peer",
        }
    }
}

/// The fastest of one side's attempts, if any has worked.
#[derive(Default)]
pub struct Best(pub Option<Figures>);

impl Best {
    /// A failure is reported and then passed over, so that one costs no other workload its figures.
    pub fn offer(&mut self, attempts: Result<Vec<Figures>>) {
        match attempts {
            Ok(attempts) => {
                let all = attempts.into_iter().chain(self.0.take());
                self.0 = all.min_by(|a, b| a.median_ms.total_cmp(&b.median_ms));
            }
            Err(why) => eprintln!("failed: {why:#}"),
        }
    }

    pub fn median_ms(&self) -> Option<f64> {
        self.0.as_ref().map(|figures| figures.median_ms)
    }
}

/// One workload at one thread count.
pub struct Row {
    pub family: Family,
    pub name: &'static str,
    pub about: &'static str,
    pub threads: u16,
    pub ours: Best,
    pub peer: Best,
    pub rten: Best,
}

impl Row {
    pub fn new(family: Family, (name, about): Workload, threads: u16) -> Self {
        let (ours, peer, rten) = Default::default();
        Self { family, name, about, threads, ours, peer, rten }
    }

    /// The peer's time over ours.
    pub fn speedup(&self) -> Option<f64> {
        Some(self.peer.median_ms()? / self.ours.median_ms()?)
    }

    /// Tells how the run is getting on.
    pub fn report(&self) {
        let speedup = self.speedup().map_or("failed".into(), |ratio| format!("{ratio:.2}x"));
        eprintln!("{:20} {:10} {speedup}", self.name, thread_count(self.threads));
    }
}

pub fn thread_count(threads: u16) -> String {
    format!("{threads} thread{}", if threads == 1 { "" } else { "s" })
}

/// Three significant digits, or all that stand before the point.
pub fn rounded(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{number:.decimals$}")
}

#[test]
fn rounding_keeps_three_digits() {
    assert_eq!([0.001234, 1.0, 56.78, 1234.4].map(rounded), ["0.00123", "1.00", "56.8", "1234"]);
}
