//! The workspace's packages, as cargo describes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::shell;

#[derive(Deserialize)]
pub struct Workspace {
    pub packages: Vec<Package>,
    pub target_directory: PathBuf,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub manifest_path: PathBuf,
    pub dependencies: Vec<Dependency>,
    pub features: BTreeMap<String, Vec<String>>,
    pub targets: Vec<Target>,
    pub description: Option<String>,
    pub license: Option<String>,
    pub rust_version: Option<String>,
    pub keywords: Vec<String>,
    pub categories: Vec<String>,
    /// The registries that it may go to, if not any.
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    /// `dev`, `build` or, for a plain dependency, nothing.
    pub kind: Option<String>,
    /// Where it is, if it is one of ours.
    pub path: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub src_path: PathBuf,
    kind: Vec<String>,
}

impl Workspace {
    pub fn read() -> Result<Self> {
        let args = ["metadata", "--format-version", "1", "--no-deps"];
        Ok(serde_json::from_str(&shell::output(&mut shell::cargo(&args))?)?)
    }

    /// The packages that users get, which are all but xtask's own.
    pub fn products(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| !package.name.starts_with("xtask"))
    }

    /// Those of them that go to a registry.
    pub fn published(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.publish.is_none())
    }

    /// Finds a package by its name or by its folder.
    pub fn find(&self, name: &str) -> Result<&Package> {
        let is_meant = |p: &&Package| p.name == name || p.folder() == shell::root().join(name);
        self.packages.iter().find(is_meant).with_context(|| {
            let names: Vec<_> = self.packages.iter().map(|package| &*package.name).collect();
            format!("there is no crate `{name}`, only {}", names.join(", "))
        })
    }
}

impl Package {
    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().expect("a manifest lies in a folder")
    }

    /// Its targets of one kind, such as `lib` or `example`.
    pub fn targets_of(&self, kind: &str) -> impl Iterator<Item = &Target> {
        self.targets.iter().filter(move |target| target.kind.iter().any(|own| own == kind))
    }
}

/// The arguments that make cargo work on these packages.
pub fn select<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Vec<String> {
    packages.into_iter().map(|package| format!("--package={}", package.name)).collect()
}
