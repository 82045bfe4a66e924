//! `cargo xtask fuzz`: runs the targets of xtask/fuzz, from corpora made of the conformance cases.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::shell;
use crate::workspace::Workspace;

/// Each target, with the endings of the files that it starts from.
const TARGETS: &[(&str, &[&str])] = &[
    ("npy", &[".npy", ".npz"]),
    ("safetensors", &[".safetensors"]),
    ("torch", &[".pt"]),
    ("graph_def", &["model.pb", ".pbtxt"]),
    ("checkpoint", &[".index"]),
    ("onnx", &[".onnx"]),
    ("tflite", &[".tflite"]),
    ("edge_list", &[".edges", ".csv", "graph.npy"]),
    ("matrix_market", &[".mtx"]),
    ("ops", &[]),
];
/// Larger inputs slow the fuzzer down, and reach no more code.
const MAX_INPUT_BYTES: usize = 32 << 10;
/// Enough for the choices that make a chain of three ops.
const MAX_CHAIN_BYTES: usize = 512;

#[derive(clap::Args)]
pub struct Args {
    /// The target to run [default: each in turn]
    #[arg(value_parser = PossibleValuesParser::new(TARGETS.iter().map(|target| target.0)))]
    target: Option<String>,
    /// How long to run each target
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = 1..)]
    seconds: i64,
    /// Build with AddressSanitizer, which also finds misuse of memory but is slower
    #[arg(long)]
    sanitize: bool,
    /// More arguments for libFuzzer, such as -runs=0
    #[arg(last = true)]
    fuzzer_args: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    shell::output(&mut shell::cargo(&["fuzz", "--version"]))
        .context("this needs a C++ compiler and `cargo install --locked cargo-fuzz`")?;
    let build_dir = Workspace::read()?.target_directory.join("fuzz");
    // All targets are built at once, so that they share their dependencies.
    shell::run(&mut cargo_fuzz("build", args, &build_dir))?;

    let mut failed = Vec::new();
    for &(target, endings) in TARGETS {
        if args.target.as_ref().is_some_and(|only| only != target) {
            continue;
        }
        fill_corpus(&shell::root().join("xtask/fuzz/corpus").join(target), endings)?;
        let mut fuzz = cargo_fuzz("run", args, &build_dir);
        fuzz.args([target, "--", "-timeout=10", "-rss_limit_mb=4096"]);
        // Left to itself, libFuzzer stays with inputs too short to describe an op.
        let max_len = if endings.is_empty() { MAX_CHAIN_BYTES } else { MAX_INPUT_BYTES };
        fuzz.arg(format!("-max_len={max_len}")).arg("-len_control=0");
        fuzz.arg(format!("-max_total_time={}", args.seconds)).args(&args.fuzzer_args);
        if shell::run(&mut fuzz).is_err() {
            failed.push(target);
        }
    }
    ensure!(failed.is_empty(), "see xtask/fuzz/artifacts for what broke {}", failed.join(", "));
    Ok(())
}

fn cargo_fuzz(verb: &str, args: &Args, build_dir: &Path) -> Command {
    let mut command = shell::cargo(&["fuzz", verb, "--fuzz-dir=xtask/fuzz", "--codegen-units=16"]);
    command.arg(if args.sanitize { "--sanitizer=address" } else { "--sanitizer=none" });
    // Instrumentation takes compiler flags that are not stable.
    command.arg("--target-dir").arg(build_dir).env("RUSTC_BOOTSTRAP", "1");
    command
}

/// Adds the small files with these endings to what earlier runs have found.
fn fill_corpus(corpus: &Path, endings: &[&str]) -> Result<()> {
    fs::create_dir_all(corpus)?;
    let mut files = shell::files_below(&xtask_cases::folder()?)?;
    files.extend(shell::files_below(&shell::root().join("xtask/fuzz/samples"))?);
    files.retain(|file| endings.iter().any(|ending| file.to_string_lossy().ends_with(ending)));
    for (number, file) in files.iter().enumerate() {
        let mut bytes = fs::read(file)?;
        if file.extension().is_some_and(|extension| extension == "index") {
            // The checkpoint target takes the index's length, the index and the one shard.
            let shard = fs::read(file.with_extension("data-00000-of-00001")).unwrap_or_default();
            bytes = [&(bytes.len() as u16).to_le_bytes()[..], &bytes, &shard].concat();
        }
        if bytes.len() <= MAX_INPUT_BYTES {
            fs::write(corpus.join(format!("case-{number}")), bytes)?;
        }
    }
    Ok(())
}
