//! `cargo xtask cross`: compiles the crates for systems that they are not tested on.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell;
use crate::workspace::{self, Workspace};

#[derive(clap::Args)]
pub struct Args {
    /// The targets to check
    #[arg(value_name = "TARGET", default_values = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"])]
    targets: Vec<String>,
}

/// Nothing is linked, so it needs no tools of those systems.
pub fn run(args: &Args) -> Result<()> {
    require(&args.targets)?;
    let mut check = shell::cargo(&["check", "--all-features", "--keep-going"]);
    check.args(args.targets.iter().map(|target| format!("--target={target}")));
    shell::run(check.args(workspace::select(Workspace::read()?.published())))
}

/// Fails, and says what to do, unless the standard library of each target is installed.
pub fn require(targets: &[impl AsRef<str>]) -> Result<()> {
    let mut missing = Vec::new();
    for target in targets.iter().map(AsRef::as_ref) {
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        let folder = shell::output(rustc.args(["--print=target-libdir", "--target", target]))?;
        let mut files = fs::read_dir(folder.trim()).into_iter().flatten().flatten();
        if !files.any(|file| file.file_name().as_encoded_bytes().starts_with(b"libstd-")) {
            missing.push(target);
        }
    }
    ensure!(
        missing.is_empty(),
        "this toolchain has no standard library for {}: run `rustup target add {}`",
        missing.join(" or "),
        missing.join(" ")
    );
    Ok(())
}
