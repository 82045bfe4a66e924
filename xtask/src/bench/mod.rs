//! `cargo xtask bench`: times both commands against their peers, and writes up the results.

mod chart;
mod figures;
mod graph;
mod models;
mod page;
mod peers;
mod tables;
mod tasks;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::shell;
use crate::workspace::Workspace;
pub use peers::Peers;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the workloads whose names start so, such as tf-, onnx-minilm, llm-, text-, sum- or infer-gcn
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<String>,
    /// The thread counts to try
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1,2")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    threads: Vec<u16>,
    /// How long to time each program on each workload
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
    /// Take turns this many times, which gives the spread
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = 1..)]
    rounds: i64,
    /// A short run, on one thread and for a fifth of a second
    #[arg(long, conflicts_with_all = ["threads", "seconds", "rounds"])]
    quick: bool,
    /// The page to write to [default: docs/performance.md and the README's table; none for a quick or partial run]
    #[arg(long, value_name = "FILE.md")]
    page: Option<PathBuf>,
    /// Take the commands from this folder instead of building them
    #[arg(long, value_name = "FOLDER")]
    bin_dir: Option<PathBuf>,
}

/// A workload's name, and a few words on what it is.
type Workload = (&'static str, &'static str);

/// How a run measures.
struct Method {
    threads: Vec<u16>,
    seconds: f64,
    rounds: i64,
    bin_dir: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let all_models = [models::WORKLOADS, models::EXPORTED].concat();
    let all = [&all_models, tasks::WORKLOADS, graph::WORKLOADS].concat();
    let names = || all.iter().map(|workload| workload.0);
    for start in &args.workloads {
        let (known, all) = (names().any(|name| name.starts_with(start)), Vec::from_iter(names()));
        ensure!(known, "no workload starts with `{start}`; there are {}", all.join(", "));
    }
    let (models, graphs) = (args.choose(&all_models), args.choose(graph::WORKLOADS));
    let (threads, seconds, rounds) = if args.quick {
        (vec![1], 0.2, 1)
    } else {
        (args.threads.clone(), args.seconds, args.rounds)
    };
    let method = Method { threads, seconds, rounds, bin_dir: args.build()? };

    let peers = Peers::new()?;
    let start = Instant::now();
    let mut rows = models::measure(&models, &method, &peers)?;
    rows.extend(tasks::measure(&args.choose(tasks::WORKLOADS), &method, &peers)?);
    rows.extend(graph::measure(&graphs, &method, &peers)?);
    eprintln!("measured in {:.0?}", start.elapsed());

    let tables = tables::all(&rows, &method.threads);
    println!("\n{tables}");
    let is_whole = args.workloads.is_empty() && !args.quick;
    let default = is_whole.then(|| shell::root().join("docs/performance.md"));
    if let Some(path) = args.page.clone().or(default) {
        page::write(&path, &rows, &tables, &method)?;
    }
    if is_whole && args.page.is_none() {
        page::write_headline(&shell::root().join("README.md"), &rows, &method)?;
    }
    ensure!(rows.iter().all(|row| row.speedup().is_some()), "some workloads failed");
    Ok(())
}

/// Where a run keeps the real models that it has built.
pub fn real_models() -> Result<PathBuf> {
    Ok(Peers::new()?.cache.join("real"))
}

impl Args {
    fn choose(&self, all: &[Workload]) -> Vec<Workload> {
        let is_named = |name: &str| self.workloads.iter().any(|start| name.starts_with(start));
        all.iter()
            .copied()
            .filter(|&(name, _)| self.workloads.is_empty() || is_named(name))
            .collect()
    }

    /// The folder of the commands.
    fn build(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.bin_dir {
            return Ok(std::path::absolute(folder)?);
        }
        shell::run(&mut shell::cargo(&[
            "build",
            "--release",
            "--bin=tensorill",
            "--bin=graphprop",
        ]))?;
        Ok(Workspace::read()?.target_directory.join("release"))
    }
}
