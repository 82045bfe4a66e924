//! `cargo xtask c-api`: the C library, under ONNX Runtime's names.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;

use anyhow::Result;

use crate::shell;
use crate::workspace::Workspace;

/// What a program that was linked against ONNX Runtime asks the loader for.
#[cfg(target_os = "linux")]
const LINKED_NAME: &str = "libonnxruntime.so.1";

#[derive(clap::Args)]
pub struct Args {
    /// Build it without optimisation
    #[arg(long)]
    debug: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let (profile, built) = if args.debug { ("dev", "debug") } else { ("release", "release") };
    shell::run(&mut shell::cargo(&["build", "--package=tensorill-c-api", "--profile", profile]))?;

    let target = Workspace::read()?.target_directory;
    let (folder, name) = (target.join("c-api"), format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}"));
    fs::create_dir_all(&folder)?;
    // To write into the old file would crash the programs that have it loaded.
    let draft = folder.join(format!("{name}.new"));
    fs::copy(target.join(built).join(&name), &draft)?;
    fs::rename(draft, folder.join(&name))?;
    #[cfg(target_os = "linux")]
    if !folder.join(LINKED_NAME).exists() {
        std::os::unix::fs::symlink(&name, folder.join(LINKED_NAME))?;
    }
    println!("{}", folder.join(name).display());
    Ok(())
}
