//! `graphprop` against DGL, PyTorch Geometric, PyTorch and SciPy.

use std::path::Path;

use anyhow::Result;

use super::figures::{Family, Figures, Row};
use super::{Method, Peers, Workload};
use crate::conformance::Case;

/// xtask/scripts/bench_graph.py times the peers on each, and leaves a case of its name.
pub const WORKLOADS: &[Workload] = &[
    ("sum-sparse", "sum over neighbours: 170,000 nodes, 1.2M edges, 128 features"),
    ("sum-dense", "sum over neighbours: 50,000 nodes, 10M edges, 64 features"),
    ("topo-trees", "leaves to roots of 2,000 trees, 150 features"),
    ("topo-chain", "along a chain of 10,000 nodes, 150 features"),
    ("infer-gcn", "a 128-256-40 GCN on the graph of sum-sparse"),
    ("infer-sage", "a 128-256-40 GraphSAGE on the graph of sum-sparse"),
    ("train-gcn", "an epoch of training of that GCN"),
    ("train-sage", "an epoch of training of that GraphSAGE"),
];

pub fn measure(workloads: &[Workload], method: &Method, peers: &Peers) -> Result<Vec<Row>> {
    if workloads.is_empty() {
        return Ok(Vec::new());
    }
    let (python, cases) = (peers.python("graph")?, peers.cache.join("graph-inputs"));
    let mut all = Vec::new();
    for &threads in &method.threads {
        let mut rows =
            Vec::from_iter(workloads.iter().map(|&w| Row::new(Family::Graph, w, threads)));
        let threads = threads.to_string();
        for _ in 0..method.rounds {
            // One process serves all workloads, as it takes long to draw the graphs.
            let mut script = python.module("bench_graph");
            script.arg(&cases).args(rows.iter().map(|row| row.name));
            script.args(["--threads", &threads, "--seconds", &method.seconds.to_string()]);
            let theirs = Figures::of(&mut script).inspect_err(|why| eprintln!("failed: {why:#}"));
            let theirs = theirs.unwrap_or_default();
            for row in &mut rows {
                let own = theirs.iter().filter(|figures| figures.workload == row.name);
                row.peer.add(Ok(own.cloned().collect()));
                row.ours.add(time_graphprop(&cases.join(row.name), &method.bin_dir, &threads));
            }
        }
        rows.iter().for_each(Row::report);
        all.extend(rows);
    }
    Ok(all)
}

fn time_graphprop(folder: &Path, bin_dir: &Path, threads: &str) -> Result<Vec<Figures>> {
    let case = Case::read(folder)?;
    case.check(bin_dir, |command| _ = command.args(["--threads", threads]))?;
    let mut bench = case.command(bin_dir);
    Figures::of(bench.arg(case.verb()).args(case.selection()).args([
        "--bench",
        "--threads",
        threads,
    ]))
}
