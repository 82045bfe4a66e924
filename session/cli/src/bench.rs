//! `tensorill bench`.

use std::num::NonZero;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use tensorill_command::Files;

use crate::job::{self, Job};
use crate::profile::{self, milliseconds};
use crate::{deadline, output};

const EXAMPLES: &str = "\
Examples:
  tensorill bench model.pb --inputs in.npz --fetch logits:0 --threads 1
  tensorill bench model.onnx --inputs in.npz --seconds 10 --json";

const WARM_UP_RUNS: usize = 3;
const MIN_RUNS: usize = 5;
/// The record of a tiny model's times must not show in the peak memory.
const MAX_RUNS: usize = 100_000;

/// Time single runs of a model, after warming up
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,

    /// How long to keep running
    #[arg(long, default_value = "2", value_parser = deadline::parse_seconds)]
    seconds: Duration,

    /// Time exactly this many runs
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    runs: Option<NonZero<usize>>,

    #[command(flatten)]
    profile: profile::Args,

    #[command(flatten)]
    job: job::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let trace = &args.profile.trace;
    let mut job = Job::start(&args.job, Files::default().writes("--trace", trace))?;
    job.outputs.clear();
    let times = measure(args, &job)?;
    let peak_rss_mb = peak_rss_mb();
    profile::report(&args.profile, &job)?;

    let (runs, threads, load_ms) = (times.len(), args.job.threads(), milliseconds(job.load_time));
    let [min_ms, median_ms, p90_ms] =
        [0, runs / 2, runs * 9 / 10].map(|rank| milliseconds(times[rank]));
    if args.json {
        let figures = json!({
            "median_ms": median_ms, "min_ms": min_ms, "p90_ms": p90_ms, "runs": runs,
            "threads": threads, "load_ms": load_ms, "peak_rss_mb": peak_rss_mb,
        });
        return output::print_beside(trace, &format!("{figures}\n"));
    }
    let memory = peak_rss_mb.map_or("unknown".into(), |megabytes| format!("{megabytes:.1} MB"));
    output::print_beside(
        trace,
        &format!(
            "median        {median_ms:.4} ms  (fastest {min_ms:.4}, 90th percentile {p90_ms:.4})\n\
         runs          {runs}, on {threads} thread(s)\n\
         first result  {load_ms:.1} ms after opening the model\n\
         peak memory   {memory}\n"
        ),
    )
}

/// The times of single runs, sorted.
fn measure(args: &Args, job: &Job) -> Result<Vec<Duration>> {
    for _ in 0..WARM_UP_RUNS {
        job.run()?;
    }
    let start = Instant::now();
    let wants_more = |done: usize| match args.runs {
        Some(runs) => done < runs.get(),
        None => done < MIN_RUNS || (done < MAX_RUNS && start.elapsed() < args.seconds),
    };
    let mut times = Vec::new();
    while wants_more(times.len()) {
        let start = Instant::now();
        job.run()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times)
}

/// The most memory that the process has had resident. Only Linux tells it without `unsafe` code.
pub fn peak_rss_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kilobytes: f64 = line.split_whitespace().next()?.parse().ok()?;
    Some((kilobytes / 102.4).round() / 10.0)
}
