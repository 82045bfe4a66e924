//! The crates under test, and the one build that the steps share.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell;
use crate::workspace::{self, Package, Workspace};

pub struct Scope<'a> {
    pub workspace: &'a Workspace,
    /// The chosen crates. A whole run builds xtask's own apart, and leaves them out of here.
    pub packages: Vec<&'a Package>,
    pub is_whole: bool,
    builds: OnceCell<bool>,
}

impl<'a> Scope<'a> {
    pub fn new(workspace: &'a Workspace, only: Option<&str>) -> Result<Self> {
        let packages = match only {
            Some(name) => vec![workspace.find(name)?],
            None => workspace.products().collect(),
        };
        Ok(Self { workspace, packages, is_whole: only.is_none(), builds: OnceCell::new() })
    }

    /// A cargo command on these crates. Any other choice of packages or features would give their
    /// dependencies other features, and so compile everything again.
    pub fn cargo(&self, verb: &str) -> Command {
        let mut command = shell::cargo(&[verb, "--all-features"]);
        command.args(workspace::select(self.packages.iter().copied()));
        command
    }

    /// Builds at the first call, and returns the folder of the commands.
    pub fn build(&self) -> Result<PathBuf> {
        let mut build = self.cargo("build");
        build.args(["--bins", "--tests", "--examples"]);
        ensure!(*self.builds.get_or_init(|| shell::run(&mut build).is_ok()), "it does not build");
        Ok(self.workspace.target_directory.join("debug"))
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.packages.iter().any(|package| package.targets_of("bin").any(|bin| bin.name == name))
    }
}
