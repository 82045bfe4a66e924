//! The choice between saving a result and timing its computation.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use graphprop::Tensor;
use graphprop::ndtensor::npy;

use crate::output;

const BUDGET: Duration = Duration::from_secs(1);
const MIN_RUNS: usize = 3;
const MAX_RUNS: usize = 1000;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct SaveOrTime {
    /// Where to write the result
    #[arg(long, short, value_name = "OUT.npy")]
    pub output: Option<PathBuf>,
    /// Repeat the computation, write nothing, and print the median time as JSON
    #[arg(long)]
    bench: bool,
}

impl SaveOrTime {
    /// Runs `compute` on `features`: once to save its result, or many times to time it.
    pub fn run(
        &self,
        features: Tensor,
        mut compute: impl FnMut(Tensor) -> Result<Tensor>,
    ) -> Result<()> {
        if let Some(path) = &self.output {
            return Ok(npy::save(path, &compute(features)?)?);
        }
        time(|| {
            // Each run gets features of its own, as a run that had read them would.
            let own = Tensor::from_bytes(features.dtype(), features.shape(), features.as_bytes()?)?;
            let start = Instant::now();
            let _result = compute(own)?;
            Ok(start.elapsed())
        })
    }
}

/// Prints the median time of a run, as JSON.
pub fn time(mut time_one_run: impl FnMut() -> Result<Duration>) -> Result<()> {
    // The first run builds the graph's index, which later ones find.
    let first = time_one_run()?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < MIN_RUNS || (times.len() < MAX_RUNS && start.elapsed() < BUDGET) {
        times.push(time_one_run()?);
    }
    times.sort();
    let ms = |time: Duration| time.as_nanos() as f64 / 1e6;
    let figures = serde_json::json!({
        "median_ms": ms(times[times.len() / 2]),
        "min_ms": ms(times[0]),
        "first_ms": ms(first),
        "runs": times.len(),
    });
    output::print(|out| writeln!(out, "{figures}"))
}
