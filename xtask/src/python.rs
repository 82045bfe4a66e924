//! The Python package: its wheel, its tests, and the programs that should run on it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::bench::Peers;
use crate::matrix::Scope;
use crate::shell;
use crate::workspace::Workspace;

const PYTEST: [&str; 3] = ["--quiet", "-p", "no:cacheprovider"];

fn package() -> PathBuf {
    shell::root().join("session/python")
}

/// `cargo xtask wheel`
pub fn wheel() -> Result<PathBuf> {
    let folder = Workspace::read()?.target_directory.join("wheels");
    let mut maturin = Peers::new()?.python("wheel")?.module("maturin");
    shell::run(maturin.current_dir(package()).args(["build", "--release", "--out"]).arg(&folder))?;
    let written = |wheel: &PathBuf| wheel.metadata().and_then(|file| file.modified()).ok();
    shell::files_below(&folder)?.into_iter().max_by_key(written).context("there is no wheel")
}

/// `cargo xtask pytest`. It builds as `cargo xtask test` does, and so compiles only one more crate.
pub fn test(python: &Path) -> Result<()> {
    let workspace = Workspace::read()?;
    let mut build = Scope::new(&workspace, None)?.cargo("build");
    shell::run(build.args(["--lib", "--tests"]))?;

    let (source, target) = (package().join("python"), &workspace.target_directory);
    let staged = target.join("python");
    _ = fs::remove_dir_all(&staged);
    for file in shell::files_below(&source)? {
        let copy = staged.join(file.strip_prefix(&source)?);
        fs::create_dir_all(copy.parent().context("a file lies in a folder")?)?;
        fs::copy(file, copy)?;
    }
    let module = if cfg!(windows) { "tensorill/_native.pyd" } else { "tensorill/_native.so" };
    fs::copy(target.join(format!("debug/{DLL_PREFIX}_native{DLL_SUFFIX}")), staged.join(module))?;

    let mut pytest = Command::new(python);
    pytest.args(["-B", "-m", "pytest"]).args(PYTEST).arg(package().join("tests"));
    shell::run(pytest.env("PYTHONPATH", staged))
}

/// `cargo xtask python-clients`
pub fn clients() -> Result<()> {
    let (wheel, python) = (wheel()?, Peers::new()?.python("clients")?);
    let install = ["install", "--quiet", "--no-deps", "--force-reinstall"];
    shell::run(python.module("pip").args(install).arg(wheel))?;
    let tests = package().join("tests");
    let module = |name| {
        let mut command = python.module(name);
        command.current_dir(&tests).env("ORT_DISABLE_TELEMETRY", "1");
        command
    };
    shell::run(&mut module("clients.time_call"))?;
    shell::run(module("pytest").args(PYTEST).args(["-rP", "clients"]))
}
