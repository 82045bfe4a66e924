//! The first command of the README prints what the README says that it does.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Outcome, Scope};
use crate::shell;

const START: &str = "cargo run --release -p tensorill -- ";

pub fn check(scope: &Scope) -> Result<Outcome> {
    if !scope.has_program("tensorill") {
        return Ok(Outcome::Skipped);
    }
    let readme = fs::read_to_string(shell::root().join("README.md"))?.replace("\r\n", "\n");
    let args = readme.lines().find_map(|line| line.strip_prefix(START));
    let mut command = Command::new(shell::program(&scope.build()?, "tensorill"));
    command.current_dir(shell::root()).args(args.context("there is none")?.split_whitespace());
    let printed = shell::output(&mut command)?;
    print!("{printed}");
    ensure!(readme.contains(&format!("```text\n{printed}```")), "the README shows other output");
    Ok(Outcome::Passed(String::new()))
}
