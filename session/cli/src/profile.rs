//! `--profile` and `--trace`: where a run spends its time.

use std::collections::HashMap;
use std::fmt::Write;
use std::hash::Hash;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use session::{Profile, StepEvent};

use crate::job::Job;
use crate::output;
use crate::table::Align::{Left, Right};
use crate::table::Table;

const MAX_RUNS: usize = 9;
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[group(id = "profiling")]
pub struct Args {
    /// Run again, and print to standard error the time, share and GFLOP/s of steps and kinds of op
    #[arg(long, help_heading = "Profiling")]
    profile: bool,

    /// How many of the slowest steps the profile lists
    #[arg(
        long,
        value_name = "N",
        default_value = "30",
        requires = "profile",
        help_heading = "Profiling"
    )]
    top: usize,

    /// Run again, and save a timeline for Perfetto or chrome://tracing
    #[arg(long, value_name = "FILE.json", help_heading = "Profiling")]
    pub trace: Option<PathBuf>,
}

pub fn report(args: &Args, job: &Job) -> Result<()> {
    if !args.profile && args.trace.is_none() {
        return Ok(());
    }
    let profile = fastest_of_several(job)?;
    if args.profile {
        output::note(&tables(&profile, args.top)?);
    }
    if let Some(path) = &args.trace {
        ndtensor::save_bytes(path, trace(&profile).as_bytes())?;
    }
    Ok(())
}

/// The run that was least disturbed.
fn fastest_of_several(job: &Job) -> Result<Profile> {
    let start = Instant::now();
    let mut fastest = job.profile()?;
    for _ in (1..MAX_RUNS).take_while(|_| start.elapsed() < PATIENCE) {
        fastest = std::cmp::min_by_key(fastest, job.profile()?, total_time);
    }
    Ok(fastest)
}

fn total_time(profile: &Profile) -> Duration {
    profile.events().iter().map(|event| event.own_duration).sum()
}

/// Events that have something in common, added up.
struct Sum<'a> {
    first: &'a StepEvent,
    calls: usize,
    time: Duration,
    flops: u64,
}

impl Sum<'_> {
    /// Time, share and speed, as text.
    fn figures(&self, total: Duration) -> [String; 3] {
        let share = 100.0 * self.time.as_secs_f64() / total.as_secs_f64().max(f64::MIN_POSITIVE);
        let speed = match self.flops {
            0 => String::new(),
            flops => format!("{:.1}", flops as f64 / self.time.as_nanos().max(1) as f64),
        };
        [format!("{:.3}", milliseconds(self.time)), format!("{share:.1}%"), speed]
    }
}

/// The sums for each key, slowest first.
fn sums_by<'a, K: Hash + Eq>(
    profile: &'a Profile,
    key: impl Fn(&'a StepEvent) -> K,
) -> Vec<Sum<'a>> {
    let mut sums = HashMap::new();
    for event in profile.events() {
        let empty = Sum { first: event, calls: 0, time: Duration::ZERO, flops: 0 };
        let sum = sums.entry(key(event)).or_insert(empty);
        sum.calls += 1;
        sum.time += event.own_duration;
        sum.flops = sum.flops.saturating_add(event.flops);
    }
    let mut sums: Vec<_> = sums.into_values().collect();
    sums.sort_by_key(|sum| (std::cmp::Reverse(sum.time), sum.first.start));
    sums
}

fn tables(profile: &Profile, top: usize) -> Result<String> {
    let total = total_time(profile);
    let [ms, share, speed, calls] = ["ms", "share", "GFLOP/s", "calls"].map(|title| (title, Right));

    let steps = sums_by(profile, |event| (event.node(), event.kernel));
    let mut by_step =
        Table::new([ms, share, speed, calls, ("kernel", Left), ("node", Left), ("shapes", Left)]);
    for sum in steps.iter().take(top) {
        let ([ms, share, speed], step) = (sum.figures(total), sum.first);
        by_step.push([&ms, &share, &speed, &sum.calls, &step.kernel, &step.node(), &step.shapes]);
    }
    let mut by_kind = Table::new([ms, share, speed, calls, ("kernel", Left), ("op", Left)]);
    for sum in sums_by(profile, |event| (event.kernel, event.op())) {
        let [ms, share, speed] = sum.figures(total);
        by_kind.push([&ms, &share, &speed, &sum.calls, &sum.first.kernel, &sum.first.op()]);
    }

    let mut text = String::new();
    writeln!(text, "The slowest {} of {} steps:\n{by_step}", top.min(steps.len()), steps.len())?;
    writeln!(text, "By kind of op:\n{by_kind}")?;
    writeln!(text, "All steps: {:.3} ms", milliseconds(total))?;
    Ok(text)
}

/// Chrome's trace event format, which counts in microseconds.
fn trace(profile: &Profile) -> String {
    let microseconds = |duration: Duration| duration.as_nanos() as f64 / 1e3;
    let event = |event: &StepEvent| {
        let details = json!({"op": event.op(), "shapes": event.shapes, "flops": event.flops});
        let event = json!({
            "name": event.node(), "cat": event.kernel, "ph": "X", "pid": 1, "tid": 1,
            "ts": microseconds(event.start), "dur": microseconds(event.duration), "args": details,
        });
        event.to_string()
    };
    let events: Vec<String> = profile.events().iter().map(event).collect();
    format!("{{\"traceEvents\": [\n{}\n]}}\n", events.join(",\n"))
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e6
}
