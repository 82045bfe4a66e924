//! `cargo xtask test`: every check, and a table of the outcomes.
//!
//! The crates are compiled to machine code once, with all features. Tests, examples and conformance
//! cases share that build; feature combinations and benchmarks are only type-checked.

mod dependencies;
mod modules;
mod readme;
mod scope;
mod steps;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::conformance::Mode;
use crate::workspace::Workspace;
pub use scope::Scope;

#[derive(clap::Args)]
pub struct Args {
    /// Only the checks that need no second build, and only the best vector level
    #[arg(long)]
    quick: bool,
    /// Only this crate, by its name or its folder
    #[arg(long = "crate", value_name = "NAME")]
    only: Option<String>,
}

/// What a step that did not fail has to say.
enum Outcome {
    Passed(String),
    /// The chosen crates have nothing for it to check.
    Skipped,
}

pub fn run(args: &Args) -> Result<()> {
    let workspace = Workspace::read()?;
    let scope = Scope::new(&workspace, args.only.as_deref())?;
    let mut table = Table::default();
    table.step("format", || steps::format(&scope));
    table.step("direction of dependencies", || dependencies::direction(&scope));
    table.step("sizes, and cycles of modules", || modules::check(&scope));
    table.step("no C compiler", || dependencies::no_c_compiler(&scope));
    table.step("contents of packages", || steps::packages(&scope));
    table.step("build", || scope.build().map(|_| Outcome::Passed(String::new())));
    table.step("unit and property tests", || steps::tests(&scope));
    table.step("fused steps of real models", || steps::real_models(&scope));
    table.step("doc tests", || steps::doc_tests(&scope));
    table.step("examples", || steps::examples(&scope));
    table.step("the README's command", || readme::check(&scope));
    for mode in Mode::all(args.quick) {
        table.step(&format!("conformance, {mode}"), || steps::conformance(&scope, mode));
    }
    if !args.quick {
        table.step("clippy, with benchmarks", || steps::clippy(&scope));
        table.step("each crate and feature alone", || steps::features(&scope));
        table.step("docs", || steps::docs(&scope));
        table.step("generated files", || steps::generated_files(&scope));
    }
    table.finish()
}

#[derive(Default)]
struct Table {
    rows: Vec<String>,
    failures: usize,
    total: Duration,
}

impl Table {
    /// A failure does not stop the steps after it.
    fn step(&mut self, name: &str, step: impl FnOnce() -> Result<Outcome>) {
        println!("\n== {name}");
        let start = Instant::now();
        let (verdict, note) = match step() {
            Ok(Outcome::Passed(note)) => ("ok", note),
            Ok(Outcome::Skipped) => ("none", String::new()),
            Err(error) => {
                eprintln!("error: {error:#}");
                self.failures += 1;
                ("FAILED", error.to_string().chars().take(50).collect())
            }
        };
        self.total += start.elapsed();
        self.rows.push(row(name, verdict, start.elapsed(), &note));
    }

    fn finish(self) -> Result<()> {
        let verdict = if self.failures == 0 { "ok" } else { "FAILED" };
        println!("\n{}\n{}", self.rows.join("\n"), row("all", verdict, self.total, ""));
        ensure!(self.failures == 0, "{} of {} steps failed", self.failures, self.rows.len());
        Ok(())
    }
}

fn row(name: &str, verdict: &str, time: Duration, note: &str) -> String {
    format!("{name:30} {verdict:6} {:5.0} s  {note}", time.as_secs_f64()).trim_end().into()
}
