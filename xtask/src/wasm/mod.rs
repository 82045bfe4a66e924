//! `cargo xtask wasm`: the cases as WebAssembly, and the example page.

mod cases;
mod node;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::workspace::Workspace;
use crate::{shell, targets};

const TARGET: &str = "wasm32-unknown-unknown";

#[derive(clap::Args)]
pub struct Args {
    /// Do only this
    part: Option<Part>,
    /// Folders with cases in or below them [default: the project's own]
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Take `tensorill`, which freezes the page's model, from this folder instead of building it
    #[arg(long, value_name = "FOLDER")]
    bin_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Run the cases in Node
    Cases,
    /// Build the page into target/web
    Page,
}

pub fn run(args: &Args) -> Result<()> {
    targets::require(&[TARGET])?;
    let built = Workspace::read()?.target_directory;
    if args.part != Some(Part::Page) {
        node::require()?;
        // A debug build traps where a 32-bit size overflows.
        shell::run(&mut shell::cargo(&["build", "--package=xtask-wasm", "--target", TARGET]))?;
        cases::run(&built.join(TARGET).join("debug/xtask_wasm.wasm"), &args.folders)?;
    }
    if args.part != Some(Part::Cases) {
        build_page(&built, args.bin_dir.as_deref())?;
    }
    Ok(())
}

fn build_page(built: &Path, bin_dir: Option<&Path>) -> Result<()> {
    let (example, site) = (shell::root().join("examples/digits"), built.join("web"));
    fs::create_dir_all(&site)?;

    let mut tensorill = match bin_dir {
        Some(folder) => Command::new(shell::program(folder, "tensorill")),
        None => shell::cargo(&["run", "--package=tensorill", "--"]),
    };
    tensorill.arg("optimize").arg(example.join("model"));
    shell::output(tensorill.arg("--output").arg(site.join("digits.pb")))?;

    let mut build = shell::cargo(&["build", "--package=digits-web", "--release"]);
    shell::run(build.args([
        "--target",
        TARGET,
        "--config=profile.release.package.digits-web.strip=true",
    ]))?;
    fs::copy(built.join(TARGET).join("release/digits_web.wasm"), site.join("digits.wasm"))?;
    for file in ["index.html", "page.js"] {
        fs::copy(example.join("web").join(file), site.join(file))?;
    }
    println!(
        "To see the page: python3 -m http.server --bind 127.0.0.1 --directory {}",
        site.display()
    );
    Ok(())
}
