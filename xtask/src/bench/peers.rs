//! Installing the peers. All goes into `$TENSORILL_CACHE`, or `~/.cache/tensorill`, and is kept.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::shell;

pub struct Peers {
    pub cache: PathBuf,
}

/// A virtual environment with the packages of one requirements file.
pub struct Python(PathBuf);

impl Peers {
    pub fn new() -> Result<Self> {
        let default = || Some(env::home_dir()?.join(".cache/tensorill"));
        let cache = env::var_os("TENSORILL_CACHE").map(PathBuf::from).or_else(default);
        Ok(Self { cache: std::path::absolute(cache.context("set TENSORILL_CACHE")?)? })
    }

    /// The environment of `xtask/scripts/requirements-NAME.txt`.
    pub fn python(&self, name: &str) -> Result<Python> {
        let folder = self.cache.join(format!("{name}-env"));
        let python = Python(folder.join("bin/python"));
        if !folder.join("ready").exists() {
            eprintln!("installing Python packages into {}", folder.display());
            shell::run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
            let requirements = format!("requirements-{name}.txt");
            shell::run(python.module("pip").args(["install", "--quiet", "-r", &requirements]))
                .context("the peers' versions are chosen for Python 3.11 on x86-64 Linux")?;
            fs::write(folder.join("ready"), "")?;
        }
        Ok(python)
    }

    /// Adds OpenVINO to an environment, without its one dependency, which sends telemetry.
    pub fn add_openvino(python: &Python) -> Result<()> {
        shell::run(python.module("pip").args([
            "install",
            "--quiet",
            "--no-deps",
            "openvino==2026.5.1",
        ]))
    }

    /// The folder of llama.cpp, if someone has built it there for this processor.
    pub fn llama(&self) -> Result<Option<PathBuf>> {
        let folder = self.cache.join("llama");
        if !shell::program(&folder.join("bin"), "llama-bench").exists() {
            return Ok(None);
        }
        shell::run(self.python("hub")?.module("pip").args([
            "install",
            "--quiet",
            "--no-deps",
            "gguf==0.19.0",
        ]))?;
        Ok(Some(folder))
    }

    /// Builds the program that times rten.
    pub fn rten(&self) -> Result<PathBuf> {
        let target = self.cache.join("rten-target");
        let mut build =
            shell::cargo(&["build", "--release", "--manifest-path=xtask/rten/Cargo.toml"]);
        shell::run(build.arg("--target-dir").arg(&target))?;
        Ok(shell::program(&target.join("release"), "bench-rten"))
    }
}

impl Python {
    /// Runs a module of xtask/scripts, or an installed one.
    pub fn module(&self, name: &str) -> Command {
        let mut command = Command::new(&self.0);
        command.current_dir(shell::root().join("xtask/scripts"));
        // A cap on OpenBLAS's threads, or a forced core type, would slow a peer down unseen.
        for (key, _) in env::vars_os() {
            if key.to_string_lossy().starts_with("OPENBLAS_") {
                command.env_remove(key);
            }
        }
        command.args(["-B", "-m", name]);
        command
    }
}
