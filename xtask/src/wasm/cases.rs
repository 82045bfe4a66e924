//! Which cases run as WebAssembly, and the verdict on each.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::node::Node;
use crate::conformance::{self, Case};
use crate::shell;

/// TensorFlow has the processor treat subnormal floats as zero, and WebAssembly has no such mode.
const NEEDS_FLUSH_TO_ZERO: &str = "tf-subnormals";

pub fn run(module: &Path, folders: &[PathBuf]) -> Result<()> {
    let mut cases = if folders.is_empty() { conformance::own_cases()? } else { Vec::new() };
    for folder in folders {
        cases.extend(Case::find(folder)?);
    }
    let mut node = Node::start(module)?;
    let mut counts = BTreeMap::<_, usize>::new();
    let mut note = |name: String, kind: &'static str, verdict: Result<()>| {
        let verdict = verdict.inspect_err(|why| println!("FAIL {name}: {why:#}"));
        *counts.entry(verdict.map_or("failed", |()| kind)).or_default() += 1;
    };
    let limits = node.run(&shell::root().join("xtask/wasm"), &["limits".into()]);
    let limits = limits.and_then(|outcome| outcome.map(drop).map_err(|why| anyhow!(why)));
    note("the target's limits".into(), "test of the target's limits passed", limits);

    for case in &cases {
        let name = case.name();
        if case.program() == "tensorill" && !matches!(case.verb(), "run" | "gradients") {
            note(name.to_string(), "are not run, as a task reads a model's folder", Ok(()));
            continue;
        }
        if case.model_needs_files()? {
            note(name.to_string(), "need files, and end without a trap", survives(&mut node, case));
            continue;
        }
        if case.folder.ends_with(NEEDS_FLUSH_TO_ZERO) {
            let kind = "cannot pass, as subnormal floats are not flushed to zero";
            note(name.to_string(), kind, survives(&mut node, case));
            continue;
        }
        note(name.to_string(), "passed", check(&mut node, case, &[]));
        if case.program() == "tensorill" {
            let verdict = check(&mut node, case, &["--no-optimize"]);
            note(format!("{name} (--no-optimize)"), "passed unoptimised too", verdict);
        }
    }
    counts.iter().for_each(|(kind, count)| println!("{count} {kind}"));
    ensure!(!counts.contains_key("failed"), "some cases failed");
    Ok(())
}

/// The module gets no flag for its output, and replies with what would be in that file.
fn check(node: &mut Node, case: &Case, flags: &[&str]) -> Result<()> {
    case.judge(|mut args| {
        let at = args.iter().position(|arg| arg == "--output" || arg == "--predictions");
        let output = at.and_then(|at| args.drain(at..at + 2).next_back());
        args.extend(flags.iter().map(|&flag| flag.into()));
        let outcome = node.run(&case.folder, &args)?;
        if let (Some(path), Ok(reply)) = (output, &outcome) {
            fs::write(path, reply)?;
        }
        Ok(outcome)
    })
}

fn survives(node: &mut Node, case: &Case) -> Result<()> {
    let args = [case.verb().to_owned()].into_iter().chain(case.selection().cloned());
    node.run(&case.folder, &args.collect::<Vec<_>>()).map(drop)
}
