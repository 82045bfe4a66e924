//! The steps of the matrix that are a few calls of cargo, or of another chore.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::{Outcome, Scope};
use crate::conformance::{self, Mode, Tally};
use crate::{bench, codegen, publish, shell, workspace};

/// Crates with a workspace of their own, whose dependencies are too large to check here.
const OUTSIDE: [&str; 2] = ["xtask/fuzz/Cargo.toml", "xtask/rten/Cargo.toml"];

fn passed() -> Result<Outcome> {
    Ok(Outcome::Passed(String::new()))
}

/// The arguments that choose the crates, with xtask's own in a whole run.
fn with_chores(scope: &Scope) -> Vec<String> {
    match scope.is_whole {
        true => workspace::select(&scope.workspace.packages),
        false => workspace::select(scope.packages.iter().copied()),
    }
}

pub fn format(scope: &Scope) -> Result<Outcome> {
    shell::run(shell::cargo(&["fmt", "--check"]).args(with_chores(scope)))
        .context("`cargo fmt --all` is due")?;
    for manifest in OUTSIDE.iter().filter(|_| scope.is_whole) {
        shell::run(&mut shell::cargo(&["fmt", "--check", "--manifest-path", manifest]))?;
    }
    passed()
}

pub fn packages(scope: &Scope) -> Result<Outcome> {
    let is_chosen = |name: &str| scope.packages.iter().any(|package| package.name == name);
    let chosen: Vec<_> = scope.workspace.published().filter(|p| is_chosen(&p.name)).collect();
    publish::check_contents(&chosen)?;
    Ok(counted(chosen.len(), "packages"))
}

pub fn tests(scope: &Scope) -> Result<Outcome> {
    scope.build()?;
    shell::run(scope.cargo("test").args(["--tests", "--no-fail-fast", "--quiet"]))
        .context("some tests failed")?;
    if scope.is_whole {
        shell::run(&mut shell::cargo(&[
            "test",
            "--package=xtask",
            "--package=xtask-cases",
            "--quiet",
        ]))?;
    }
    passed()
}

/// The real models are large and not ours, so only a machine that has run the benchmarks has them.
pub fn real_models(scope: &Scope) -> Result<Outcome> {
    let folder = bench::real_models()?;
    if !folder.exists() || !scope.has_program("tensorill") {
        return Ok(Outcome::Skipped);
    }
    let mut test = scope.cargo("test");
    test.args(["--bin=tensorill", "--quiet", "--", "--ignored", "real_models"]);
    shell::run(test.env("REAL_MODELS", folder)).context("their steps have changed")?;
    passed()
}

pub fn doc_tests(scope: &Scope) -> Result<Outcome> {
    if scope.packages.iter().all(|package| package.targets_of("lib").next().is_none()) {
        return Ok(Outcome::Skipped);
    }
    scope.build()?;
    shell::run(scope.cargo("test").args(["--doc", "--no-fail-fast", "--quiet"]))
        .context("some doc tests failed")?;
    passed()
}

/// Builds the examples, and runs them but for those that need arguments, which have a usage line.
pub fn examples(scope: &Scope) -> Result<Outcome> {
    let folder = scope.build()?.join("examples");
    let (mut built, mut run) = (0, 0);
    for example in scope.packages.iter().flat_map(|package| package.targets_of("example")) {
        built += 1;
        if !fs::read_to_string(&example.src_path)?.contains("usage: ") {
            let mut command = std::process::Command::new(shell::program(&folder, &example.name));
            shell::output(command.current_dir(shell::root()))
                .with_context(|| format!("the example {} failed", example.name))?;
            run += 1;
        }
    }
    Ok(counted(built, &format!("built, {run} run")))
}

pub fn conformance(scope: &Scope, mode: Mode) -> Result<Outcome> {
    let mut cases = conformance::own_cases()?;
    cases.retain(|case| scope.has_program(case.program()));
    let Tally { passed, failed } = conformance::check(&cases, mode, &scope.build()?);
    ensure!(failed == 0, "{failed} of {} cases failed", passed + failed);
    Ok(counted(passed, "cases"))
}

pub fn clippy(scope: &Scope) -> Result<Outcome> {
    let mut clippy = shell::cargo(&["clippy", "--all-targets", "--all-features", "--keep-going"]);
    shell::run(clippy.args(with_chores(scope)).args(["--", "--deny", "warnings"]))
        .context("there are lints")?;
    passed()
}

/// Checks each crate by itself, with no feature, with each one and with all.
pub fn features(scope: &Scope) -> Result<Outcome> {
    let mut checks = 0;
    for package in &scope.packages {
        let features = package.features.keys().filter(|&feature| feature != "default");
        let mut choices: Vec<_> = features.map(|name| format!("--features={name}")).collect();
        if choices.len() > 1 {
            choices.push("--all-features".into());
        }
        for choice in [None].into_iter().chain(choices.iter().map(Some)) {
            let mut check = shell::cargo(&["check", "--no-default-features", "--package"]);
            shell::run(check.arg(&package.name).args(choice)).with_context(|| {
                format!("{} with {}", package.name, choice.map_or("no features", String::as_str))
            })?;
            checks += 1;
        }
    }
    Ok(counted(checks, "combinations"))
}

pub fn docs(scope: &Scope) -> Result<Outcome> {
    let mut doc = scope.cargo("doc");
    shell::run(doc.args(["--no-deps", "--keep-going"]).env("RUSTDOCFLAGS", "--deny warnings"))
        .context("rustdoc has warnings")?;
    passed()
}

/// A stale docs/ops.md has already failed the session's tests.
pub fn generated_files(scope: &Scope) -> Result<Outcome> {
    if !scope.is_whole {
        return Ok(Outcome::Skipped);
    }
    codegen::schemas(true).context("`cargo xtask codegen` is due")?;
    passed()
}

fn counted(count: usize, what: &str) -> Outcome {
    if count == 0 { Outcome::Skipped } else { Outcome::Passed(format!("{count} {what}")) }
}
