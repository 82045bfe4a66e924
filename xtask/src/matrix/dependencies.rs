//! What may depend on what. docs/architecture.md gives the reasons.

use anyhow::{Context, Result, ensure};

use super::{Outcome, Scope};
use crate::shell;

/// Each of our crates, with those directly below it. It may use those, and all below them.
const LAYERS: &[(&str, &[&str])] = &[
    ("tensorill-ndtensor", &[]),
    ("tensorill-kernels", &[]),
    ("tensorill-command", &["tensorill-ndtensor"]),
    ("tensorill-table", &["tensorill-ndtensor"]),
    ("chunked-array", &["tensorill-ndtensor"]),
    ("graphprop", &["chunked-array", "tensorill-kernels"]),
    ("graphprop-cli", &["graphprop", "tensorill-command"]),
    ("graphpass", &["tensorill-ndtensor"]),
    ("tensorill-protobuf", &["tensorill-ndtensor"]),
    ("tensorill-tensorflow", &["graphpass", "tensorill-protobuf"]),
    ("tensorill-onnx", &["graphpass", "tensorill-protobuf"]),
    ("tensorill-tflite", &["graphpass"]),
    ("tensorill-runtime", &["graphpass", "tensorill-kernels"]),
    ("tensorill-ops", &["tensorill-runtime"]),
    ("tensorill-ops-extra", &["tensorill-ops"]),
    ("tensorill-fuse", &["tensorill-ops"]),
    ("tensorill-grad", &["tensorill-ops-extra"]),
    ("tensorill-lower", &["tensorill-ops-extra", "tensorill-tensorflow", "tensorill-onnx"]),
    (
        "tensorill-session",
        &["tensorill-lower", "tensorill-fuse", "tensorill-grad", "tensorill-tflite"],
    ),
    ("tensorill-tasks", &["tensorill-session"]),
    ("tensorill", &["tensorill-tasks", "tensorill-command", "tensorill-table"]),
    ("tensorill-c-api", &["tensorill-session"]),
    ("xtask-cases", &["tensorill-ndtensor"]),
    ("tensorill-python", &["tensorill-tasks", "graphprop"]),
    ("xtask", &["xtask-cases"]),
    ("xtask-codegen", &[]),
    ("xtask-wasm", &["tensorill-session", "tensorill-table", "graphprop"]),
    ("digits-web", &["tensorill-session"]),
];

/// What a library's users should not have to compile.
const FOR_COMMANDS: &[&str] = &["anyhow", "clap", "clap_complete", "indicatif"];

/// Crates through which a build script calls a C compiler or needs a C library.
const C_TOOLS: &[&str] = &["bindgen", "cc", "cmake", "pkg-config"];

fn directly_below(name: &str) -> Option<&'static [&'static str]> {
    LAYERS.iter().find(|layer| layer.0 == name).map(|layer| layer.1)
}

fn may_use(user: &str, used: &str) -> bool {
    directly_below(user).unwrap_or_default().iter().any(|&next| next == used || may_use(next, used))
}

pub fn direction(scope: &Scope) -> Result<Outcome> {
    for package in &scope.workspace.packages {
        let user = &package.name;
        directly_below(user).with_context(|| format!("{user} has no place in {}", file!()))?;
        let is_library = package.targets_of("lib").next().is_some() && !user.starts_with("xtask");
        for used in package.dependencies.iter().filter(|used| used.kind.as_deref() != Some("dev")) {
            let allowed = match used.path {
                Some(_) => may_use(user, &used.name),
                None => !(is_library && FOR_COMMANDS.contains(&&*used.name)),
            };
            ensure!(allowed, "{user} must not use {}", used.name);
        }
    }
    Ok(Outcome::Passed(String::new()))
}

pub fn no_c_compiler(scope: &Scope) -> Result<Outcome> {
    let tree = shell::output(scope.cargo("tree").args(["--prefix=none", "--color=never"]))?;
    for name in tree.lines().filter_map(|line| line.split(' ').next()) {
        ensure!(!C_TOOLS.contains(&name), "see `cargo tree --all-features -i {name}`");
    }
    Ok(Outcome::Passed(String::new()))
}

#[test]
fn arrows_lead_down_and_the_two_graph_crates_never_meet() {
    assert!(may_use("tensorill", "tensorill-ndtensor"));
    assert!(!may_use("graphpass", "tensorill-session"));
    assert!(!may_use("graphprop", "graphpass"));
    assert!(!may_use("tensorill-session", "graphprop"));
}
