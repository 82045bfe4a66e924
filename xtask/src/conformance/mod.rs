//! `cargo xtask conformance`: runs the cases whose format xtask/cases/README.md describes.

mod mode;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Result, ensure};

use crate::shell;
use crate::workspace::Workspace;
pub use mode::{Mode, vector_levels};
pub use xtask_cases::Case;

#[derive(clap::Args)]
pub struct Args {
    /// Folders with cases in or below them [default: the project's own]
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Run each case once, optimised and at the best vector level
    #[arg(long)]
    quick: bool,
    /// Take the commands from this folder, such as target/release, instead of building them
    #[arg(long, value_name = "FOLDER")]
    bin_dir: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut cases = if args.folders.is_empty() { own_cases()? } else { Vec::new() };
    for folder in &args.folders {
        cases.extend(Case::find(folder)?);
    }
    let bin_dir = match &args.bin_dir {
        Some(folder) => std::path::absolute(folder)?,
        None => {
            let programs: BTreeSet<_> = cases.iter().map(Case::program).collect();
            let binaries = programs.iter().map(|name| format!("--bin={name}"));
            shell::run(shell::cargo(&["build"]).args(binaries))?;
            Workspace::read()?.target_directory.join("debug")
        }
    };
    let mut passed = true;
    for mode in Mode::all(args.quick) {
        let tally = check(&cases, mode, &bin_dir);
        println!("{mode}: {} passed, {} failed", tally.passed, tally.failed);
        passed &= tally.failed == 0;
    }
    ensure!(passed, "some cases failed");
    Ok(())
}

/// The cases that are kept in this repository.
pub fn own_cases() -> Result<Vec<Case>> {
    Case::find(&xtask_cases::folder()?)
}

pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

/// Runs the cases that `mode` applies to on all cores, and prints each failure.
pub fn check(cases: &[Case], mode: Mode, bin_dir: &Path) -> Tally {
    let cases: Vec<_> = cases.iter().filter(|case| mode.applies_to(case)).collect();
    let (next, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
            if let Err(why) = case.check(bin_dir, |command| mode.apply(command)) {
                failed.fetch_add(1, Ordering::Relaxed);
                println!("FAIL {} ({mode}): {why:#}", case.name());
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(work);
        }
    });
    let failed = failed.into_inner();
    Tally { passed: cases.len() - failed, failed }
}
