//! `cargo xtask publish`: checks what each package holds, and has cargo verify and upload them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::shell;
use crate::workspace::{self, Package, Workspace};

const REQUIRED_FILES: [&str; 3] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"];
/// The endings of sources, and of cargo's own files. Anything else is taken for test data.
const SOURCES: [&str; 7] = ["rs", "md", "proto", "tsv", "toml", "orig", "lock"];

#[derive(clap::Args)]
pub struct Args {
    /// Upload nothing: write the packages to target/package, and run their doc tests
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let workspace = Workspace::read()?;
    let packages: Vec<_> = workspace.published().collect();
    check_contents(&packages)?;
    // Cargo would take an earlier run's package of the same version for this one, but not in a new folder.
    let scratch = tempfile::tempdir_in(&workspace.target_directory)?;
    // Cargo sorts the packages, and builds each against the packages of those below it.
    let verb: &[_] = if args.dry_run { &["package", "--allow-dirty"] } else { &["publish"] };
    let mut cargo = shell::cargo(verb);
    cargo.args(workspace::select(packages.iter().copied()));
    shell::run(cargo.env("CARGO_TARGET_DIR", scratch.path()))?;
    if args.dry_run {
        let kept = workspace.target_directory.join("package");
        _ = fs::remove_dir_all(&kept);
        fs::rename(scratch.path().join("package"), &kept)?;
        test_docs(&packages, &kept, scratch.path())?;
    }
    Ok(())
}

/// Runs the doc tests in the unpacked packages, where no file of the checkout is at hand.
fn test_docs(packages: &[&Package], unpacked: &Path, target: &Path) -> Result<()> {
    let folder = |it: &Package| unpacked.join(format!("{}-{}", it.name, it.version));
    for package in packages.iter().filter(|package| package.targets_of("lib").next().is_some()) {
        let mut test = shell::cargo(&["test", "--doc", "--all-features", "--quiet"]);
        test.current_dir(folder(package)).env("CARGO_TARGET_DIR", target);
        for other in packages.iter().filter(|other| other.name != package.name) {
            let patch = format!("patch.crates-io.{}.path={:?}", other.name, folder(other));
            test.args(["--config", &patch]);
        }
        shell::run(&mut test).with_context(|| format!("in the package of {}", package.name))?;
    }
    Ok(())
}

/// Checks that each package has what a registry shows, and holds no test data.
pub fn check_contents(packages: &[&Package]) -> Result<()> {
    let mut faults = Vec::new();
    for package in packages {
        let mut list =
            shell::cargo(&["package", "--list", "--allow-dirty", "--quiet", "--package"]);
        let files = shell::output(list.arg(&package.name))?;
        let files: Vec<_> = files.lines().collect();
        let own = missing_fields(package).chain(wrong_files(&files));
        faults.extend(own.map(|fault| format!("{} {fault}", package.name)));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn missing_fields(package: &Package) -> impl Iterator<Item = String> {
    let fields = [
        ("description", package.description.is_some()),
        ("license", package.license.is_some()),
        ("rust-version", package.rust_version.is_some()),
        ("keywords, one to five", (1..=5).contains(&package.keywords.len())),
        ("categories, one to five", (1..=5).contains(&package.categories.len())),
    ];
    fields.into_iter().filter(|&(_, present)| !present).map(|(field, _)| format!("needs {field}"))
}

fn wrong_files(files: &[&str]) -> Vec<String> {
    let belongs = |file: &&str| {
        let path = Path::new(file);
        let is_source = path.extension().is_some_and(|end| SOURCES.iter().any(|&own| end == own));
        (is_source && !path.starts_with("tests"))
            || REQUIRED_FILES.contains(file)
            || *file == ".cargo_vcs_info.json"
    };
    let missing = REQUIRED_FILES.iter().filter(|file| !files.contains(file));
    let extra = files.iter().filter(|file| !belongs(file));
    (missing.map(|file| format!("lacks {file}")))
        .chain(extra.map(|file| format!("should not hold {file}")))
        .collect()
}

#[test]
fn missing_licences_and_test_data_are_found() {
    let files = ["README.md", "LICENSE-MIT", "src/lib.rs", "src/model.onnx", "tests/main.rs"];
    assert_eq!(
        wrong_files(&files),
        ["lacks LICENSE-APACHE", "should not hold src/model.onnx", "should not hold tests/main.rs"]
    );
}
